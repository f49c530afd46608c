"""What a model predicts of the windows that it was not fitted to."""

from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array


@dataclass(frozen=True, eq=False)
class Trace:
    """One window's scored rows. Columns are the problem's signals."""

    source: str  # the log
    began: float  # [s] in the log, after which the prediction knew no measurement
    t: Array  # [s] in the log
    measured: Array  # NaN where a signal has no sample
    predicted: Array  # as the sensors would read it, so with their offsets
    motion: Array  # every measurement of the robot, without offsets

    @property
    def errors(self) -> Array:
        return np.asarray(self.predicted - self.measured)


@dataclass(frozen=True, eq=False)
class Forecast:
    traces: tuple[Trace, ...]

    @property
    def gaps(self) -> Array:
        """Each signal's RMS error, pooled over the windows. Infinite if the model diverged."""
        squares, counts = self.squares()
        with np.errstate(invalid="ignore"):
            return np.asarray(np.sqrt(squares.sum(axis=0) / counts.sum(axis=0)))

    def squares(self) -> tuple[Array, Array]:
        """By window and signal: the sum of the squared errors, and how many there are."""
        squares, counts = [], []
        for trace in self.traces:
            present = ~np.isnan(trace.measured)
            with np.errstate(over="ignore", invalid="ignore"):
                lost = np.nan_to_num(trace.errors**2, nan=np.inf, posinf=np.inf)
                squares.append(np.sum(lost, axis=0, where=present))
            counts.append(present.sum(axis=0))
        return np.array(squares), np.array(counts, float)
