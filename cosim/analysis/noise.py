"""How much of a model's errors is the sensor's noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from cosim.base.signals import Array

_MOST_SAMPLES = 200_000
_LAGS = 14
# Times the motion's pace: a smooth error is filtered noise above one, the model's below the other.
_QUICK, _SLOW = 6.0, 3.0
_ON_GRID = 0.1  # of a step


class Noise(NamedTuple):
    """RMS sizes, in the signal's unit."""

    white: float
    correlated: float

    @property
    def total(self) -> float:
        return math.hypot(*self)


def noise(measured: Sequence[Array], predicted: Sequence[Array]) -> Noise:
    """From stretches of a signal, and a model's prediction of each.

    Forces reach a motion through integration, so a wrong model errs smoothly, at about the pace
    of the motion. Noise is rough, or else much quicker. The errors' second differences over a
    range of lags are split among such kinds, and the size of the rough and the quick is returned.
    It is NaN if no stretch has three samples.
    """
    pairs = [
        (ours[:_MOST_SAMPLES], theirs[:_MOST_SAMPLES])
        for ours, theirs in zip(measured, predicted, strict=True)
        if len(ours) > 2
    ]
    pairs = pairs[:: 1 + sum(len(ours) for ours, _ in pairs) // _MOST_SAMPLES]
    rounding = resolution([ours for ours, _ in pairs]) / math.sqrt(12)
    # Where the model diverged, all that is known is the signal's own roughness.
    pairs = [pair for pair in pairs if (np.abs(pair[1]) < 1e9).all()] or [
        (ours, np.zeros_like(ours)) for ours, _ in pairs
    ]
    if not pairs:
        return Noise(math.nan, math.nan)
    rows = float(np.median([len(ours) for ours, _ in pairs]))
    pace = min(_pace([theirs for _, theirs in pairs]), rows / 2)
    white, correlated = _split(_unrelated(pairs), rows, pace)
    # A slow signal keeps its rounding error for many samples, so differences miss it.
    return Noise(math.sqrt(white), math.sqrt(max(correlated, rounding**2 - white)))


def resolution(stretches: Sequence[Array]) -> float:
    """The step in which a signal is counted, or zero if it shows none."""
    steps = np.abs(np.concatenate([[], *map(np.diff, stretches)]))
    if not (steps := steps[steps > 1e-12]).size:
        return 0.0
    step = float(np.median(steps[steps < 1.5 * steps.min()]))
    # Steady motion also has equal steps, but they do not come and go.
    bends = np.abs(np.concatenate([np.diff(each, 2) for each in stretches])) / step
    if len(bends := bends[bends > _ON_GRID]) < 3:
        return 0.0
    return step if np.mean(np.abs(bends - bends.round()) < _ON_GRID) > 0.9 else 0.0


def _pace(stretches: Sequence[Array]) -> float:
    """The samples in which a signal turns through a radian of its swing."""
    swing = sum(float(np.sum((each - each.mean()) ** 2)) for each in stretches)
    change = sum(float(np.sum(np.diff(each) ** 2)) for each in stretches)
    return math.sqrt(swing / change) if change else math.inf


def _unrelated(pairs: Sequence[tuple[Array, Array]]) -> list[Array]:
    """The errors, less a gain and a shift in time: if the signal is rough, so are these."""
    errors = [ours - theirs for ours, theirs in pairs]
    causes = [np.column_stack([theirs, np.diff(theirs, prepend=theirs[0])]) for _, theirs in pairs]
    stacked = np.vstack([cause - cause.mean(axis=0) for cause in causes])
    gains = np.linalg.lstsq(stacked, np.concatenate(errors), rcond=None)[0]
    return [error - cause @ gains for error, cause in zip(errors, causes, strict=True)]


def _split(errors: Sequence[Array], rows: float, pace: float) -> tuple[float, float]:
    """The variances of the white noise and of the correlated."""
    lags = np.unique(np.geomspace(1, max(rows // 4, 1), _LAGS).round().astype(int))
    bends = np.array(
        [
            np.mean(np.concatenate([e[2 * k :] - 2 * e[k:-k] + e[: -2 * k] for e in errors]) ** 2)
            for k in lags
        ]
    )
    if len(lags) < 3 or not bends.all():
        return float(bends[0]) / 6, 0.0
    # Slower drift than this cannot be told from a window's start.
    memories = np.array([rows / 4])
    quick, slow = pace / _QUICK / 1.6 ** np.arange(10), max(pace / _SLOW, 2) * 1.6 ** np.arange(5)
    lengths = np.concatenate([quick := quick[quick > 0.6], slow])

    def correlations(lag: Array) -> Array:
        rough, smooth = np.exp(-lag / memories), np.exp(-((lag / lengths) ** 2) / 2)
        return np.hstack([0 * lag, rough, smooth])

    lag = lags[:, None].astype(float)
    kinds = 6 - 8 * correlations(lag) + 2 * correlations(2 * lag)
    # A long lag has fewer independent samples.
    weights = 1 / np.sqrt(lags)
    design = kinds * (weights * bends[0] / bends)[:, None]
    sizes = np.linalg.norm(design, axis=0)
    shares = scipy.optimize.nnls(design / sizes, weights, maxiter=1000)[0] / sizes * bends[0]
    return float(shares[0]), float(shares[1 : -len(slow)].sum())
