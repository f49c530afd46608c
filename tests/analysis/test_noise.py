import numpy as np
import pytest
from scipy.signal import butter, lfilter

from cosim.analysis.noise import noise, resolution

T = np.arange(6000).reshape(12, -1) / 1000
MOTION = np.sin(5 * T) + 0.3 * np.sin(11 * T)
FILTERS = {"white": ([1], [1]), "first order": ([1], [1, -0.9]), "filtered": butter(4, 0.1)}


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("miss", [0, 30])
def test_noise_is_found_under_a_models_error(kind, miss):
    added = lfilter(*FILTERS[kind], np.random.default_rng(1).normal(size=T.size)).reshape(T.shape)
    added *= 1e-3 / added.std()
    predicted = MOTION + 1e-3 * miss * np.cos(8 * T)
    assert noise(MOTION + added, predicted).total == pytest.approx(1e-3, rel=0.25)


def test_a_wrong_gain_on_a_rough_signal_is_not_noise():
    rough = np.random.default_rng(0).normal(size=T.shape)
    assert noise(rough, 1.2 * rough).total < 1e-9


def test_a_slow_encoders_rounding_is_noise():
    step, slow = 2 * np.pi / 4096, 0.004 * MOTION
    counted = np.round(np.round(slow / step) * step, 5)
    assert resolution(counted) == pytest.approx(step, rel=0.01)
    assert noise(counted, slow).total == pytest.approx((counted - slow).std(), rel=0.3)


@pytest.mark.parametrize("signal", [MOTION, 3 * T, 0 * T])
def test_smooth_motion_shows_no_resolution(signal):
    assert resolution(signal) < 1e-5


def test_a_model_that_diverges_leaves_the_signals_own_noise():
    measured = MOTION + np.random.default_rng(0).normal(0, 0.01, T.shape)
    assert noise(measured, np.full_like(T, np.nan)).white == pytest.approx(0.01, rel=0.1)
