"""Paths on the floor at one speed, each given by its turn rate.

A path leaves (x, y) along `heading`, going straight. Each change of turn rate is eased in over
`ramp`, so that a robot which must lean to turn can follow it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, TypeAlias

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Array
from cosim.base.similarity import SCALED
from cosim.base.units import to_si
from cosim.controllers.design import require_positive
from cosim.controllers.paths.common import Angle, Length, Speed, eased

# Turn rate against the time since its piece began.
_Turning: TypeAlias = Callable[[Array], Array]
_Ramp: TypeAlias = Annotated[float, "s", SCALED]

_INTEGRATION_STEP = 1e-3  # [s]
_FASTEST_TURN = 100.0  # [rad/s], at which that step still gives a circle's size to 0.1 %
_LONGEST = 20_000.0  # [s], which takes about 2 GB at that step
_SEGMENT_KEYS = {
    "line": {"duration": "s"},
    "circle": {"duration": "s", "radius": "m"},
    "sinusoid": {"duration": "s", "k": "rad/s"},
}


def _circling(speed: float, radius: float) -> _Turning:
    if radius == 0:
        raise InputError("radius cannot be zero. It is positive for a left turn.")
    return lambda t: np.full_like(t, speed / radius)


def _weaving(k: float) -> _Turning:
    require_positive(k=k)
    return lambda t: k * math.pi / 2 * np.cos(k * t)


def _integral(rate: Array, t: Array) -> Array:
    return np.append(0.0, np.cumsum((rate[1:] + rate[:-1]) / 2 * np.diff(t)))


class _Steered:
    def __init__(
        self,
        pieces: Sequence[tuple[float, _Turning]],
        speed: float,
        ramp: float,
        pose: tuple[float, float, float],
    ) -> None:
        require_positive(speed=speed)
        if ramp < 0:
            raise InputError("ramp cannot be negative. Use 0 for a sudden turn.")
        self._pieces, self._speed, self._ramp, self._pose = pieces, speed, ramp, pose

    def _turn_rate(self, t: Array) -> Array:
        rate = np.zeros_like(t)
        for begins, turning in self._pieces:
            since = t - begins
            rate += eased(since, self._ramp)[1] * (turning(since) - rate)
        return rate

    def sample(self, t: Array) -> Mapping[str, Array]:
        if t[-1] > _LONGEST:
            raise InputError(f"this path can last {_LONGEST:g} s at most. Shorten the duration.")
        parts = math.ceil((t[1] - t[0]) / _INTEGRATION_STEP) if len(t) > 1 else 1
        fine = np.linspace(0, t[-1], (len(t) - 1) * parts + 1)
        x, y, first_heading = self._pose
        turn_rate = self._turn_rate(fine)
        if not (fastest := np.abs(turn_rate).max()) <= _FASTEST_TURN:
            raise InputError(
                f"this path turns at {fastest:.3g} rad/s, and the limit is {_FASTEST_TURN:g}. "
                "Lower the speed or k, or widen the radius."
            )
        heading = first_heading + _integral(turn_rate, fine)
        columns = {
            "x": x + self._speed * _integral(np.cos(heading), fine),
            "y": y + self._speed * _integral(np.sin(heading), fine),
            "heading": heading,
            "speed": np.full_like(fine, self._speed),
            "turn_rate": turn_rate,
        }
        return {name: column[::parts].copy() for name, column in columns.items()}


class Line(_Steered):
    """A straight line from (x, y) along a heading."""

    def __init__(
        self, speed: Speed, x: Length = 0.0, y: Length = 0.0, heading: Angle = 0.0
    ) -> None:
        super().__init__((), speed, 0.0, (x, y, heading))


class Circle(_Steered):
    """A circle, to the left if its radius is positive, with the curvature ramped in."""

    def __init__(
        self,
        speed: Speed,
        radius: Length,
        ramp: _Ramp = 3.0,
        x: Length = 0.0,
        y: Length = 0.0,
        heading: Angle = 0.0,
    ) -> None:
        super().__init__([(0.0, _circling(speed, radius))], speed, ramp, (x, y, heading))


class Sinusoid(_Steered):
    """A weave with turn rate (kπ/2) cos kt, so that the heading swings through 180°."""

    def __init__(
        self,
        speed: Speed,
        k: Annotated[float, "rad/s"],
        ramp: _Ramp = 3.0,
        x: Length = 0.0,
        y: Length = 0.0,
        heading: Angle = 0.0,
    ) -> None:
        super().__init__([(0.0, _weaving(k))], speed, ramp, (x, y, heading))


class Chain(_Steered):
    """Lines, circles and sinusoids, one after another.

    Each segment is a table of `shape`, `duration`, and `radius` or `k`. The last one goes on
    until the run ends.
    """

    def __init__(
        self,
        speed: Speed,
        segments: Sequence[Mapping[str, object]],
        ramp: _Ramp = 3.0,
        x: Length = 0.0,
        y: Length = 0.0,
        heading: Angle = 0.0,
    ) -> None:
        listed = isinstance(segments, list | tuple) and segments
        if not listed or not all(isinstance(segment, Mapping) for segment in segments):
            raise InputError(
                'segments must be a list of tables, such as [{shape = "line", duration = "5 s"}].'
            )
        pieces, begins = [], 0.0
        for number, segment in enumerate(segments, 1):
            try:
                duration, turning = _segment(segment, speed)
            except InputError as error:
                raise InputError(f"segment {number} of segments: {error}") from None
            pieces.append((begins, turning))
            begins += duration
        super().__init__(pieces, speed, ramp, (x, y, heading))


def _segment(table: Mapping[str, object], speed: float) -> tuple[float, _Turning]:
    if "shape" not in table:
        raise InputError(f"it has no shape. Choose from: {', '.join(_SEGMENT_KEYS)}.")
    shape = str(table["shape"])
    if shape not in _SEGMENT_KEYS:
        raise unknown("shape", shape, _SEGMENT_KEYS)
    units = _SEGMENT_KEYS[shape]
    for key in table:
        if key != "shape" and key not in units:
            raise unknown("key", key, units)
    for key, unit in units.items():
        if key not in table:
            raise InputError(f"a {shape} needs {key}, in {unit}.")
    values = {key: to_si(table[key], unit) for key, unit in units.items()}
    duration = values["duration"]
    require_positive(duration=duration)
    if shape == "circle":
        return duration, _circling(speed, values["radius"])
    return duration, _weaving(values["k"]) if shape == "sinusoid" else np.zeros_like
