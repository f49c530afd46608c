"""Paths of a point in the x-y plane, with its velocity and acceleration. Each starts at rest."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.controllers.design import require_positive
from cosim.controllers.paths.common import Length, Speed, Time, eased

# Points or vectors as x + iy.
_Plane: TypeAlias = NDArray[np.complex128]


def _columns(point: _Plane, velocity: _Plane, acceleration: _Plane) -> dict[str, Array]:
    vectors = {"": point, "v": velocity, "a": acceleration}
    return {
        prefix + axis: part
        for prefix, vector in vectors.items()
        for axis, part in (("x", vector.real), ("y", vector.imag))
    }


class Hold:
    """Stays at (x, y)."""

    def __init__(self, x: Length = 0.0, y: Length = 0.0) -> None:
        self._point = complex(x, y)

    def sample(self, t: Array) -> Mapping[str, Array]:
        still = np.zeros(len(t), dtype=np.complex128)
        return _columns(still + self._point, still, still)


class Figure8:
    """An upright 8 that leaves its centre (x, y) up and to the right. A lap takes `period`."""

    def __init__(
        self,
        width: Length = 1.4,
        height: Length = 2.8,
        period: Time = 30.0,
        ramp: Time = 2.0,
        x: Length = 0.0,
        y: Length = 0.0,
    ) -> None:
        require_positive(width=width, height=height, period=period, ramp=ramp)
        self._centre, self._across, self._up = complex(x, y), width / 2, 1j * height / 2
        self._rate, self._ramp = math.tau / period, ramp

    def sample(self, t: Array) -> Mapping[str, Array]:
        phase, rate, gain = (self._rate * value for value in eased(t, self._ramp))
        across, up = self._across * np.sin(2 * phase), self._up * np.sin(phase)
        tangent = 2 * self._across * np.cos(2 * phase) + self._up * np.cos(phase)
        return _columns(
            self._centre + across + up, tangent * rate, tangent * gain - (4 * across + up) * rate**2
        )


class Wipe:
    """Level strokes across a rectangle centred on (x, y), joined by half circles outside it.

    It starts rightwards from the top left corner, and stops at the end of the bottom edge.
    The strokes are evenly spread, at most `spacing` apart.
    """

    def __init__(
        self,
        width: Length = 0.6,
        height: Length = 0.4,
        spacing: Length = 0.07,
        speed: Speed = 0.25,
        ramp: Time = 1.0,
        x: Length = 0.0,
        y: Length = 0.0,
    ) -> None:
        require_positive(width=width, height=height, spacing=spacing, speed=speed, ramp=ramp)
        self._turns = max(1, math.ceil(height / spacing - 1e-9))
        self._radius = height / self._turns / 2
        self._top, self._width = complex(x, y + height / 2), width
        self._speed, self._ramp = speed, ramp

    def sample(self, t: Array) -> Mapping[str, Array]:
        width, radius = self._width, self._radius
        leg = width + math.pi * radius
        stopping = (self._turns * leg + width) / self._speed
        distance, speed, gain = (
            self._speed * (starting - ending)
            for starting, ending in zip(
                eased(t, self._ramp), eased(t - stopping, self._ramp), strict=True
            )
        )
        row = np.minimum(distance // leg, self._turns)
        along = distance - row * leg
        turning = (along > width) & (row < self._turns)
        # As if every stroke ran to the right and then turned clockwise; odd ones are mirrored.
        tangent = np.exp(-1j * turning * (along - width) / radius)
        point = np.minimum(along, width) - width / 2 + 1j * radius * (tangent - 1 - 2 * row)
        bending = tangent * (gain - 1j * turning * speed**2 / radius)
        point, velocity, acceleration = (
            np.where(row % 2, -vector.conj(), vector)
            for vector in (point, tangent * speed, bending)
        )
        return _columns(self._top + point, velocity, acceleration)
