"""Samples that leave a smooth signal and come straight back.

A step does not come back, and a bounce changes the slope: with their samples taken out, the signal
is still rough there. Only a spike leaves it smooth.
"""

import math

import numpy as np
import scipy
from numpy.typing import NDArray

from cosim.base.signals import Array

_LONGEST = 3  # samples in a row
_NEIGHBOURS = 31  # that show the roughness around a sample
_OVER_ROUGHNESS = 12  # times the median, which is 8 standard deviations of Gaussian noise
_OVER_QUANTUM = 4
_OVER_STEP = 2.5  # times the step that is left where it was
# The least size of a spike, in ranges of its signal. A smaller one in a position steers no fit.
IN_A_STATE = 0.005
IN_A_GYRO = 5.0  # a knock really shakes one for a sample or two

Mask = NDArray[np.bool_]


def is_wrapped(angles: Array) -> bool:
    """Whether an angle was logged within one turn."""
    return bool(np.ptp(angles) < 1.1 * math.tau)


def angle_spikes(t: Array, angles: Array) -> Mask:
    """As `spikes`, where a jump by a whole turn is none."""
    median = scipy.ndimage.median_filter
    if len(t) < _NEIGHBOURS or not is_wrapped(median(angles, 2 * _LONGEST + 1)):
        return spikes(t, angles)
    # Unwrapping the samples themselves would let a spike of half a turn add a whole one.
    sine, cosine = (median(f(angles), 2 * _LONGEST + 1) for f in (np.sin, np.cos))
    course = np.unwrap(np.arctan2(sine, cosine))
    found = spikes(t, angles - math.tau * np.round((angles - course) / math.tau))
    if not is_wrapped(angles[~found]):
        found[~found] = spikes(t[~found], angles[~found])
    return found


def spikes(t: Array, x: Array, share: float = IN_A_STATE) -> Mask:
    found = _plain_spikes(t, x, share)
    if found.any():  # one may have hidden its neighbour
        found[~found] = _plain_spikes(t[~found], x[~found], share)
    return found


def _plain_spikes(t: Array, x: Array, share: float) -> Mask:
    count = len(x)
    found = np.zeros(count, bool)
    steps = np.abs(np.diff(x))
    if count < _NEIGHBOURS or not steps.any():
        return found

    def off(at: NDArray[np.intp], before: NDArray[np.intp], after: NDArray[np.intp]) -> Array:
        """How far samples lie from the line through two others."""
        part = (t[at] - t[before]) / (t[after] - t[before])
        return np.abs(x[at] - x[before] - part * (x[after] - x[before]))

    inner = np.arange(1, count - 1)
    rough = np.pad(off(inner, inner - 1, inner + 1), 1, "reflect")
    nearby = scipy.ndimage.median_filter(rough, _NEIGHBOURS, mode="mirror")
    usual = np.maximum(nearby, np.median(rough))
    span = float(np.ptp(np.quantile(x, [0.02, 0.98])))
    floor = max(_OVER_QUANTUM * steps[steps > 0].min(), share * span)
    least, period = np.maximum(_OVER_ROUGHNESS * usual, floor), np.median(np.diff(t))

    for length in range(1, _LONGEST + 1):
        before = np.flatnonzero(rough[: count - length - 2] > least[: count - length - 2] / 20)
        before = before[before > 0]
        after = before + length + 1
        seam = np.maximum(off(before, before - 1, after), off(after, before, after + 1))
        within = before + np.arange(1, length + 1)[:, None]
        distance = off(within, before, after)
        # One sample must stand far out. Another of the same run need only stand out.
        far = distance > np.maximum(least[before + 1], _OVER_STEP * (length + 2) * seam)
        away = distance > np.maximum(least[before + 1] / 3, 2 * seam)
        is_spike = far.any(axis=0) & away[0] & away[-1] & ~found[within].any(axis=0)
        if length > 1:  # the first swing of a ringing is followed by more
            later = rough.take([after + 1, after + 2], mode="clip").max(axis=0)
            is_spike &= distance.max(axis=0) > 10 * later
        # Across a dropout, the line says nothing.
        is_spike &= t[after] - t[before] < 2.5 * (length + 1) * period
        found[within[away & is_spike]] = True

    # Near an end there is no way back to see, so only a sample far outside all others counts.
    rest = x[2:-2][~found[2:-2]]
    for end in (0, 1, count - 2, count - 1):
        outside = max(rest.min() - x[end], x[end] - rest.max())
        found[end] |= outside > max(np.ptp(rest), 2 * least[end])
    return found
