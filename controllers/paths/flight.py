"""Paths through the air. Each leaves from rest, at the point where the robot starts."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.polynomial import Polynomial

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.base.units import to_si
from cosim.controllers.design import require_positive
from cosim.controllers.paths.common import Length, Time

# Rises from 0 to 1, with no speed, acceleration or jerk at either end.
_EASE = Polynomial([0, 0, 0, 0, 35, -84, 70, -20])


def _origin(start: Reading) -> Array:
    if not set("xyz") <= set(start.keys()):
        raise InputError("this path is for a robot that measures x, y and z. Choose another shape.")
    return np.array([start.x, start.y, start.z])


def _columns(position: Array, velocity: Array, acceleration: Array) -> dict[str, Array]:
    kinds = {"": position, "v": velocity, "a": acceleration}
    return {k + axis: values[:, i] for k, values in kinds.items() for i, axis in enumerate("xyz")}


class Steps:
    """Straight moves from rest to rest through `points`, each [x, y, z].

    Each takes `move`, and is followed by a wait of `hold`. Without points it stays where it starts.
    """

    def __init__(
        self,
        start: Reading,
        points: Sequence[Sequence[object]] = (),
        move: Time = 3.0,
        hold: Time = 1.0,
    ) -> None:
        require_positive(move=move)
        if hold < 0:
            raise InputError("hold cannot be negative. Use 0 to go straight on.")
        if not isinstance(points, list | tuple) or not all(
            isinstance(point, list | tuple) and len(point) == 3 for point in points
        ):
            raise InputError("points must be a list of [x, y, z], such as [[0, 0, 1], [1, 0, 1]].")
        typed = [[to_si(value, "m") for value in point] for point in points]
        self._points, self._move, self._hold = np.array([_origin(start), *typed]), move, hold

    def sample(self, t: Array) -> Mapping[str, Array]:
        begins = np.arange(len(self._points) - 1) * (self._move + self._hold)
        share = np.clip((t[:, None] - begins) / self._move, 0, 1)
        moves = np.diff(self._points, axis=0)
        travel, speed, acceleration = (
            _EASE.deriv(order)(share) @ moves / self._move**order for order in range(3)
        )
        return _columns(self._points[0] + travel, speed, acceleration)


class Hover(Steps):
    """Climbs to z = `height`, waits for `hold`, and comes back down."""

    def __init__(
        self, start: Reading, height: Length = 1.0, move: Time = 3.0, hold: Time = 2.0
    ) -> None:
        x, y, z = _origin(start).tolist()
        super().__init__(start, [(x, y, height), (x, y, z)], move, hold)


class Square(Steps):
    """A level square, along x and then to the left, with a stop at each corner."""

    def __init__(
        self, start: Reading, side: Length = 1.0, move: Time = 3.0, hold: Time = 1.0
    ) -> None:
        require_positive(side=side)
        x, y, z = _origin(start).tolist()
        corners = [(x + side, y, z), (x + side, y + side, z), (x, y + side, z), (x, y, z)]
        super().__init__(start, corners, move, hold)


class _Lissajous:
    """A level curve: each of x and y is the real part of amplitude × exp(i × cycles × phase).

    The phase's rate is eased in over `ramp`, which puts it half a ramp behind.
    """

    def __init__(
        self,
        start: Reading,
        amplitudes: tuple[complex, complex],
        cycles: tuple[int, int],
        period: float,
        ramp: float,
    ) -> None:
        require_positive(period=period, ramp=ramp)
        self._origin, self._ramp = _origin(start), ramp
        self._amplitudes = np.array([*amplitudes, 0])
        self._rates = 1j * math.tau / period * np.array([*cycles, 0])

    def sample(self, t: Array) -> Mapping[str, Array]:
        ramp, rates, t = self._ramp, self._rates, t[:, None]
        share = np.minimum(t / ramp, 1)
        clock = ramp * _EASE.integ()(share) + np.maximum(t - ramp, 0)
        pace, quickening = rates * _EASE(share), rates * _EASE.deriv()(share) / ramp
        wave = self._amplitudes * np.exp(rates * clock)
        position = self._origin + (wave - self._amplitudes).real
        return _columns(position, (wave * pace).real, (wave * (pace**2 + quickening)).real)


class FigureEight(_Lissajous):
    """A level figure-8 about the start, `length` along x and `width` along y."""

    def __init__(
        self,
        start: Reading,
        length: Length = 2.0,
        width: Length = 1.0,
        period: Time = 10.0,
        ramp: Time = 2.0,
    ) -> None:
        require_positive(length=length, width=width)
        super().__init__(start, (-0.5j * length, -0.5j * width), (1, 2), period, ramp)


class Circle(_Lissajous):
    """A level circle that sets off along x and turns left."""

    def __init__(
        self, start: Reading, radius: Length = 1.0, period: Time = 5.0, ramp: Time = 2.0
    ) -> None:
        require_positive(radius=radius)
        super().__init__(start, (-1j * radius, -radius), (1, 1), period, ramp)
