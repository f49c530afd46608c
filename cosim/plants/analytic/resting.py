"""The stops and contacts that a robot rests on at an operating point. No linear model has them."""

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.plants.analytic.guards import clearances
from cosim.plants.analytic.model import Guard
from cosim.robot.generic.footing import loose_supports
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_at, motion_of
from cosim.symbolic.expressions import Buffered, column
from cosim.symbolic.reuse import per_structure

_CLOSED = 1e-6  # [m or rad]


def closed_clearances(robot: Robot, point: Reading) -> tuple[int, ...]:
    """The places, among the robot's clearances, of those that have no margin at `point`."""
    (margins,) = _margins(robot)(list(point))
    return tuple(index for index, margin in enumerate(margins) if margin < _CLOSED)


@per_structure
def _margins(robot: Robot) -> Buffered:
    y = ca.SX.sym("y", len(robot.measurements))
    guards = clearances(robot.mechanism, motion_at(robot, y))
    return Buffered([y], [column(guard.margin for guard in guards)])


def resting_guards(robot: Robot, closed: tuple[int, ...], measurements: Scalar) -> list[Guard]:
    """Those clearances, in terms of a column of `measurements`."""
    y = ca.SX.sym("y", len(robot.measurements))
    guards = clearances(robot.mechanism, motion_at(robot, y)) if closed else ()
    return [
        Guard(ca.substitute(guards[index].margin, y, measurements), guards[index].breach)
        for index in closed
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
    if steady or not (closed := closed_clearances(robot, point)):
        return []
    guards = resting_guards(robot, closed, ca.SX(column(point)))
    return [
        f"{guards[0].breach} at the operating point, and a linear model has no feet, casters or "
        "stops: it is that of a robot which nothing holds up there. Give a point clear of them "
        'under [trim], lock the joint, or hang the robot with world = "fixed".'
    ]
