"""The loads in joints and loops: their signals, their axes, and the statics of a cut.

Each plant finds for itself what acts on every link, its inertia included. What is left over
beyond a joint is what that joint carries.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.description import Mechanism
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.parts import Joint, Loop
from cosim.mechanism.pose import ORIGIN, Vector, vector
from cosim.symbolic.expressions import constant
from cosim.symbolic.tape import numeric

_UNITS = {"force": "N", "moment": "N m"}
_PARALLEL = 1e-4  # [rad]


class Wrench(NamedTuple):
    """A force at a point of a link, and a torque, all in the world's frame."""

    link: str
    point: Scalar
    force: Scalar
    torque: Scalar = constant(ORIGIN)


class Site(NamedTuple):
    """A joint or a loop. `axis` is in the axes of its components."""

    name: str
    kinds: tuple[str, ...]
    axis: Vector | None

    def signals(self, kind: str) -> list[Signal]:
        """The size, three components and, given an axis, the parts square to it and along it."""
        parts = ("", "_x", "_y", "_z", *(("_radial", "_axial") if self.axis else ()))
        stem = f"{self.name}_reaction_{kind}"
        return [Signal(stem + part, _UNITS[kind], "diagnostic") for part in parts]

    def vectors(self, kind: str, load: Scalar) -> dict[Signal, Scalar]:
        """Each signal as a linear function of the load: a number, or a vector to take a size of."""
        parts = [load, load[0], load[1], load[2]]
        if self.axis:
            along = ca.dot(constant(self.axis), load)
            parts += [load - along * constant(self.axis), along]
        return dict(zip(self.signals(kind), parts, strict=True))


def sites(mechanism: Mechanism) -> list[Site]:
    """Every joint, then every loop."""
    joints = [
        Site(joint.name, tuple(_UNITS), None if joint.kind == "fixed" else joint.axis)
        for joint in mechanism.joints
    ]
    return joints + [
        Site(loop.name or f"loop{number}", ("force",), _span(mechanism, loop.link, loop.other)[1])
        for number, loop in enumerate(mechanism.loops, 1)
    ]


def signals_of(site: Site) -> list[Signal]:
    return [signal for kind in site.kinds for signal in site.signals(kind)]


def applied_wrenches(motion: Motion, loads: Iterable[Load]) -> Iterator[Wrench]:
    for load in loads:
        frame = motion.link(load.link)
        yield Wrench(load.link, frame.point(load.point), *load.in_world(frame))


def reaction_loads(
    mechanism: Mechanism,
    motion: Motion,
    wrenches: Iterable[Wrench],
    loop_forces: Sequence[Scalar],
    wanted: Collection[Signal],
) -> dict[Signal, Scalar]:
    """The `wanted` signals, in their order."""
    found = reaction_vectors(mechanism, motion, wrenches, loop_forces)
    return {s: ca.norm_2(found[s]) if found[s].numel() > 1 else found[s] for s in wanted}


def reaction_vectors(
    mechanism: Mechanism, motion: Motion, wrenches: Iterable[Wrench], loop_forces: Sequence[Scalar]
) -> dict[Signal, Scalar]:
    """`Site.vectors` of every site. A loop's force acts on its `link`, and is in world axes."""
    loads: list[tuple[Scalar, ...]] = []
    acting, centre = list(wrenches), motion.bodies[0].position
    for loop, force in zip(mechanism.loops, loop_forces, strict=True):
        acting.append(Wrench(loop.link, motion.link(loop.link).point(loop.point), force))
        acting.append(Wrench(loop.other, motion.link(loop.other).point(loop.other_point), -force))
    # By link, what acts on it and on all that it carries, about the centre.
    beyond = {link.name: ca.SX.zeros(6) for link in mechanism.links}
    for link, point, force, torque in acting:
        beyond[link] = beyond[link] + ca.vertcat(force, torque + ca.cross(point - centre, force))
    for joint in reversed(mechanism.descent):
        beyond[joint.parent] = beyond[joint.parent] + beyond[joint.child]
    for joint in mechanism.joints:
        force, moment = -beyond[joint.child][:3], -beyond[joint.child][3:]
        moment -= ca.cross(motion.link(joint.child).position - centre, force)
        back = motion.link(joint.parent).moved(joint.origin).rotation.T
        loads.append((back @ force, back @ moment))
    for loop, force in zip(mechanism.loops, loop_forces, strict=True):
        loads.append((motion.link(carrier_of(mechanism, loop)).rotation.T @ force,))
    found: dict[Signal, Scalar] = {}
    for site, load in zip(sites(mechanism), loads, strict=True):
        for kind, value in zip(site.kinds, load, strict=True):
            found |= site.vectors(kind, value)
    return found


def carrier_of(mechanism: Mechanism, loop: Loop) -> str:
    """The link in whose axes a loop's force is given."""
    return _span(mechanism, loop.link, loop.other)[0]


@numeric
def _span(mechanism: Mechanism, one: str, other: str) -> tuple[str, Vector | None]:
    """The nearest link that carries both, and in it the axis of all hinges between them, if any."""
    paths: dict[str, tuple[Joint, ...]] = {mechanism.root: ()}
    for joint in mechanism.descent:
        paths[joint.child] = (*paths[joint.parent], joint)
    shared = [joint for joint in paths[one] if joint in paths[other]]
    axes = []
    for end in (one, other):
        rotation = np.eye(3)
        for joint in paths[end][len(shared) :]:
            rotation = rotation @ joint.origin.rotation
            if joint.kind == "revolute":
                axes.append(rotation @ joint.axis)
    planar = bool(axes) and np.abs(np.cross(axes, axes[0])).max() < _PARALLEL
    return shared[-1].child if shared else mechanism.root, vector(axes[0]) if planar else None
