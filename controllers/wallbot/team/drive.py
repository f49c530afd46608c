"""Makes the eraser move at a wanted velocity, and notices when it does not."""

import math

from cosim.base.errors import InputError
from cosim.base.signals import Reading, reading_type
from cosim.control.controller import Setup
from cosim.controllers.wallbot.trackers import PDPlus
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.models.wallbot.mechanism import SIDES

_Goal = reading_type(("x", "y", "vx", "vy", "ax", "ay"))
_SERVO_GAIN = 10.0  # [1/s]


class Drive(PDPlus):
    """Follows a point whose velocity goes to `wanted` with a limited acceleration."""

    def __init__(self, setup: Setup, acceleration: float, kp: float, kd: float) -> None:
        inputs = [signal.name for signal in setup.robot.inputs]
        self._has_servos = all(name.endswith("_rate_command") for name in inputs)
        if len(inputs) != 2 or not (self._has_servos or all("_torque" in n for n in inputs)):
            raise InputError('give both wheels the same mode, "torque" or "rate".')
        self.p, self.kp, self.kd = setup.robot.parameters, kp, kd
        laws = [each for each in setup.robot.mechanism.acting if isinstance(each, JointLaw)]
        self._dampings = [sum(k.damping for k in laws if k.joint == wheel) for wheel in SIDES]
        self._period, self._acceleration = setup.period, acceleration
        self._point: complex | None = None
        self._velocity = self.wanted = 0j  # [m/s] as x + iy
        self.lag = 0.0  # [m] behind that point

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        place, facing = complex(y.x, y.y), complex(math.cos(y.heading), math.sin(y.heading))
        point, velocity = place if self._point is None else self._point, self._velocity
        change = (self.wanted - velocity) / self._period
        change /= max(1.0, abs(change) / self._acceleration)
        self._velocity += change * self._period
        self._point = point + (velocity + self._velocity) / 2 * self._period
        self.lag = abs(point - place)
        if self._has_servos:
            return self._wheel_rates((self._velocity + _SERVO_GAIN * (point - place)) / facing)
        parts = [part for each in (point, velocity, change) for part in (each.real, each.imag)]
        torques, rates = self.towards(_Goal(parts), y), self._wheel_rates(velocity / facing)
        left, right = (u + c * w for u, c, w in zip(torques, self._dampings, rates, strict=True))
        return left, right

    def _wheel_rates(self, velocity: complex) -> tuple[float, float]:
        """Those that give the eraser this velocity, as ahead + i left."""
        p = self.p
        turning = velocity.imag / p.eraser_offset * p.track / 2
        return (velocity.real - turning) / p.wheel_radius, (
            velocity.real + turning
        ) / p.wheel_radius
