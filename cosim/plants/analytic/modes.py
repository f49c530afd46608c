"""The modes of a linear model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array


@dataclass(frozen=True)
class Mode:
    """A real eigenvalue, or a complex pair by its upper member."""

    eigenvalue: complex  # [1/s]
    signals: tuple[str, ...]  # the states that move most, in SI units, largest first

    @property
    def frequency(self) -> float:
        """The undamped natural frequency [Hz]."""
        return abs(self.eigenvalue) / math.tau

    @property
    def damping(self) -> float | None:
        """The damping ratio, which is negative if the mode grows. A neutral mode has none."""
        return 0.0 - self.eigenvalue.real / abs(self.eigenvalue) if self.eigenvalue else None


def without_rounding(matrix: Array) -> Array:
    """Zero the entries that are only rounding, which would split a repeated eigenvalue."""
    return np.where(np.abs(matrix) > 1e-13 * np.abs(matrix).max(initial=1), matrix, 0.0)


def modes_of(a: Array, states: Sequence[str]) -> tuple[Mode, ...]:
    """Least stable first."""
    values, vectors = np.linalg.eig(a)
    noise = 1e-12 * np.abs(values).max(initial=1)
    found = []
    for value, vector in zip(values, vectors.T, strict=True):
        real, imaginary = (part if abs(part) > noise else 0.0 for part in (value.real, value.imag))
        if imaginary >= 0:
            found.append(Mode(complex(real, imaginary), dominant(np.abs(vector), states)))
    return tuple(sorted(found, key=lambda mode: (-mode.eigenvalue.real, mode.eigenvalue.imag)))


def dominant(sizes: Array, states: Sequence[str]) -> tuple[str, ...]:
    order = np.argsort(-sizes, kind="stable")[:3]
    return tuple(states[i] for i in order if sizes[i] >= 0.1 * sizes.max())
