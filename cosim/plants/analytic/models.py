"""The analytic models of a robot, by name."""

from dataclasses import replace

import casadi as ca

from cosim.base.errors import unknown
from cosim.base.signals import Reading, reading_type
from cosim.plants.analytic.equations_model import written_model
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel, Singular
from cosim.plants.analytic.linearised import Expansion, expansion_of, linearised_model
from cosim.plants.analytic.model import Guard, Model
from cosim.robot.interface import Robot
from cosim.robot.spinning import without_spinning_imbalance
from cosim.symbolic.reuse import per_structure
from cosim.symbolic.tape import numeric

Point = tuple[tuple[str, float], ...]  # measurements by name


def model_names(robot: Robot) -> tuple[str, ...]:
    """The models that this robot has, from the one nearest the engine down."""
    return (
        ("exact", "published", "linear")
        if robot.supplied or robot.published()
        else ("exact", "linear")
    )


def build_model(robot: Robot, name: str, about: Reading) -> Model:
    """`linear` is the source's own, or else `published` or `exact` linearised at `about`."""
    if name not in model_names(robot):
        raise unknown("model", name, model_names(robot))
    if name == "linear" and robot.supplied_linear:
        supplied: Model = robot.supplied_linear(robot, about)
        return supplied
    if name == "linear" and not robot.supplied and (own := robot.linear(about)):
        return written_model(robot, own)
    equations = None if name == "exact" else robot.supplied or robot.published()
    if name != "linear":
        return written_model(robot, equations) if equations else exact_model(robot)
    nonlinear = "published" if equations else "exact"
    try:
        expansion = _expansion(robot, nonlinear, tuple(dict(about).items()))
        model = linearised_model(without_spinning_imbalance(robot, about), expansion, equations)
        return replace(model, robot=robot)
    except Singular:
        # It ends at its start, and the other plants are compared all the same.
        never = Guard(ca.SX(-1), "there is no linear model at gimbal lock")
        return replace(build_model(robot, nonlinear, about), guards=(never,))


@numeric
def _expansion(robot: Robot, name: str, point: Point) -> Expansion:
    about = reading_at(point)
    return expansion_of(design_model(without_spinning_imbalance(robot, about), name, about), about)


def design_model(robot: Robot, name: str, about: Reading) -> DesignModel:
    """That model, to trim and linearise. It is derived once for each structure."""
    return _design_model(robot, name, point_for(name, about))


@per_structure
def _design_model(robot: Robot, name: str, point: Point) -> DesignModel:
    return DesignModel(build_model(robot, name, reading_at(point)))


def point_for(name: str, about: Reading) -> Point:
    """As much of an operating point as that model depends on, in a form that a tape can trace."""
    return tuple(dict(about).items()) if name == "linear" else ()


def reading_at(point: Point) -> Reading:
    return reading_type(name for name, _ in point)([value for _, value in point])
