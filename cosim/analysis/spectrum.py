"""A signal's amplitude spectrum, and the sine that dominates it."""

import math
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array

_FEWEST_SAMPLES = 16
_PADDING = 4  # points to a bin, so that a peak between two bins is under 1 % low
_LOBE = 2  # bins from a Hann window's peak to its first zero
_LEAST_CYCLES = 2  # with fewer, a swing cannot be told from a drift
_IMPURITY = 0.05  # of the power; with more it takes another cycle, or a step would pass for a sine
_ROUNDING = 1e-12  # of the signal's size


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A steady sine shows as a peak of its own amplitude, in the signal's unit."""

    frequencies: Array  # [Hz]
    amplitudes: Array
    # Of the dominant sine. A constant has no frequency, and a drift has neither.
    frequency: float | None = None
    amplitude: float | None = None


def spectrum(t: Array, values: Array, start: float = 0.0, above: float = 0.0) -> Spectrum | None:
    """Of evenly spaced samples from `start` [s] on, less their trend, under a Hann window.

    The dominant sine is sought from `above` [Hz] up. Too few or unsound samples give None.
    """
    t, values = t[t >= start - 1e-9], values[t >= start - 1e-9]
    if len(t) < _FEWEST_SAMPLES or not (np.abs(values) < 1e100).all():
        return None
    count, period = len(t), float(t[1] - t[0])
    window, time = np.hanning(count), t - t.mean()
    rest = _fit(time, values, window)[1]
    amplitudes = 2 * np.abs(np.fft.rfft(window * rest, _PADDING * count)) / window.sum()
    frequencies = np.fft.rfftfreq(_PADDING * count, period).astype(np.float64)
    if np.abs(rest).max() <= _ROUNDING * np.abs(values).max():
        return Spectrum(frequencies, amplitudes, None, 0.0)

    # Within a lobe of half the sampling rate, a sine cannot be told from its alias.
    lobe = _LOBE * _PADDING
    peak = int(np.argmax(amplitudes * (frequencies >= above)))
    is_summit = amplitudes[peak] >= amplitudes[max(peak - lobe, 0) : peak + lobe].max()
    if not (is_summit and _PADDING < peak < len(amplitudes) - lobe):
        return Spectrum(frequencies, amplitudes)
    width = 1 / (count * period)
    frequency = _refined(time, values, window, float(frequencies[peak]), width)
    coefficients, left = _fit(time, values, window, frequency)
    is_pure = window @ left**2 < _IMPURITY * window @ rest**2
    if frequency < (_LEAST_CYCLES + (not is_pure)) * width:
        return Spectrum(frequencies, amplitudes)
    return Spectrum(frequencies, amplitudes, frequency, math.hypot(*coefficients[2:]))


def _fit(
    time: Array, values: Array, weights: Array, frequency: float | None = None
) -> tuple[Array, Array]:
    """The coefficients of a line, and of a sine if there is a frequency; then the residuals."""
    columns = [np.ones_like(time), time / time[-1]]
    if frequency is not None:
        columns += [np.cos(math.tau * frequency * time), np.sin(math.tau * frequency * time)]
    basis = np.array(columns)
    weighted, level = basis * weights, values - values.mean()
    coefficients = np.linalg.lstsq(weighted @ basis.T, weighted @ level, rcond=None)[0]
    return coefficients, level - coefficients @ basis


def _refined(time: Array, values: Array, weights: Array, near: float, width: float) -> float:
    """The frequency of the sine that fits best, within half a bin. It is exact for a pure sine."""
    # Imported late: SciPy is slow to load, and most runs ask for no spectrum.
    from scipy.optimize import minimize_scalar

    def misfit(bins: float) -> float:
        return float(weights @ _fit(time, values, weights, near + bins * width)[1] ** 2)

    best = minimize_scalar(misfit, bounds=(-0.5, 0.5), method="bounded", options={"xatol": 1e-8})
    return near + float(best.x) * width
