"""Spectra of signals whose content is known."""

import math

import numpy as np
import pytest
from pytest import approx

from cosim.analysis.spectrum import spectrum

T = np.arange(1001) / 500


def wave(frequency, phase=0.0):
    return np.sin(math.tau * frequency * T + phase)


@pytest.mark.parametrize("seed", range(12))
def test_a_sine_on_a_trend_is_found_between_bins(seed):
    random = np.random.default_rng(seed)
    frequency, size = np.exp(random.uniform([0.1, -9], [5.5, 3]))
    values = size * wave(frequency, random.uniform(0, 6)) + np.polyval(random.normal(size=2), T)
    found = spectrum(T, values)
    assert (found.frequency, found.amplitude) == approx((frequency, size), rel=1e-6)
    assert found.amplitudes.max() == approx(size, rel=0.03)


def test_a_transient_and_a_slow_swing_can_be_left_out():
    values = 9 * wave(40) * (T < 0.9) + 3 * wave(2.2) + 0.01 * wave(117.3)
    assert spectrum(T, values).frequency == approx(40, rel=0.01)
    assert spectrum(T, values, start=0.9).frequency == approx(2.2, rel=1e-3)
    found = spectrum(T, values, start=0.9, above=30)
    assert (found.frequency, found.amplitude) == approx((117.3, 0.01), rel=1e-2)


@pytest.mark.parametrize("values", [T**2, np.exp(-3 * T), np.exp(-30 * T), wave(0.7), T > 1])
def test_a_drift_has_no_dominant_sine(values):
    found = spectrum(T, 1.0 * values)
    assert (found.frequency, found.amplitude) == (None, None)


def test_the_skirt_of_a_slower_sine_is_not_taken_for_one():
    assert spectrum(T, wave(9.7), above=12).frequency is None


def test_a_constant_has_no_amplitude_and_a_broken_run_no_spectrum():
    found = spectrum(T, 0 * T + 9.81)
    assert (found.frequency, found.amplitude) == (None, 0)
    assert spectrum(T, np.where(T < 1, T, np.nan)) is None
    assert spectrum(T[:5], T[:5]) is None
