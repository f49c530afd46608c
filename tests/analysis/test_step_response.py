"""Step figures against closed forms and python-control, and the signals that have none."""

import math

import numpy as np
import pytest

from cosim.analysis.step_response import NoStep, last_move, step_figures

T = np.linspace(0, 20, 401)


def second_order(t, damping, frequency):
    ringing = frequency * math.sqrt(1 - damping**2)
    swing = np.cos(ringing * t) + damping * frequency / ringing * np.sin(ringing * t)
    return 1 - np.exp(-damping * frequency * t) * swing


@pytest.mark.parametrize(("start", "step"), [(0, 1), (5, -0.003), (-2, 40)])
def test_a_lag_has_its_closed_forms_from_any_level_and_time(start, step):
    found = step_figures(T + 7, start + step * (1 - np.exp(-T / 0.7)))
    assert found == pytest.approx((0.7 * math.log(9), 0, 0.7 * math.log(50)), rel=2e-4, abs=1e-9)


def test_coarse_samples_give_what_python_control_finds_on_fine_ones():
    control = pytest.importorskip("control")
    random, fine = np.random.default_rng(16), np.linspace(0, 20, 200_001)
    for damping, frequency in random.uniform((0.25, 2.5), (0.9, 5), (12, 2)):
        found = step_figures(T, second_order(T, damping, frequency))
        known = control.step_info(second_order(fine, damping, frequency), fine, final_output=1)
        assert found.rise_time == pytest.approx(known["RiseTime"], rel=4e-3)
        assert found.settling_time == pytest.approx(known["SettlingTime"], rel=2e-3)
        peak = math.exp(-math.pi * damping / math.sqrt(1 - damping**2))
        assert found.overshoot == pytest.approx(peak, rel=2e-3)


def test_a_ramp_into_a_stop_has_no_overshoot():
    found = step_figures(T, np.minimum(T / 1.01, 1))
    assert found.overshoot == pytest.approx(0, abs=1e-12)
    assert found.rise_time == pytest.approx(0.808)


def test_a_run_of_any_length_is_right_or_refused():
    given = 0
    for end in np.arange(2, 15, 0.25):
        t = np.linspace(0, end, 300)
        try:
            found = step_figures(t, 1 - np.exp(-t))
        except NoStep:
            assert end < 9
        else:
            given += 1
            assert found == pytest.approx((math.log(9), 0, math.log(50)), rel=0.01, abs=1e-9)
    assert given


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (0 * T, "no step"),
        (1e-12 * (1 - np.exp(-T)), "no step"),
        (T * np.exp(-T) + 1e-3 * (1 - np.exp(-T)), "no step"),
        (T, "not settled"),
        (np.exp(0.2 * T), "not settled"),
        (1 - np.cos(3 * T), "not settled"),
        (1 - np.exp(-T) + 0.03 * np.sin(20 * T), "not settled"),
        (1 - np.exp(-5 * T) + 0.0008 * T, "not settled"),
        (1.0 * (T > 1), "record.rate"),
    ],
)
def test_a_signal_without_a_settled_step_has_no_figures(values, reason):
    with pytest.raises(NoStep, match=reason):
        step_figures(T, values)


@pytest.mark.parametrize(
    ("set_point", "sample"),
    [([2, 2, 2], 0), ([0, 0, 1, 1], 2), ([0, 0, 1, 2, 2], 1), ([0, 1, 1, 1, 0, 0], 4)],
)
def test_the_step_is_the_last_move_of_the_set_point(set_point, sample):
    assert last_move(np.array(set_point, float)) == sample
