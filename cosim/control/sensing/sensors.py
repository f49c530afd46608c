"""The kinds of sensor: their ideal readings, and their noise, bias and quantisation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import casadi as ca

from cosim.base.signals import Column, Scalar, Signal
from cosim.mechanism.kinematics import Frame, Motion
from cosim.mechanism.pose import Pose, Vector
from cosim.symbolic.expressions import (
    angles_from_rotation,
    column,
    constant,
    quaternion_from_angles,
    rotation_from_quaternion,
)


@dataclass(frozen=True)
class Channel:
    """One number of a sample: the truth plus bias and noise, rounded to the quantisation."""

    signal: Signal
    noise: float = 0.0  # the standard deviation of one sample
    bias: float = 0.0
    quantisation: float = 0.0

    @property
    def variance(self) -> float:
        return self.noise**2 + self.quantisation**2 / 12


@dataclass(frozen=True)
class Instant:
    """The robot when a sample is taken, and one sensor period earlier."""

    now: Motion
    before: Motion
    levels: Mapping[str, Scalar]


@dataclass(frozen=True, kw_only=True)
class Sensor(ABC):
    """It takes a sample at the end of each `every` ticks, which arrives `delay` ticks later."""

    name: str
    channels: tuple[Channel, ...]
    every: int = 1
    delay: int = 0

    @abstractmethod
    def read(self, instant: Instant) -> Column:
        """The channels' true values."""

    def innovation(self, sample: Column, instant: Instant) -> Column:
        """The sample minus what the sensor would read at `instant`."""
        return sample - self.read(instant)


@dataclass(frozen=True, kw_only=True)
class Encoder(Sensor):
    joint: str

    def read(self, instant: Instant) -> Column:
        return column([instant.now.joints[self.joint]])


@dataclass(frozen=True, kw_only=True)
class Level(Sensor):
    """The thrust or torque that a lagged actuator has reached."""

    actuator: str

    def read(self, instant: Instant) -> Column:
        return column([instant.levels[self.actuator]])


@dataclass(frozen=True, kw_only=True)
class Mounted(Sensor):
    link: str
    at: Vector

    def frame(self, motion: Motion) -> Frame:
        return motion.link(self.link).moved(Pose(self.at))


@dataclass(frozen=True, kw_only=True)
class Imu(Mounted):
    """Angular velocity, then specific force, in the link's axes."""

    period: float  # [s]
    gravity: Vector

    def read(self, instant: Instant) -> Column:
        now, before = self.frame(instant.now), self.frame(instant.before)
        force = (now.velocity - before.velocity) / self.period - constant(self.gravity)
        return column([now.rotation.T @ now.angular_velocity, now.rotation.T @ force])


@dataclass(frozen=True, kw_only=True)
class Mocap(Mounted):
    """Position, then roll, pitch and yaw as in URDF."""

    def read(self, instant: Instant) -> Column:
        frame = self.frame(instant.now)
        return column([frame.position, *angles_from_rotation("zyx", frame.rotation)[::-1]])

    def innovation(self, sample: Column, instant: Instant) -> Column:
        # As a small rotation, which neither wraps nor locks as a difference of angles would.
        frame = self.frame(instant.now)
        seen = quaternion_from_angles("zyx", [sample[5], sample[4], sample[3]])
        turn = frame.rotation.T @ rotation_from_quaternion(seen)
        return column([sample[:3] - frame.position, ca.inv_skew(turn)])
