"""The contact forces that ideal rolling asks for."""

from itertools import combinations

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.bodies import Tree
from cosim.mechanism.contact_signals import CONTACT_FORCE, contact_signals, link_signals
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.symbolic.expressions import column
from cosim.symbolic.tape import numeric


def contact_forces(
    mechanism: Mechanism, motion: Motion, reactions: Scalar, effects: Effects
) -> dict[Signal, Scalar]:
    """`reactions` has a row per constraint. Links that neither roll nor skid touch nothing."""
    forces = {w.link: reactions[3 * i : 3 * i + 3] for i, w in enumerate(mechanism.wheels)}
    for row, skid in enumerate(mechanism.skids, 3 * len(mechanism.wheels)):
        forces[skid.link] = NORMAL * reactions[row]
    frictions = {wheel.link: mechanism.link(wheel.link).friction for wheel in mechanism.wheels}
    for indices in _axles(mechanism, motion.tree):
        pair = [mechanism.wheels[index] for index in indices]
        axle = motion.link(pair[0].link).direction(pair[0].axis)
        side = column([axle[0], axle[1], 0]) / ca.hypot(axle[0], axle[1])
        forces |= _share({wheel.link: forces[wheel.link] for wheel in pair}, frictions, side)

    found: dict[Signal, Scalar] = dict.fromkeys(contact_signals(mechanism), 0.0)
    for link, signals in link_signals(mechanism).items():
        if link in forces:
            normal, friction = forces[link][2], ca.norm_2(forces[link][:2])
            grip = frictions.get(link, 0.0) * normal - friction
            found |= dict(zip(signals, (normal, friction, grip), strict=True))
    if (forces or mechanism.compliant) and CONTACT_FORCE in found:
        found[CONTACT_FORCE] = ca.norm_2(sum(forces.values()) + effects.compliant_force)
    return found


def _share(
    forces: dict[str, Scalar], frictions: dict[str, float], side: Scalar
) -> dict[str, Scalar]:
    """Share an axle's side force, which rigid bodies leave open, by the grip each wheel has left.

    A wheel's grip is then negative only if no sharing would hold.
    """
    total = ca.dot(sum(forces.values()), side)
    rest = {link: force - ca.dot(force, side) * side for link, force in forces.items()}
    spare = {
        link: ca.sqrt(ca.fmax((frictions[link] * ca.fmax(f[2], 0)) ** 2 - ca.sumsqr(f[:2]), 1e-24))
        for link, f in rest.items()
    }
    return {link: rest[link] + total * spare[link] / sum(spare.values()) * side for link in rest}


@numeric
def _axles(mechanism: Mechanism, tree: Tree) -> list[tuple[int, int]]:
    """The indices of pairs of like wheels that turn about one line of one body."""
    mounts, pairs = {}, []
    for wheel in mechanism.wheels:
        body, pose = tree.placements[wheel.link]
        if body and (joint := tree.joints[body - 1]).kind == "revolute":
            hub = joint.origin @ pose
            mounts[wheel] = (
                tree.bodies[body].parent,
                np.array(hub.point(wheel.centre)),
                hub.direction(wheel.axis),
                joint.origin.direction(joint.axis),
            )
    for one, other in combinations(mounts, 2):
        (parent, centre, *axes), (other_parent, other_centre, *other_axes) = (
            mounts[one],
            mounts[other],
        )
        like = parent == other_parent and abs(one.radius - other.radius) < 1e-9
        if like and np.abs(np.cross([*axes, *other_axes], centre - other_centre)).max() < 1e-9:
            pairs.append((mechanism.wheels.index(one), mechanism.wheels.index(other)))
    return pairs
