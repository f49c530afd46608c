"""From a column of time stamps to seconds that increase."""

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array

# Since 1970, the years from 1980 to 2100 are these many seconds.
_EARLIEST, _LATEST = 3e8, 4.1e9
_EPOCH_UNITS = {"ms": 1e3, "us": 1e6, "ns": 1e9}
_COARSE = 0.2  # the share of repeated stamps from which the clock is too coarse for its rows


def epoch_unit(stamp: float) -> str:
    """The unit in which a stamp would be a date of our time. Any other is in seconds."""
    fitting = (u for u, count in _EPOCH_UNITS.items() if _EARLIEST < stamp / count < _LATEST)
    return next(fitting, "s")


def last_of_each(t: Array) -> NDArray[np.bool_]:
    return np.append(np.diff(t) > 0, True)


def is_coarse(t: Array) -> bool:
    repeats = np.count_nonzero(np.diff(t) == 0)
    return bool(repeats > _COARSE * len(t) and len(t) - repeats > 3)


def spread(t: Array) -> Array:
    """Distinct times for rows that came faster than their clock ticks."""
    rows, firsts = np.arange(len(t)), np.flatnonzero(np.diff(t, prepend=-np.inf) > 0)
    ticks = np.diff(t[firsts])
    # The log may begin within a tick, so the first row is not the first of its stamp.
    slope, start = np.polyfit(firsts[1:], t[firsts[1:]], 1)
    steady = start + slope * rows
    if np.ptp(steady - t) <= 1.1 * np.median(ticks):
        return np.asarray(steady)
    counts = np.diff(firsts, append=len(t))
    steps = np.append(ticks / counts[:-1], np.inf)
    steps = np.minimum(steps, 2 * np.median(steps))  # no row is put into a dropout
    steps[-1] = np.median(steps)
    return np.asarray(t + (rows - np.repeat(firsts, counts)) * np.repeat(steps, counts))
