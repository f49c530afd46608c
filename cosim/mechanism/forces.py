"""A force and a torque on a link."""

from dataclasses import dataclass, field
from typing import Protocol

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import Frame, Motion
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
    """What `Mechanism.forces` takes beside elements: one load, and no state."""

    def load(self, motion: Motion) -> Load: ...
