"""Measured responses against the closed form of a sampled PD on a sliding mass."""

import importlib
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.analysis.loop_response import margins_of
from cosim.base.errors import InputError
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.margins.analysis import margins_in
from cosim.workflows.margins.injection import Unmeasurable, measure_loops
from cosim.workflows.margins.multisine import Multisine

MASS, KP, KD, PERIOD = 2.0, 200.0, 30.0, 0.01
SLIDER = f"""<robot name="slider"><link name="base"/>
<link name="cart"><inertial><mass value="{MASS}"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="slide" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-100" upper="100" effort="50" velocity="100"/></joint></robot>"""
slow = pytest.mark.slow


def pd(t, y):
    return -KP * y.slide - KD * y.slide_rate


def closed_form(frequencies, delay=0):
    z = np.exp(1j * frequencies * PERIOD)
    position, rate = PERIOD**2 * (z + 1) / (2 * (z - 1) ** 2), PERIOD / (z - 1)
    return (KP * position + KD * rate) / MASS / z**delay


@pytest.fixture
def slider(tmp_path):
    (tmp_path / "slider.urdf").write_text(SLIDER, encoding="utf-8")

    def build(law=pd, actuator=None, **more):
        keys = {
            "robot": str(tmp_path / "slider.urdf"),
            "world": "fixed",
            "duration": 2,
            "actuators": {"slide": {"mode": "torque", **(actuator or {})}},
            "controller": {"use": law, "rate": 1 / PERIOD},
        }
        return load_scenario(keys | more)

    return build


@pytest.fixture
def benchmark_script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return importlib.import_module("margins")


def only(measured):
    (response,) = measured.responses.values()
    return response


@pytest.mark.parametrize(
    ("plant", "error"),
    [("exact", 1e-4), ("linear", 1e-4), pytest.param("engine", 3e-3, marks=slow)],
)
def test_a_sampled_loop_with_delay_gives_its_closed_form(slider, plant, error):
    scenario = slider(actuator={"delay": 3 * PERIOD}, initial={"slide": 0.5})
    measured = measure_loops(scenario, plant, lowest=2)
    response = only(measured)
    assert response.values == pytest.approx(closed_form(response.frequencies, 3), rel=error)
    assert response.frequencies[0] <= 2
    assert response.frequencies[-1] == pytest.approx(math.pi / PERIOD)
    assert measured.start > 0.5  # the start saturates the force
    assert not measured.warnings


def test_the_amplitude_falls_until_a_controller_is_off_its_own_limit(slider):
    measured = measure_loops(slider(lambda t, y: np.clip(pd(t, y), -0.2, 0.2)), "exact", lowest=2)
    response = only(measured)
    assert response.values == pytest.approx(closed_form(response.frequencies), rel=1e-3)


def test_the_uncertainty_is_the_size_of_the_error_that_noise_makes(slider):
    def noisy(t, y):  # chaotic in the state, so the undisturbed run does not cancel it
        return pd(t, y) + 0.1 * math.sin(1e9 * y.slide + 1)

    response = only(measure_loops(slider(noisy), "exact", lowest=2))
    errors = np.abs(response.values - closed_form(response.frequencies)) / response.uncertainty
    assert 0.3 < math.sqrt((errors**2).mean()) < 1.5


@pytest.mark.parametrize(
    ("law", "actuator", "reason"),
    [
        # The delay margin is 67.8 ms. Both rest exactly until they are disturbed.
        (pd, {"delay": 0.07}, "unstable"),
        (pd, {"delay": 0.2}, "unstable"),
        (lambda t, y: pd(t, y) + 80 * math.sin(20 * t), {}, "saturated"),
        (lambda t, y: pd(t, y) + 10 * math.sin(20 * t), {"rate_limit": 100}, "saturated"),
        (lambda t, y: pd(t, y) * (1 + 0.7 * math.sin(0.9 * t)), {}, "unsteady"),
    ],
)
def test_a_loop_without_a_response_is_refused(slider, law, actuator, reason):
    with pytest.raises(Unmeasurable) as refusal:
        measure_loops(slider(law, actuator), "exact", lowest=2)
    assert refusal.value.reason == reason


