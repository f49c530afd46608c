"""A tracker that can stay in one turn for ever, since it wobbles to recentre the gimbal."""

import cmath
import math
from typing import Annotated

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.gyrobot.loops import INPUTS, linearised, parameters_of
from cosim.controllers.gyrobot.momentum import Wobble, drain, swing_frequency
from cosim.controllers.gyrobot.options import (
    BANDWIDTH,
    H1,
    H2,
    H3,
    Bandwidth,
    PerArea,
    PerSecond,
)
from cosim.controllers.gyrobot.trackers import VirtualRobot
from cosim.controllers.saturation import clip

# The frame has far more travel than the gimbal, whose torque also grows with the weave.
_SWING_PER_TILT = 4.0
_MOST_SWING = 0.6  # [rad], within which the linear model still gives the wobble's phases
_EASE = 2.0  # the wobble's size follows its demand with a lag of this many cycles
_FADE = 0.05  # of the most torque: below this the wobble fades out, and has no sudden onset


class Recentring(VirtualRobot):
    """The virtual robot, with a wobble that pumps back the momentum which a turn drains.

    The wobble is fed forward, and taken out of the measurements so that the loops let it be.
    """

    def __init__(
        self,
        setup: Setup,
        h1: PerSecond = H1,
        h2: PerArea = H2,
        h3: PerSecond = H3,
        bandwidth: Bandwidth = BANDWIDTH,
        wobble: Annotated[float, "1"] = 1.4,
        recentre: PerSecond = 0.05,
    ) -> None:
        require_positive(wobble=wobble, recentre=recentre)
        super().__init__(setup, h1, h2, h3, bandwidth=bandwidth)
        self._p = p = parameters_of(setup)
        if p.hang == 0:
            raise InputError("the wobble needs a frame that hangs. Raise hang.")
        upright = linearised(setup, "exact", self._guidance.speed)
        self._frequency = wobble * swing_frequency(upright)
        if self._frequency * setup.period > math.tau / 10:
            raise InputError(
                f"a wobble at {self._frequency / math.tau:.3g} Hz needs ten times that control "
                "rate. Raise rate, or lower wobble."
            )
        self._wobble = Wobble(p, upright, self._frequency, _SWING_PER_TILT)
        self._most = (_MOST_SWING / abs(self._wobble.surge["swing"])) ** 2
        self._gain = recentre * p.flywheel_momentum
        self._easing = self._frequency * setup.period / (math.tau * _EASE)
        # An input is held for a period, so it acts half a period late.
        self._lead = cmath.exp(0.5j * self._frequency * setup.period)
        self.reset()

    def reset(self) -> None:
        self._size = 0.0  # [√(N m)], with the torque's sign

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        phase = cmath.exp(1j * self._frequency * t)
        now = {name: abs(self._size) * phase * x for name, x in self._wobble.surge.items()}
        now |= {name: self._size * phase * x for name, x in self._wobble.weave.items()}
        offset = (now["ahead"].real + 1j * now["left"].real) * cmath.exp(1j * y.heading)
        now["x"], now["y"] = offset.real, offset.imag
        calm = type(y)([value - now.get(name, 0).real for name, value in dict(y).items()])
        drive, tilt = super().command(t, calm)

        lost = drain(self._p, self._guidance.speed, self._guidance.path_turn_rate(t))
        torque = clip(-lost - self._gain * calm.tilt, self._most)
        size = torque / math.sqrt(math.hypot(torque, _FADE * self._most))
        self._size += self._easing * (size - self._size)
        return drive + (now[INPUTS[0]] * self._lead).real, tilt + (now[INPUTS[1]] * self._lead).real
