"""Cascaded PID: position asks for a tilt, and tilt, heading and height ask for thrust."""

import math
from typing import Annotated, TypeAlias

from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.qball2.flying import Flying, check_tilt_limit, mix
from cosim.controllers.saturation import clip
from cosim.mechanism.world import GRAVITY

# Proportional, derivative and integral, with errors in SI units.
Gains: TypeAlias = tuple[float, float, float]
_Position: TypeAlias = Annotated[Gains, "1", "kp [rad/m]", "kd [rad s/m]", "ki [rad/(m s)]"]
_Height: TypeAlias = Annotated[Gains, "1", "kp [1/m]", "kd [s/m]", "ki [1/(m s)]"]
_Angle: TypeAlias = Annotated[Gains, "1", "kp [1/rad]", "kd [s/rad]", "ki [1/(rad s)]"]


class _Loop:
    """One PID loop, with anti-windup: its integral is held while its output is at the limit."""

    def __init__(self, gains: Gains, period: float, limit: float) -> None:
        self._gains, self._period, self._limit = gains, period, limit
        self.integral = 0.0

    def __call__(self, error: float, rate_error: float, ahead: float = 0.0) -> float:
        kp, kd, ki = self._gains
        output = ahead + kp * error + kd * rate_error + ki * self.integral
        if abs(output) < self._limit or output * error < 0:
            self.integral += error * self._period
        return clip(output, self._limit)


class CascadedPID(Flying):
    """Cascaded PID, with gains read in public code for the vehicle."""

    def __init__(
        self,
        setup: Setup,
        position: _Position = (0.3, 0.4, 0.08),
        height: _Height = (0.5, 0.15, 0.35),
        tilt: _Angle = (0.5, 0.1, 0.08),
        yaw: _Angle = (0.45, 0.32, 0.0),
        tilt_limit: Annotated[float, "rad", "most tilt to ask for"] = math.radians(5),
    ) -> None:
        check_tilt_limit(tilt_limit)
        limited = [(position, tilt_limit)] * 2 + [
            (height, 0.3),
            (tilt, 0.3),
            (tilt, 0.3),
            (yaw, 0.1),
        ]
        self._loops = [_Loop(gains, setup.period, limit) for gains, limit in limited]
        super().__init__(setup)

    def forget(self) -> None:
        for loop in self._loops:
            loop.integral = 0.0

    def fly(self, tick: int, y: Reading) -> list[float]:
        x_ref, y_ref, z_ref, vx, vy, vz, ax, ay, az, heading = self.path[tick].tolist()
        along_x, along_y, height, roll, pitch, yaw = self._loops
        to_x = along_x(x_ref - y.x, vx - y.vx, ax / GRAVITY)
        to_y = along_y(y_ref - y.y, vy - y.vy, ay / GRAVITY)
        sin, cos = math.sin(y.heading), math.cos(y.heading)
        return mix(
            self.p.hover_command * (1 + az / GRAVITY) + height(z_ref - y.z, vz - y.vz),
            roll(math.remainder(to_x * sin - to_y * cos - y.roll, math.tau), -y.roll_rate),
            pitch(to_x * cos + to_y * sin - y.pitch, -y.pitch_rate),
            yaw(math.remainder(heading - y.heading, math.tau), -y.yaw_rate),
        )
