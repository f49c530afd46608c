"""The analytic models of a robot, by name."""

from dataclasses import replace

import casadi as ca

from cosim.base.errors import unknown
from cosim.base.signals import Reading
from cosim.plants.analytic.equations_model import written_model
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel, Singular
from cosim.plants.analytic.linearised import linearised_model
from cosim.plants.analytic.model import Guard, Model
from cosim.robot.interface import Robot
from cosim.robot.spinning import without_spinning_imbalance
from cosim.symbolic.reuse import per_structure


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
        design = design_model(without_spinning_imbalance(robot, about), nonlinear, about)
        return replace(linearised_model(design, about), robot=robot)
    except Singular:
        # It ends at its start, and the other plants are compared all the same.
        never = Guard(ca.SX(-1), "there is no linear model at gimbal lock")
        return replace(build_model(robot, nonlinear, about), guards=(never,))


def design_model(robot: Robot, name: str, about: Reading) -> DesignModel:
    """That model, to trim and linearise. A nonlinear one is derived once for each structure."""
    derive = _design_model if name == "linear" else per_structure(_design_model)
    return derive(robot, name, about)


def _design_model(robot: Robot, name: str, about: Reading) -> DesignModel:
    return DesignModel(build_model(robot, name, about))
