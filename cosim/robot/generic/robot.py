"""The signals of any mechanism.

A floating root has x, y, z, vx, vy, vz, wx, wy and wz in world axes. Its attitude is heading about
z, then pitch about y, then roll about x, as in URDF. Where the axles lie along y, roll comes before
pitch instead, so that roll is the lean and a root that is itself a wheel can pitch without end.
`speed` is the root's along the surface: square to the axle, or else along the heading.

A joint whose signals would take a name that is in use gets `_joint` after its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import casadi as ca
import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.signals import ENERGY, Reading, Scalar, Signal
from cosim.mechanism.checks import check_mechanism
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import JointDrive
from cosim.mechanism.kinematics import NORMAL, Motion, State
from cosim.mechanism.mounting import with_bushings_freed
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import Vector, vector
from cosim.mechanism.tree import rigid_tree
from cosim.robot.generic.placement import place
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import (
    angles_from_rotation,
    column,
    entries,
    evaluate,
    quaternion_from_angles,
)
from cosim.symbolic.reuse import per_value

_ANGLES = {"x": "roll", "y": "pitch", "z": "heading"}
_ROOT = (*"xyz", *_ANGLES.values(), *(kind + axis for kind in "vw" for axis in "xyz"), "speed")


class MechanismRobot(Robot):
    def __init__(self, mechanism: Mechanism) -> None:
        check_mechanism(mechanism)
        # The new names of the joints that could not keep their own.
        self.renamed = free_names(mechanism)
        self._given = mechanism = with_bushings_freed(_with_names(mechanism, self.renamed))
        super().__init__()
        self._floating, self._axle = mechanism.world.floating, _axle(mechanism)
        along_y = self._axle is not None and abs(self._axle[1]) > abs(self._axle[0])
        self._order = "zxy" if along_y else "zyx"
        self._joints = [joint.name for joint in mechanism.movable_joints]
        positions = [Signal(j.name, j.unit) for j in mechanism.movable_joints]
        rates = [Signal(f"{j.name}_rate", f"{j.unit}/s") for j in mechanism.movable_joints]
        if self._floating:
            middle = self._order[1]
            self.signals = (
                *(Signal(axis, "m") for axis in "xyz"),
                *(Signal(name, "rad", wraps=axis != middle) for axis, name in _ANGLES.items()),
                *positions,
                *(Signal(f"v{axis}", "m/s") for axis in "xyz"),
                *(Signal(f"w{axis}", "rad/s") for axis in "xyz"),
                *rates,
                Signal("speed", "m/s"),
            )
        else:
            self.signals = (*positions, *rates)
        self.settable = tuple(signal.name for signal in self.signals)
        self.featured = self._featured()
        if not self.signals:
            raise InputError(
                f"nothing in {mechanism.name!r} can move. Add a joint, or free its base."
            )

    def build(self) -> Mechanism:
        return self._given

    def measure(self, motion: Motion) -> Mapping[str, Scalar]:
        y = {**motion.joints, **{f"{name}_rate": rate for name, rate in motion.rates.items()}}
        if self._floating:
            root = motion.link(self.mechanism.root)
            vectors = {"": root.position, "v": root.velocity, "w": root.angular_velocity}
            y |= {kind + a: v[i] for kind, v in vectors.items() for i, a in enumerate("xyz")}
            angles = angles_from_rotation(self._order, root.rotation)
            y |= {_ANGLES[axis]: angle for axis, angle in zip(self._order, angles, strict=True)}
            y["speed"] = ca.dot(self._axes(motion, y["heading"])[0], root.velocity)
        return y

    def configure(self, y: Reading | Mapping[str, Scalar]) -> State:
        root: dict[str, Any] = {}
        if self._floating:
            angles = [y[_ANGLES[axis]] for axis in self._order]
            root = {
                "position": column(y[axis] for axis in "xyz"),
                "quaternion": quaternion_from_angles(self._order, angles),
                "velocity": column(y[f"v{axis}"] for axis in "xyz"),
                "angular_velocity": column(y[f"w{axis}"] for axis in "xyz"),
            }
        return State(
            **root,
            joints={name: y[name] for name in self._joints},
            rates={name: y[f"{name}_rate"] for name in self._joints},
        )

    def place(self, initial: Mapping[str, float]) -> State:
        """What `initial` leaves out is zero, as far as the constraints allow."""
        known = [signal.name for signal in self.measurements]
        for name in initial:
            if name not in known:
                raise unknown("signal", name, known)
        return self.configure(self._placed(dict(initial)))

    @per_value
    def _placed(self, initial: Mapping[str, float]) -> dict[str, float]:
        names = self.settable[:-1] if self._floating else self.settable
        y = dict(zip(names, entries(ca.SX.sym("y", len(names))), strict=True))
        state, half = self.configure(y), len(names) // 2
        motion = Motion(rigid_tree(self.mechanism), state.root, state.joints, state.rates)
        poses, rates = ({name: y[name] for name in part} for part in (names[:half], names[half:]))
        asked = [rate - initial[name] for name, rate in rates.items() if name in initial]
        rolling = {motion.tree.placements[wheel.link][0] for wheel in self.mechanism.wheels}
        still = [
            motion.rates[joint.name]
            for body, joint in enumerate(motion.tree.joints, 1)
            if body not in rolling
        ]
        if self._floating:
            forward, axle = self._axes(motion, y["heading"])
            left, spin = ca.cross(NORMAL, forward), state.angular_velocity
            speed = ca.dot(forward, state.velocity)
            if self._axle:
                still += [ca.dot(axis, spin) for axis in (forward, NORMAL - axle[2] * axle, left)]
                still.append(speed)
            if "speed" in initial:
                asked.append(speed - initial["speed"])
                still.append(ca.dot(left, state.velocity))
        # Once wheels may slip they no longer move the root, and each follows it as well as it can.
        slipping = [*still, *(rate for name, rate in rates.items() if name in _ROOT)]
        for wheel in self.mechanism.wheels:
            ahead = ca.cross(motion.link(wheel.link).direction(wheel.axis), NORMAL)
            slipping.append(ca.dot(ahead, motion.touch(wheel)[1]))
        orders = [*still, *rates.values()], [*slipping, *rates.values()]
        return place(self.mechanism, motion, poses, rates, initial, asked, *orders)

    def _axes(self, motion: Motion, heading: Scalar) -> tuple[Scalar, Scalar]:
        """The level forward direction, and the axle, which points left."""
        axle = column([-ca.sin(heading), ca.cos(heading), 0])
        if self._axle:
            axle = motion.link(self.mechanism.root).direction(self._axle)
        bearing = ca.atan2(-axle[0], axle[1])
        return column([ca.cos(bearing), ca.sin(bearing), 0]), axle

    def _featured(self) -> tuple[str, ...]:
        if not self._floating:
            return tuple(self.settable[:6])
        if self._axle:
            return ("speed", "heading", "roll", "pitch", *self._joints[:2])
        return (*self._joints[:3], "z", "roll", "pitch", "heading", "x", "y")[:6]


def free_names(mechanism: Mechanism) -> dict[str, str]:
    """A new name for each joint named like the time, the energy, a root's signal or a rate."""
    names = [joint.name for joint in mechanism.movable_joints]
    taken = {"t", ENERGY.name, *(f"{name}_rate" for name in names)}
    taken |= set(_ROOT if mechanism.world.floating else ())
    used, renamed = {joint.name for joint in mechanism.joints}, {}
    for name in (name for name in names if name in taken):
        new = f"{name}_joint"
        while {new, f"{new}_rate"} & used:
            new += "_"
        renamed[name] = new
        used.add(new)
    return renamed


