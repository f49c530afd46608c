"""A tracker that can stay in one turn, since it wobbles to recentre the gimbal."""

import cmath
import math
from typing import Annotated

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.base.similarity import SCALED
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.gyrobot.loops import INPUTS, linearised, parameters_of
from cosim.controllers.gyrobot.momentum import Wobble, drain, swing_frequency
from cosim.controllers.gyrobot.options import (
    BANDWIDTH,
    H1,
    H2,
    H3,
    TILT_SHARE,
    AheadGain,
    Bandwidth,
    HeadingGain,
    LeftGain,
    TiltShare,
)
from cosim.controllers.gyrobot.trackers import VirtualRobot
from cosim.controllers.saturation import clip

# The frame has far more travel than the gimbal, whose torque also grows with the weave.
_SWING_PER_TILT = 4.0
_MOST_SWING = 0.6  # [rad], within which the linear model still gives the wobble's phases
_DRIVE_SHARE = 0.8  # of the drive's limit. The rest is for friction and tracking
_EASE = 2.0  # the wobble's size follows its demand with a lag of this many cycles
_TRACKING = 0.25  # the rate of the loop on momentum, as a share of the easing's
_FADE = 0.05  # of the most torque: below this the wobble fades out, and has no sudden onset


class Recentring(VirtualRobot):
    """The virtual robot, with a wobble that pumps back the momentum which a turn drains.

    The wobble is fed forward, and taken out of the measurements so that the loops let it be.
    """

    def __init__(
        self,
        setup: Setup,
        h1: AheadGain = H1,
        h2: LeftGain = H2,
        h3: HeadingGain = H3,
        bandwidth: Bandwidth = BANDWIDTH,
        tilt_share: TiltShare = TILT_SHARE,
        wobble: Annotated[float, "1", "wobble's frequency over the swing's"] = 1.5,
        recentre: Annotated[float, "1/s", SCALED, "rate at which the tilt is recentred"] = 0.05,
    ) -> None:
        require_positive(wobble=wobble, recentre=recentre)
        self._p = p = parameters_of(setup)
        if p.hang == 0:
            raise InputError("the wobble needs a frame that hangs. Raise hang.")
        super().__init__(setup, h1, h2, h3, bandwidth=bandwidth, tilt_share=tilt_share)
        upright = linearised(setup, "exact", self._guidance.speed)
        self._frequency = wobble * swing_frequency(upright)
        if self._frequency * setup.period > math.tau / 10:
            raise InputError(
                f"a wobble at {self._frequency / math.tau:.3g} Hz needs ten times that control "
                "rate. Raise rate, or lower wobble."
            )
        self._wobble = Wobble(p, upright, self._frequency, _SWING_PER_TILT)
        surge, limit = self._wobble.surge, setup.robot.mechanism.actuators[0].bounds[1]
        largest = min(
            _MOST_SWING / abs(surge["swing"]), _DRIVE_SHARE * limit / abs(surge[INPUTS[0]])
        )
        self._most = largest**2  # [N m]
        self._gravity = setup.robot.mechanism.world.g
        self._recentre, self._period = recentre, setup.period
        self._easing = self._frequency / (math.tau * _EASE)  # [1/s]
        # An input is held for a period, so it acts half a period late.
        self._lead = cmath.exp(0.5j * self._frequency * setup.period)
        self.reset()

    def reset(self) -> None:
        self._size = 0.0  # [√(N m)], with the torque's sign
        self._target: float | None = None  # [rad] for the tilt that would be left upright
        self._shortfall = 0.0  # [rad/s] of the linear model's pump and the closed form's drain

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        phase = cmath.exp(1j * self._frequency * t)
        now = {name: abs(self._size) * phase * x for name, x in self._wobble.surge.items()}
        now |= {name: self._size * phase * x for name, x in self._wobble.weave.items()}
        offset = (now["ahead"].real + 1j * now["left"].real) * cmath.exp(1j * y.heading)
        now["x"], now["y"] = offset.real, offset.imag
        calm = type(y)([value - now.get(name, 0).real for name, value in dict(y).items()])
        drive, tilt = super().command(t, calm)
        self._resize(calm)
        return drive + (now[INPUTS[0]] * self._lead).real, tilt + (now[INPUTS[1]] * self._lead).real

    def _resize(self, calm: Reading) -> None:
        """A PI loop on the momentum, whose target drifts to where the gimbal is central."""
        steering, h = self.lean_loop.steering, self._p.flywheel_momentum
        turn_rate = calm.lean / steering.lean
        # Leaning trades tilt for the wheel's momentum. What is left changes only by a torque.
        traded = steering.tilt * turn_rate
        stored = calm.tilt - traded
        target = stored if self._target is None else self._target
        drift, error = -self._recentre * (target + traded), target - stored
        gain = _TRACKING * self._easing
        lost = drain(self._p, self._guidance.speed, turn_rate, self._gravity)
        wanted = h * (drift + gain * error + self._shortfall) - lost
        torque = clip(wanted, self._most)
        if torque == wanted:
            self._shortfall += gain**2 / 4 * error * self._period  # critically damped
        self._target = target + drift * self._period
        size = torque / math.sqrt(math.hypot(torque, _FADE * self._most))
        self._size += self._easing * self._period * (size - self._size)
