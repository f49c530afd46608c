"""Declared force laws. With contact and motors, they are all that may move a mechanism."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import casadi as ca

from cosim.mechanism.actuators import Thruster
from cosim.mechanism.description import Mechanism
from cosim.mechanism.disturbances import Disturbance, Wind
from cosim.mechanism.motion import NORMAL, Frame, Motion
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.signals import Scalar
from cosim.symbolic import constant, traced_whole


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


def loads(
    mechanism: Mechanism, motion: Motion, levels: Mapping[str, Scalar], outside: Scalar = None
) -> list[Load]:
    """Every force law's load, and each thruster's at its level (its command after the lag).

    `outside` holds the disturbances' vectors, one after another.
    """
    thrusts = [
        Load(
            link=thruster.link,
            point=thruster.position,
            force=constant(thruster.direction) * thruster.force * levels[thruster.name],
            torque=constant(thruster.direction) * thruster.torque * levels[thruster.name],
            local=True,
        )
        for thruster in mechanism.actuators
        if isinstance(thruster, Thruster)
    ]
    disturbances = [
        _disturbance(source, motion, outside[3 * index : 3 * index + 3])
        for index, source in enumerate(mechanism.disturbances)
    ]
    return thrusts + [_declared(law, motion) for law in mechanism.forces] + disturbances


def _declared(law: ForceLaw, motion: Motion) -> Load:
    # Every plant would lose the same branch of the law, so no comparison could show it.
    with traced_whole(law):
        return law.load(motion)


def _disturbance(source: Disturbance, motion: Motion, vector: Scalar) -> Load:
    if isinstance(source, Wind):
        frame = motion.link(source.link)
        relative = vector - frame.velocity_at(frame.direction(source.point))
        vector = source.drag * ca.norm_2(relative) * relative
    return Load(link=source.link, point=source.point, force=vector)