def _with_names(mechanism: Mechanism, names: Mapping[str, str]) -> Mechanism:
    def joint(old: Joint) -> Joint:
        mimic = old.mimic and replace(old.mimic, joint=names.get(old.mimic.joint, old.mimic.joint))
        return replace(old, name=names.get(old.name, old.name), mimic=mimic)

    def element(old: Any) -> Any:
        return replace(old, joint=names[old.joint]) if getattr(old, "joint", "") in names else old

    if not names:
        return mechanism
    actuators = (
        replace(a, name=names.get(a.name, a.name)) if isinstance(a, JointDrive) else element(a)
        for a in mechanism.actuators
    )
    joints = tuple(map(joint, mechanism.joints))
    elements = tuple(map(element, mechanism.elements))
    return replace(mechanism, joints=joints, actuators=tuple(actuators), elements=elements)


def _axle(mechanism: Mechanism) -> Vector | None:
    """In the root's axes, that of the wheel nearest the root, signed so forward is +x or +y."""
    if not mechanism.wheels:
        return None
    tree = rigid_tree(mechanism)
    wheel = min(mechanism.wheels, key=lambda wheel: tree.placements[wheel.link][0])
    zeros = {joint.name: 0.0 for joint in tree.joints}
    axle = evaluate(Motion(tree, State().root, zeros, zeros).link(wheel.link).direction(wheel.axis))
    return vector(axle * np.copysign(1, max(axle[1], -axle[0], key=abs)))
