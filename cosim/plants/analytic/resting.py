"""The stops and contacts that a robot rests on at an operating point. No linear model has them."""

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.plants.analytic.guards import clearances
from cosim.plants.analytic.model import Guard
from cosim.robot.generic.footing import loose_supports
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_at, motion_of
from cosim.symbolic.expressions import Buffered, column

_CLOSED = 1e-6  # [m or rad]


def resting_guards(robot: Robot, point: Reading, measurements: Scalar) -> list[Guard]:
    """The guards that have no margin at `point`, in terms of a column of `measurements`."""
    y = ca.SX.sym("y", len(robot.measurements))
    if not (guards := clearances(robot.mechanism, motion_at(robot, y))):
        return []
    (margins,) = Buffered([y], [column(guard.margin for guard in guards)])(list(point))
    return [
        Guard(ca.substitute(guard.margin, y, measurements), guard.breach)
        for guard, margin in zip(guards, margins, strict=True)
        if margin < _CLOSED
    ]


def unmodelled_contacts(robot: Robot, point: Reading, steady: bool) -> list[str]:
    """Why a linear model at this point is not that of the robot as it stands there.

    A contact that carries nothing, as under a drone that hovers at the floor, leaves it `steady`.
    """
    if loose := loose_supports(robot.mechanism, motion_of(robot, robot.configure(point))):
        return [
            f"the operating point has {', '.join(loose)}, and a linear model needs every wheel to "
            "roll. Give a rolling point under [trim]."
        ]
    if steady or not (guards := resting_guards(robot, point, ca.SX(column(point)))):
        return []
    return [
        f"{guards[0].breach} at the operating point, and a linear model has no feet, casters or "
        "stops: it is that of a robot which nothing holds up there. Give a point clear of them "
        'under [trim], lock the joint, or hang the robot with world = "fixed".'
    ]
