"""The analytic models of a robot, by name."""

from cosim.base.errors import unknown
from cosim.base.signals import Reading
from cosim.plants.analytic.equations_model import written_model
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearised import linearised_model
from cosim.plants.analytic.model import Model
from cosim.robot.interface import Robot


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
    model = written_model(robot, equations) if equations else exact_model(robot)
    return linearised_model(model, about) if name == "linear" else model
