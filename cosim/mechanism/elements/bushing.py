"""A rubber mount: stiffness and damping along and about three axes, between two frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import casadi as ca

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.decor import Decor, Sleeve
from cosim.mechanism.elements.element import Action, Element, Output, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Frame, Motion, State
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.world import World
from cosim.symbolic.expressions import (
    constant,
    entries,
    quaternion_from_angles,
    rotation_from_quaternion,
)

DIRECTIONS = ("x", "y", "z", "rx", "ry", "rz")
_SMALL = 1e-6  # [rad²] below this, two terms of a series are exact to rounding


def _by_axis(unit: str) -> dict[str, Any]:
    """Declares three numbers, for which one may stand."""
    return {"unit": unit, "sign": "non-negative", "spread": True}


@dataclass(frozen=True, kw_only=True)
class Bushing(Element):
    """An elastic mount, with stiffness and damping along and about three axes.

    It holds a frame of `link` to a frame of `other`, or of the world, in whose axes it acts.

    On a `joint` instead, it lies between the parent and that joint, in the joint's axes, and gives
    way in the directions that are `free`.
    """

    table: ClassVar[str] = "bushings"

    joint: str = field(default="", metadata={"fixed too": True})
    free: tuple[str, ...] = ()  # by default all, but for the joint's own
    link: str = ""
    point: Vector = quantity("m", default=ORIGIN)
    rpy: Vector = quantity("rad", default=ORIGIN)
    other: str = ""
    other_point: Vector = quantity("m", default=ORIGIN)
    other_rpy: Vector = quantity("rad", default=ORIGIN)
    stiffness: Vector = field(default=ORIGIN, metadata=_by_axis("N/m"))
    damping: Vector = field(default=ORIGIN, metadata=_by_axis("N s/m"))
    angular_stiffness: Vector = field(default=ORIGIN, metadata=_by_axis("N m/rad"))
    angular_damping: Vector = field(default=ORIGIN, metadata=_by_axis("N m s/rad"))

    def check(self, world: World) -> None:
        if bool(self.joint) == bool(self.link) or (self.joint and self.other):
            raise InputError(f"give bushing {self.label!r} either a joint, or a link and an other.")
        if self.link and self.link == self.other:
            raise InputError(f"both sides of {self.label!r} are on {self.link!r}. Name another.")
        if self.free and not self.joint:
            raise InputError(f"bushing {self.label!r} is on no joint to free. Remove free.")
        for direction in self.free:
            if direction not in DIRECTIONS:
                raise unknown("direction", direction, DIRECTIONS)
        for key in ("stiffness", "damping", "angular_stiffness", "angular_damping"):
            if not all(value >= 0 for value in getattr(self, key)):
                raise InputError(f"the {key} of {self.label!r} is negative. Give zero or more.")
        if self.joint and (self.point, self.rpy) != (self.other_point, self.other_rpy):
            raise InputError(
                f"bushing {self.label!r} is at rest in the joint's own frame. To place it "
                "elsewhere, give other_point and other_rpy the values of point and rpy."
            )

    @property
    def sides(self) -> tuple[str, str]:
        """The link that it holds, and the one that it holds it to."""
        return sides_of(self.joint) if self.joint else (self.link, self.other)

    def decor(self) -> Sequence[Decor]:
        link, other = self.sides
        return [Sleeve(link, self.point, self.rpy, other, self.other_point, self.other_rpy)]

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        link, other = self.sides
        held = _within(motion.link(link), self.point, self.rpy)
        seat = motion.link(other) if other else State().root
        seat = _within(seat, self.other_point, self.other_rpy)
        offset, back = held.position - seat.position, seat.rotation.T
        deflection, sliding = back @ offset, back @ (held.velocity - seat.velocity_at(offset))
        elastic = constant(self.stiffness) * deflection
        force = -elastic - constant(self.damping) * sliding
        angle, moment, twist_energy = self._twist(held, seat)
        push, turn = seat.rotation @ force, seat.rotation @ moment
        loads = [Load(link=link, point=self.point, force=push, torque=turn)]
        if other:
            # Both forces act at the held point, so that together they turn nothing.
            reaction = -turn - ca.cross(offset, push)
            loads.append(Load(link=other, point=self.other_point, force=-push, torque=reaction))
        vectors = {"force": (force, "N"), "moment": (moment, "N m")}
        vectors |= {"deflection": (deflection, "m"), "angle": (angle, "rad")}
        outputs = {}
        for name, (value, unit) in vectors.items():
            outputs[name] = Output(ca.norm_2(value), unit)
            outputs |= {f"{name}_{axis}": Output(value[i], unit) for i, axis in enumerate("xyz")}
        energy = ca.dot(elastic, deflection) / 2 + twist_energy
        return Action(loads=loads, outputs=outputs, energy=energy)

    def _twist(self, held: Frame, seat: Frame) -> tuple[Scalar, Scalar, Scalar]:
        """The rotation vector, the moment on the held side, and the energy, in the seat's axes."""
        angle, bend = _rotation_vector(seat.rotation.T @ held.rotation)
        elastic = constant(self.angular_stiffness) * angle
        # The moment is the energy's gradient. Stiffness times angle alone would do work round a
        # closed path, when the three stiffnesses differ.
        across = ca.cross(angle, elastic)
        gradient = elastic + across / 2 + bend * ca.cross(angle, across)
        spin = seat.rotation.T @ (held.angular_velocity - seat.angular_velocity)
        return angle, -gradient - constant(self.angular_damping) * spin, ca.dot(elastic, angle) / 2


def sides_of(joint: str) -> tuple[str, str]:
    """The massless links between which a joint's bushing lies."""
    return f"{joint}_carrier", f"{joint}_seat"


def _within(frame: Frame, point: Vector, rpy: Vector) -> Frame:
    turn = rotation_from_quaternion(quaternion_from_angles("zyx", entries(constant(rpy))[::-1]))
    velocity = frame.velocity_at(frame.direction(point))
    return Frame(frame.rotation @ turn, frame.point(point), velocity, frame.angular_velocity)


def _rotation_vector(rotation: Scalar) -> tuple[Scalar, Scalar]:
    """The axis times the angle a, and (1 - (a/2) cot(a/2)) / a², both smooth through zero."""
    sine = ca.inv_skew(rotation)
    cosine, square = (ca.trace(rotation) - 1) / 2, ca.sumsqr(sine)
    small = (square < _SMALL) * (cosine > 0)
    size = ca.sqrt(ca.if_else(small, 1, square) + 1e-300)
    angle = ca.atan2(size, cosine)
    scale = ca.if_else(small, 1 + square / 6, angle / size)
    bend = ca.if_else(small, 1 / 12, (1 - angle / 2 * (1 + cosine) / size) / angle**2)
    return scale * sine, bend
