"""The thesis's tracker as it is printed, without the limits that make `VirtualRobot` safe."""

import math
from typing import Annotated

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.gyrobot.guidance import Guidance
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
    H1,
    AheadGain,
    Bandwidth,
    HeadingGain,
    ModelName,
)
from cosim.controllers.saturation import clip

# At the default bandwidth and speed, the law settles only for h3 from about 3 to 5 /s.
_H3 = 4.0


class Thesis:
    """The thesis's virtual robot over a PD loop from lean to tilt. It ignores the gimbal's stop.

    The text gives the law, but not its gains, nor the most lean that it may ask for.
    """

    def __init__(
        self,
        setup: Setup,
        h1: AheadGain = H1,
        h3: HeadingGain = _H3,
        most_lean: Annotated[float, "rad", "most lean to ask for"] = math.radians(40),
        bandwidth: Bandwidth = BANDWIDTH,
        model: ModelName = "exact",
    ) -> None:
        require_positive(h1=h1, h3=h3, most_lean=most_lean)
        if most_lean >= math.pi / 2:
            raise InputError('most_lean must be less than 90°. For degrees, write "40 deg".')
        self._radius, self._guidance = parameters_of(setup).wheel_radius, Guidance(setup)
        self._h1, self._h3 = h1, h3
        speed = self._guidance.speed
        self.lean_loop = LeanLoop(setup, linearised(setup, model, speed), "pd", bandwidth)
        self.drive_loop = DriveLoop(setup, linearised(setup, "exact", speed), "lqr", DRIVE_GAIN)
        note = "These are the inner loops. The guidance sets what they want."
        self.feedback_gains = loop_gains(setup, self.lean_loop, self.drive_loop, note)
        self._tightest_turn = most_lean / abs(self.lean_loop.steering.lean)

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        speed, turn = self._guidance.as_printed(t, y, self._h1, self._h3)
        tilt_rate = self.lean_loop.turn(y, clip(turn, self._tightest_turn), 0.0)
        return self.drive_loop.follow(y, speed / self._radius), tilt_rate
