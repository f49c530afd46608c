"""A tracker whose gains and references follow the exact model from one turn rate to the next."""

from operator import mul

import numpy as np

from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.gyrobot.guidance import Guidance
from cosim.controllers.gyrobot.loops import (
    FORWARD,
    INPUTS,
    SIDEWAYS,
    Steering,
    linearised,
    named_gains,
    optimal_gains,
    parameters_of,
)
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
)
from cosim.plants.analytic.linearisation import LinearModel

_STATES = SIDEWAYS + FORWARD
_CELLS = 16


def _trimmed(linear: LinearModel) -> tuple[Array, Array]:
    measured = dict(linear.point.measurements)
    return np.array([measured.get(name, 0.0) for name in _STATES]), np.array(linear.point.inputs)


class Scheduled:
    """The virtual robot over an LQR that is scheduled on the exact model's steady turns.

    The range of turn rates is cut into cells. In each, one LQR drives both inputs from all
    states, towards the line between the steady turns at the cell's ends.
    """

    def __init__(
        self,
        setup: Setup,
        h1: AheadGain = H1,
        h2: LeftGain = H2,
        h3: HeadingGain = H3,
        bandwidth: Bandwidth = BANDWIDTH,
    ) -> None:
        require_positive(h1=h1, h2=h2, h3=h3, bandwidth=bandwidth)
        p = parameters_of(setup)
        self._h1, self._h2, self._h3 = h1, h2, h3
        self._guidance = guidance = Guidance(setup)
        self._lagged = "drive" in setup.robot.levels
        upright = Steering(linearised(setup, "exact", guidance.speed))
        guidance.tightest_turn = tightest = upright.tightest_turn(TILT_SHARE * p.tilt_limit)
        self._width = 2 * tightest / _CELLS
        turns = np.linspace(-tightest, tightest, _CELLS + 1)
        models = [linearised(setup, "exact", guidance.speed, w, upright.tilt * w) for w in turns]
        scale = upright.lean_scale(setup, bandwidth)
        gains = [optimal_gains(setup, m, _STATES, INPUTS, scale) for m in models]
        note = "These are the inner loop's when going straight. They change with the turn rate."
        straight = (gains[_CELLS // 2] + gains[_CELLS // 2 + 1]) / 2
        self.feedback_gains = named_gains(setup, straight, note)

        # Per cell and input, the factors of the terms that `command` lists.
        self._cells: list[list[list[float]]] = []
        lean_rate, tilt_rate, spin_rate = map(
            _STATES.index, ("lean_rate", "tilt_rate", "spin_rate")
        )
        for i in range(_CELLS):
            k = (gains[i] + gains[i + 1]) / 2
            (x0, u0), (x1, u1) = _trimmed(models[i]), _trimmed(models[i + 1])
            per_turn = (u1 - u0 + k @ (x1 - x0)) / self._width
            per_speed = k[:, spin_rate] / p.wheel_radius
            per_turning = k[:, lean_rate] * (x1[0] - x0[0]) / self._width
            per_turning += (k[:, tilt_rate] + (0, 1)) * upright.tilt
            constant = u0 + k @ x0 - per_turn * turns[i] - per_speed * guidance.speed
            table = np.column_stack([constant, per_speed, per_turn, per_turning, -k])
            self._cells.append(table.tolist())
        self._cells.append(self._cells[-1])  # for a demand at the very limit

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        speed, turn, turning = self._guidance.virtual_robot(t, y, self._h1, self._h2, self._h3)
        drive, tilt = self._cells[int(turn / self._width + _CELLS / 2)]
        terms = (
            *(1.0, speed, turn, turning),
            *(y.lean, y.lean_rate, y.turn_rate, y.tilt_rate),
            *(y.swing, y.swing_rate, y.spin_rate, y.drive_level if self._lagged else 0.0),
        )
        return sum(map(mul, drive, terms)), sum(map(mul, tilt, terms))
