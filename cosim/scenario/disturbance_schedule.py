"""When each disturbance acts."""

from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.elements.disturbances import Disturbance
from cosim.mechanism.pose import Vector


@dataclass(frozen=True)
class Spell:
    """`source` has `vector` from `start` to `end` [s], eased in and out over `rise` after each."""

    source: Disturbance
    vector: Vector
    start: float
    end: float
    rise: float = 0.0

    def values(self, ticks: int, period: float) -> Array:
        """The mean over each period, so that a push shorter than one keeps its impulse."""
        edges = np.arange(ticks + 1) * period
        exposure = self._since(edges - self.start) - self._since(edges - self.end)
        return np.outer(np.round(np.diff(exposure) / period, 10), self.vector)

    def _since(self, time: Array) -> Array:
        """The integral of a step that rises as a half cosine."""
        eased = np.clip(time, 0, self.rise)
        wave = self.rise / np.pi * np.sin(np.pi * eased / self.rise) if self.rise else 0.0
        return (eased - wave) / 2 + np.maximum(time - self.rise, 0)
