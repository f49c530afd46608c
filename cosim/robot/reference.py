"""What a robot is asked to follow."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from cosim.base.signals import Array, Reading, reading_type


class Path(Protocol):
    def sample(self, t: Array) -> Mapping[str, Array]:
        """Return named values at these evenly spaced times, which start at zero.

        A value named like a measurement is recorded as `<name>_ref`, and x, y and z make the
        point from which the tracking error is taken.
        """


class Reference:
    """A path, tabulated at the control rate."""

    def __init__(self, columns: Mapping[str, Array], period: float) -> None:
        self.names = tuple(columns)
        self.table: Array = np.column_stack(list(columns.values())).astype(float)
        self._period, self._last = period, len(self.table) - 1
        self._reading = reading_type(self.names)

    def at(self, t: float) -> Reading:
        """The values at the tick nearest to `t`. Past the end of the run they hold."""
        return self._reading(self.table[min(max(round(t / self._period), 0), self._last)].tolist())

    def __getitem__(self, name: str) -> Array:
        return self.table[:, self.names.index(name)]

    def __contains__(self, name: str) -> bool:
        return name in self.names
