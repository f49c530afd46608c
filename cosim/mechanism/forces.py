"""Declared force laws. With contact and motors, they are all that may move a mechanism."""

from dataclasses import dataclass, field
from typing import Protocol

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import NORMAL, Frame, Motion
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.symbolic.expressions import constant


@dataclass(frozen=True, kw_only=True)
class Load:
    """A force at a point of a link, and a torque. They are in world axes unless `local`."""

    link: str
    point: Vector = ORIGIN
    force: Scalar = field(default_factory=lambda: constant(ORIGIN))
    torque: Scalar = field(default_factory=lambda: constant(ORIGIN))
    local: bool = False

    def in_world(self, frame: Frame) -> tuple[Scalar, Scalar]:
        if self.local:
            return frame.rotation @ self.force, frame.rotation @ self.torque
        return self.force, self.torque

    def in_link(self, frame: Frame) -> tuple[Scalar, Scalar]:
        if self.local:
            return self.force, self.torque
        return frame.rotation.T @ self.force, frame.rotation.T @ self.torque

    def twist(self, frame: Frame) -> Scalar:
        """The velocities that the force and the torque work on."""
        return ca.vertcat(frame.velocity_at(frame.direction(self.point)), frame.angular_velocity)


class ForceLaw(Protocol):
    def load(self, motion: Motion) -> Load: ...


@dataclass(frozen=True, kw_only=True)
class WheelFriction:
    """Viscous torques on a wheel against its turn rate and its spin rate, each in N m s."""

    link: str
    axis: Vector
    yaw: float
    rolling: float

    def load(self, motion: Motion) -> Load:
        frame = motion.link(self.link)
        axle = frame.direction(self.axis)
        # A leaning wheel turns and spins about axes that are not square, so the two rates are
        # read, and the two torques applied, along the dual axes.
        scale = 1 / (1 - axle[2] ** 2)
        turn, spin = scale * (NORMAL - axle[2] * axle), scale * (axle - axle[2] * NORMAL)
        torque = -self.yaw * ca.dot(turn, frame.angular_velocity) * turn
        torque -= self.rolling * ca.dot(spin, frame.angular_velocity) * spin
        return Load(link=self.link, torque=torque)
