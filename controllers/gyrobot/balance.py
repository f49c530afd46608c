"""Laws that hold the Gyrobot at a lean, at the speed with which it starts."""

import math
from typing import Annotated, ClassVar

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.gyrobot.loops import (
    DriveLoop,
    LeanLoop,
    linearised,
    loop_gains,
    parameters_of,
)
from cosim.controllers.gyrobot.options import (
    BANDWIDTH,
    DRIVE_GAIN,
    Bandwidth,
    DriveGain,
    DriveLaw,
    LeanLaw,
    ModelName,
)


class _Balance:
    _law: ClassVar[LeanLaw]

    def __init__(
        self,
        setup: Setup,
        lean: Annotated[float, "rad", "lean to hold"] = 0.0,
        bandwidth: Bandwidth = BANDWIDTH,
        model: ModelName = "exact",
        drive: DriveLaw = "lqr",
        drive_gain: DriveGain = DRIVE_GAIN,
    ) -> None:
        p, speed = parameters_of(setup), setup.start.speed
        if abs(lean) >= math.pi / 4:
            raise InputError('lean must be within 45°. For degrees, write "5 deg".')
        self.lean_loop = LeanLoop(setup, linearised(setup, model, speed), self._law, bandwidth)
        self.drive_loop = DriveLoop(setup, linearised(setup, "exact", speed), drive, drive_gain)
        self.feedback_gains = loop_gains(setup, self.lean_loop, self.drive_loop)
        self._turn_rate = lean / self.lean_loop.steering.lean
        self._spin_rate = speed / p.wheel_radius

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        torque = self.drive_loop.follow(y, self._spin_rate)
        return torque, self.lean_loop.turn(y, self._turn_rate, 0.0)


class LeanPD(_Balance):
    """Holds a lean by a PD loop from lean to tilt rate."""

    _law = "pd"


class LeanLQR(_Balance):
    """Holds a lean by LQR on lean, lean rate, turn rate and tilt rate."""

    _law = "lqr"
