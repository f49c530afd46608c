"""How much each error counts: by its signal's own level, and less if it is far beyond that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from cosim.base.signals import Array
from cosim.workflows.fit.windows import Indices, Window

_OUTLIER = 4.0  # scales, which Gaussian noise passes once in 16 000 samples
_SPIKE = 4.0  # times the roughness that nine samples in ten stay within
_FINEST_SHARE, _FINEST = 1e-3, 1e-6  # of a signal's motion, and in SI units


@dataclass(frozen=True, eq=False)
class Loss:
    """Squares up to `limit` scales, and logarithmic beyond: the wilder, the less it pulls."""

    scales: Array  # by signal
    limit: float = _OUTLIER

    def cost(self, errors: Array, signals: Indices) -> float:
        squares = (errors / self.scales[signals]) ** 2
        if (far := squares > self.limit**2).any():
            squares[far] = self.limit**2 * (1 + np.log(squares[far] / self.limit**2))
        return total if (total := float(squares.sum())) < math.inf else math.inf

    def weights(self, errors: Array, signals: Indices) -> Array:
        """The factors with which least squares has this loss's slope."""
        return np.asarray(1 / np.maximum(self.scales[signals], np.abs(errors) / self.limit))


def levels(
    errors: Sequence[Array], signals: Sequence[Indices], floor: Array
) -> tuple[Array, Array]:
    """By signal, without spikes: the RMS error, and the part that changes from sample to sample.

    A spike stands out from its neighbours. An error that is large and smooth is the model's.
    """
    every, ids = np.concatenate(errors), np.concatenate(signals)
    windows = np.repeat(np.arange(len(errors), dtype=np.int32), [len(each) for each in errors])
    misfit, noise = np.zeros((2, len(floor)))
    for signal in range(len(floor)):
        own, window = every[mine := ids == signal], windows[mine]
        if not len(own):
            continue
        smooth = median_filter(own, 5, mode="mirror")
        rough = np.abs(own - smooth)
        usual = np.quantile(rough, 0.9) + floor[signal]
        is_spike = (rough > _SPIKE * usual) & (rough > np.abs(smooth))
        kept = ~is_spike | (np.abs(own) <= _OUTLIER * rms(smooth))
        misfit[signal] = rms(own[kept])
        noise[signal] = rms(np.diff(own[kept])[np.diff(window[kept]) == 0]) / math.sqrt(2)
    return misfit, noise


def motion(windows: Sequence[Window]) -> Array:
    """How much each signal moves within a window."""
    squares, counts = np.zeros((2, windows[0].measured.shape[1]))
    for window in windows:
        count = np.sum(~np.isnan(window.measured), axis=0)
        mean = np.nansum(window.measured, axis=0) / np.maximum(count, 1)
        squares += np.nansum((window.measured - mean) ** 2, axis=0)
        counts += count
    return np.asarray(np.sqrt(squares / np.maximum(counts, 1)))


def finest(windows: Sequence[Window]) -> Array:
    """No signal is trusted further, or one that happens to be matched would silence the rest."""
    return _FINEST_SHARE * motion(windows) + _FINEST


def first_scales(windows: Sequence[Window]) -> Array:
    """Each signal's noise, roughly, before there is a model to measure it against."""
    roughness = []
    for signal in range(windows[0].measured.shape[1]):
        columns = (window.measured[:, signal] for window in windows)
        roughness.append(rms(np.concatenate([np.diff(c[~np.isnan(c)], 2) for c in columns])))
    return np.asarray(np.array(roughness) / math.sqrt(6) + 10 * finest(windows))


def rms(values: Array) -> float:
    return math.sqrt(values @ values / max(len(values), 1))
