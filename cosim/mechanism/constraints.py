"""The constraints of a mechanism, one scalar row each."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.collisions import ball_of
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion


@dataclass(frozen=True)
class Constraint:
    """`velocity` is held at zero, and so is `position`, its integral, where there is one."""

    name: str
    velocity: Scalar
    position: Scalar | None = None
    # The rate of change of a prescribed rate within `velocity`.
    feedforward: Scalar = 0.0
    # For a loop, the sum of the squared angular speeds of the links that it joins.
    turning: Scalar = 0.0


def constraints(mechanism: Mechanism, motion: Motion) -> list[Constraint]:
    """Rolling (x, y and z per wheel), skids, loops, mimic joints and held rates, in that order."""
    rows = []
    for wheel in mechanism.wheels:
        height, slip = motion.touch(wheel)
        name = f"the rolling of {wheel.link!r}"
        rows += [Constraint(name, slip[0]), Constraint(name, slip[1])]
        rows.append(Constraint(name, slip[2], height))
    for skid in mechanism.skids:
        height, slip = motion.touch(ball_of(skid))
        rows.append(Constraint(f"the contact of {skid.link!r}", slip[2], height))
    for loop in mechanism.loops:
        one, other = motion.link(loop.link), motion.link(loop.other)
        apart = one.point(loop.point) - other.point(loop.other_point)
        parting = one.velocity_at(one.direction(loop.point))
        parting = parting - other.velocity_at(other.direction(loop.other_point))
        name = f"the loop from {loop.link!r} to {loop.other!r}"
        turning = ca.sumsqr(one.angular_velocity) + ca.sumsqr(other.angular_velocity)
        rows += [Constraint(name, parting[i], apart[i], turning=turning) for i in range(3)]
    for joint in mechanism.movable_joints:
        position, rate = motion.joints[joint.name], motion.rates[joint.name]
        if mimic := joint.mimic:
            apart = position - mimic.multiplier * motion.joints[mimic.joint] - mimic.offset
            parting = rate - mimic.multiplier * motion.rates[mimic.joint]
            rows.append(Constraint(f"the coupling of {joint.name!r}", parting, apart))
        if joint.held_rate is not None:
            rows.append(Constraint(f"the rate of {joint.name!r}", rate - joint.held_rate))
    return rows


def supporting_rows(mechanism: Mechanism) -> int:
    """How many of `constraints` belong to wheels and skids."""
    return 3 * len(mechanism.wheels) + len(mechanism.skids)
