import numpy as np
import pytest
from scipy.signal import lfilter

from cosim.workflows.fit.uncertainty import Information


@pytest.mark.parametrize("memory", [0.0, 0.95])
@pytest.mark.parametrize("informing", [12, 4, 1])
def test_intervals_cover_the_truth_under_correlated_noise(memory, informing):
    random, ramp = np.random.default_rng(1), np.linspace(-1, 1, 50)[:, None]
    slopes = [ramp * (1.0 if k < informing else 0.01) for k in range(12)]
    information, inside, widths, steps = Information(slopes), 0, [], []
    for _ in range(200):
        white = random.normal(size=(12, 150))
        noise = lfilter([(1 - memory**2) ** 0.5], [1, -memory], white)[:, 100:]
        step = information.step(list(noise))
        (width,) = information.half_widths(
            [n + s @ step for n, s in zip(noise, slopes, strict=True)]
        )
        inside += abs(step[0]) < width
        widths.append(width)
        steps.append(step[0])
    assert inside >= 193
    assert np.median(widths) < 7 * np.std(steps)


def test_only_the_parameters_that_trade_off_are_named():
    a, b = np.random.default_rng(0).normal(size=(2, 8, 20))
    information = Information(list(np.stack([a, b, -3 * a, 0 * a], axis=-1)))
    assert information.determined.tolist() == [False, True, False, False]
    assert [information.partners(index) for index in range(4)] == [[2], [], [0], []]
