"""From the path and the robot's pose to a demanded speed and turn rate."""

import math

import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import scale_of
from cosim.base.signals import Reading
from cosim.base.similarity import similar
from cosim.control.controller import Setup
from cosim.controllers.saturation import clip

_COLUMNS = ("x", "y", "heading", "speed", "turn_rate")
# Far from the path, the robot heads for it at about this angle [rad], so that it can turn in time.
_APPROACH = 0.5
# The most that a demand may differ from the path's speed [m/s], at full size. More would swing the
# frame over.
_CATCH_UP = 0.75


def _errors(px: float, py: float, heading: float, y: Reading) -> tuple[float, float, float]:
    """How far a pose is ahead of the robot, to its left, and turned from it."""
    own = y.heading
    dx, dy, cos, sin = px - y.x, py - y.y, math.cos(own), math.sin(own)
    return dx * cos + dy * sin, dy * cos - dx * sin, math.remainder(heading - own, math.tau)


class Guidance:
    """A limited law returns speed, turn rate, and how fast the path's turn rate changes."""

    def __init__(self, setup: Setup) -> None:
        path = setup.reference
        if path is None or any(name not in path for name in _COLUMNS):
            raise InputError(
                f"this controller needs a [path] that gives {', '.join(_COLUMNS)}, "
                'such as shape = "circle".'
            )
        turning = np.diff(path["turn_rate"], append=path["turn_rate"][-1]) / setup.period
        self._rows = np.column_stack([*(path[name] for name in _COLUMNS), turning]).tolist()
        self._period, self._last = setup.period, len(self._rows) - 1
        self.speed = float(path["speed"].mean())  # at which the loops are designed
        self.tightest_turn = math.inf
        scale = scale_of(setup.robot.parameters)
        self._catch_up = similar(_CATCH_UP, "m/s", scale)
        self._printed_h2 = similar(1.0, "1/m^2", scale)  # the paper leaves this gain out

    def _row(self, t: float) -> list[float]:
        tick = round(t / self._period)
        row: list[float] = self._rows[tick if tick < self._last else self._last]
        return row

    def _limited(self, speed: float, turn: float, turning: float) -> tuple[float, float, float]:
        if abs(turn) > self.tightest_turn:
            return speed, math.copysign(self.tightest_turn, turn), 0.0
        return speed, turn, turning

    def as_printed(self, t: float, y: Reading, h1: float, h3: float) -> tuple[float, float]:
        """The paper's speed and turn rate, with its own gain on the offset and with no limit."""
        px, py, heading, speed, turn, _ = self._row(t)
        ahead, left, askew = _errors(px, py, heading, y)
        pull = self._printed_h2 * speed * left * (math.sin(askew) / askew if askew else 1.0)
        return speed * math.cos(askew) + h1 * ahead, turn + pull + h3 * askew

    def virtual_robot(
        self, t: float, y: Reading, h1: float, h2: float, h3: float
    ) -> tuple[float, float, float]:
        """The paper's law, with its gain on the offset to the left scaled by `h2`."""
        px, py, heading, speed, turn, turning = self._row(t)
        ahead, left, askew = _errors(px, py, heading, y)
        pull = h2 * speed * left * (math.sin(askew) / askew if askew else 1.0)
        return self._limited(
            speed + clip(speed * (math.cos(askew) - 1) + h1 * ahead, self._catch_up),
            turn + clip(pull, h3 * _APPROACH) + h3 * askew,
            turning,
        )

    def pursuit(
        self, t: float, y: Reading, preview: float, catch_up: float
    ) -> tuple[float, float, float]:
        """Add to the path's turn the arc that meets its tangent `preview` seconds ahead."""
        px, py, heading, speed, turn, turning = self._row(t)
        dx, dy, cos, sin = px - y.x, py - y.y, math.cos(heading), math.sin(heading)
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        aim = clip(math.atan2(math.copysign(1, speed) * across, abs(speed) * preview), _APPROACH)
        bearing = math.remainder(heading + aim - y.heading, math.tau)
        return self._limited(
            speed + clip(catch_up * along, self._catch_up), turn + 2 * bearing / preview, turning
        )
