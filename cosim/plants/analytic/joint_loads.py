"""The exact model's reaction loads, from its accelerations and multipliers."""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.collisions import ball_of
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.mechanism.reaction_loads import Wrench, reaction_loads
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, constant, entries


def joint_loads(
    robot: Robot,
    motion: Motion,
    state: Scalar,
    rates: Scalar,
    outer: Sequence[Wrench],
    multipliers: Scalar,
) -> dict[Signal, Scalar]:
    """`rates` is the derivative of `state`, the symbols that `motion` is written in.

    `outer` is all that elements and contacts do to links. `multipliers` begins with the loops'.
    """
    if not robot.loads:
        return {}
    mechanism = robot.mechanism
    wrenches = list(outer)
    centres = [motion.link(link.name).moved(link.inertia.frame) for link in mechanism.links]
    twists = column(column([centre.velocity, centre.angular_velocity]) for centre in centres)
    changes = ca.vertsplit(ca.jtimes(twists, state, rates), 6)
    for link, centre, change in zip(mechanism.links, centres, changes, strict=True):
        tensor, back = constant(link.inertia.tensor), centre.rotation.T
        spin = back @ centre.angular_velocity
        euler = tensor @ (back @ change[3:]) + ca.cross(spin, tensor @ spin)
        force = link.inertia.mass * (constant(mechanism.world.gravity) - change[:3])
        wrenches.append(Wrench(link.name, centre.position, force, -centre.rotation @ euler))
    return reaction_loads(
        mechanism, motion, wrenches, loop_forces(mechanism, entries(multipliers)), robot.loads
    )


def support_wrenches(mechanism: Mechanism, motion: Motion, multipliers: Scalar) -> list[Wrench]:
    """What the surface does to wheels and skids that roll and slide ideally."""
    wrenches, row = [], 0
    for wheel in mechanism.wheels:
        point = motion.link(wheel.link).position + motion.lowest(wheel)
        wrenches.append(Wrench(wheel.link, point, multipliers[row : row + 3]))
        row += 3
    for skid in mechanism.skids:
        point = motion.link(skid.link).position + motion.lowest(ball_of(skid))
        wrenches.append(Wrench(skid.link, point, NORMAL * multipliers[row]))
        row += 1
    return wrenches


def loop_forces(mechanism: Mechanism, multipliers: Sequence[Scalar]) -> list[Scalar]:
    """From the multipliers that follow the supports'."""
    return [column(multipliers[3 * i : 3 * i + 3]) for i in range(len(mechanism.loops))]
