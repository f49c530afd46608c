"""Which of a robot's signals a model leaves out.

Inside such a model they keep their starting values, since pictures, sensors and pushes need a whole
state. Those values are no prediction: nothing may record, compare or read them as the model's.
"""

from cosim.robot.body_rates import body_rates_needing
from cosim.robot.equations import PartialEquations
from cosim.robot.interface import Robot


def missing_from(equations: object) -> tuple[str, ...]:
    """The measurements that these equations leave out."""
    return equations.missing if isinstance(equations, PartialEquations) else ()


def missing_signals(robot: Robot, plant: str) -> tuple[str, ...]:
    """The measurements that this plant leaves out, and the body rates that would need them."""
    written = plant == "published" or (plant == "linear" and not robot.supplied_linear)
    missing = missing_from(robot.supplied) if written else ()
    return (*missing, *body_rates_needing(robot, missing))
