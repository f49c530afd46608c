import numpy as np
import pytest

from cosim.base.plotting.curves import readable_range, thinned


@pytest.mark.parametrize("count", [1001, 6001, 100_003])
def test_thinning_keeps_the_ends_and_a_spike_of_one_sample(count):
    t, values = np.arange(count, dtype=float), np.zeros(count)
    values[[377, 378, 600]] = 5.0, -2.0, np.nan
    kept_t, kept = thinned(t, values)
    assert len(kept) <= 1002
    assert (kept_t[0], kept_t[-1], np.nanmax(kept), np.nanmin(kept)) == (0, count - 1, 5, -2)


def test_only_a_wild_curve_is_left_off_the_scale():
    wave = np.array([[-1.0], [1.0]])
    limits, wild = readable_range([wave, 2 * wave, 1000 * wave], trusted=1)
    assert (limits.ravel().tolist(), wild) == ([-2, 2], [2])


def test_a_constant_does_not_make_the_others_wild():
    limits, wild = readable_range([np.zeros((2, 1)), np.array([[0.0], [3.0]])], trusted=1)
    assert (limits.ravel().tolist(), wild) == ([0, 3], [])