def test_a_loop_just_inside_its_delay_margin_is_measured(slider):
    response = only(measure_loops(slider(actuator={"delay": 0.06}), "exact", lowest=2))
    assert response.values == pytest.approx(closed_form(response.frequencies, 6), rel=0.01)


@slow
def test_a_slow_loop_is_measured_down_to_its_crossover(slider):
    response = only(measure_loops(slider(lambda t, y: -0.3 * y.slide_rate), "exact"))
    assert margins_of(response).crossovers == pytest.approx([0.3 / MASS], rel=1e-3)


@slow
def test_a_margin_between_the_two_lowest_lines_is_measured_again(benchmark_script):
    scenario, name = benchmark_script.steady("Gyrobot"), "tilt_rate_command"
    measured = margins_of(only(measure_loops(scenario, "exact", [name])))
    expected = margins_in(scenario).loops[name].lower_gain_margin
    assert measured.lower_gain_margin == pytest.approx(expected, rel=0.01)


@slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_fmu_serves_as_the_plant(slider, tmp_path):
    fmu = cosim.export_fmu(slider().spec, tmp_path / "plant.fmu", plant="exact")
    response = only(measure_loops(slider(published={"use": str(fmu)}), "published", lowest=2))
    assert response.values == pytest.approx(closed_form(response.frequencies), rel=1e-4)


@slow
def test_an_instability_too_slow_to_measure_gets_no_margins_on_the_engine(slider):
    found = margins_in(slider(lambda t, y: 0.02 * y.slide - 3 * y.slide_rate), "engine")
    assert (found.status, found.loops) == ("unstable", {})


def test_an_input_without_feedback_has_no_response(slider):
    measured = measure_loops(slider(lambda t, y: 0.0), "exact", lowest=2)
    assert not measured.responses
    assert "has no loop" in measured.warnings[0]


def test_an_unknown_input_is_named(slider):
    with pytest.raises(InputError, match="unknown input 'slid_force'"):
        measure_loops(slider(), "exact", ["slid_force"])


@pytest.mark.parametrize("seed", range(5))
def test_a_filter_is_found_through_an_offset_and_a_drift(seed):
    random = np.random.default_rng(seed)
    signal, taps = Multisine(random.uniform(1, 5), PERIOD), random.uniform(-0.1, 0.1, 6)
    wave = signal.wave(6 * signal.half)
    answer = np.convolve(wave, taps)[: len(wave)] + 3 + np.linspace(0, 1e-4, len(wave))
    closed = -np.polyval(taps[::-1], np.exp(-1j * signal.frequencies * PERIOD))
    assert signal.estimate(wave, answer).loop == pytest.approx(closed / (1 - closed), abs=1e-4)


@slow
def test_the_engine_answers_and_turns_unstable_as_the_linear_loop_predicts(benchmark_script):
    scenario, name = benchmark_script.steady("QBall"), "front_command"
    linear = margins_in(scenario)
    loop = linear.loops[name]
    measured = only(measure_loops(scenario, "engine", [name], lowest=2))
    model = linear.responses[name]
    decibels, degrees = benchmark_script.gaps(measured, measured.values, model, loop.bandwidth)
    assert decibels < 0.2
    assert degrees < 1
    kicks = benchmark_script.Kicks(scenario, [0], 2 * loop.delay_margin_frequency)
    try:
        for kind, margin in (("gain", loop.gain_margin), ("delay", loop.delay_margin)):
            assert not kicks.grows(**{kind: 0.95 * margin})
            assert kicks.grows(**{kind: 1.05 * margin})
    finally:
        kicks.close()
