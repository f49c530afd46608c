"""Laws that lead the wall robot's eraser along a path.

The eraser is ahead of the axle, so the two wheels can accelerate it in any direction. The body
trails behind it.
"""

import math
from typing import Annotated

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.published import bias

_COLUMNS = ("x", "y", "vx", "vy", "ax", "ay")


class PD:
    """Feedback alone, scaled by the mass matrix. The robot sags until the error holds it up."""

    def __init__(
        self,
        setup: Setup,
        kp: Annotated[float, "1/s^2", "gain on the position error"] = 100.0,
        kd: Annotated[float, "1/s", "gain on the velocity error"] = 20.0,
    ) -> None:
        require_positive(kp=kp, kd=kd)
        if not isinstance(setup.robot.parameters, WallbotParameters):
            raise InputError('this controller drives the wall robot. Set robot = "wallbot".')
        if not all(signal.name.endswith("_torque") for signal in setup.robot.inputs[:2]):
            raise InputError(
                'this controller commands torques. Set both wheels\' mode to "torque".'
            )
        if setup.reference is None or not all(name in setup.reference for name in _COLUMNS):
            raise InputError(
                f"this controller needs a path that gives {', '.join(_COLUMNS)}. "
                'Add a [path] with a shape such as "figure8", "wipe" or "hold".'
            )
        self.p, self.reference, self.kp, self.kd = setup.robot.parameters, setup.reference, kp, kd

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        return self.towards(self.reference.at(t), y)

    def towards(self, goal: Reading, y: Reading) -> tuple[float, float]:
        """The torques for a goal with `x`, `y`, `vx`, `vy`, `ax` and `ay`."""
        p = self.p
        sin, cos = math.sin(y.heading), math.cos(y.heading)
        ahead, left = y.speed, p.eraser_offset * y.turn_rate
        ax = self.kp * (goal.x - y.x) + self.kd * (goal.vx - (ahead * cos - left * sin))
        ay = self.kp * (goal.y - y.y) + self.kd * (goal.vy - (ahead * sin + left * cos))
        force, moment = self._accelerating(ax * cos + ay * sin, ay * cos - ax * sin)
        more_force, more_moment = self._feedforward(goal, y, sin, cos)
        common, differential = (force + more_force) / 2, (moment + more_moment) / p.track
        return p.wheel_radius * (common - differential), p.wheel_radius * (common + differential)

    def _accelerating(self, ahead: float, left: float) -> tuple[float, float]:
        """The force and the moment that give the eraser this acceleration, from rest."""
        return self.p.rolling_mass * ahead, self.p.yaw_inertia * left / self.p.eraser_offset

    def _feedforward(
        self, goal: Reading, y: Reading, sin: float, cos: float
    ) -> tuple[float, float]:
        return 0.0, 0.0


class PDPlus(PD):
    """Computed torque, f = M a + m(q, u): the eraser's error obeys ë + kd ė + kp e = 0."""

    def _feedforward(
        self, goal: Reading, y: Reading, sin: float, cos: float
    ) -> tuple[float, float]:
        speed, turn_rate = y.speed, y.turn_rate
        force, moment = self._accelerating(
            goal.ax * cos + goal.ay * sin + self.p.eraser_offset * turn_rate**2,
            goal.ay * cos - goal.ax * sin - speed * turn_rate,
        )
        steady_force, steady_moment = bias(self.p, sin, cos, speed, turn_rate)
        return force + steady_force, moment + steady_moment
