"""`[record] rate` changes what is seen of a run, and never the run."""

import math
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.results import tables

SHAKER = Path(__file__).parent / "cases/shaker.urdf"
SPEED = math.tau * 117
UNBALANCE = 0.2 * 1e-4 * SPEED**2  # [N] mass × offset × speed²
# Sensors, a delay, a push, a path and a moved set-point: everything that acts once a period.
BUSY = {
    "duration": 0.2,
    "actuators.drive.delay": 0.0075,
    "pushes": [{"at": 0.052, "duration": 0.02, "force": [0, 5, 0]}],
    "changes": [{"at": 0.1, "offset": {"y": 0.01}}],
    "expect": None,
    "tolerance": None,
}


def shaker(urdf=SHAKER, **more):
    start = {"spin_rate": SPEED}
    return {"robot": urdf, "world": "floor", "duration": 1, "initial": start} | more


def strongest(run, signal):
    """The frequency [Hz] and amplitude of a signal's largest line, over one second."""
    values = run[signal][1:]
    lines = 2 * np.abs(np.fft.rfft(values - values.mean())) / len(values)
    return int(lines.argmax()), lines.max()


def aliasing(result):
    return [warning for warning in result.warnings if "too fast for a recording" in warning]


def test_a_vibration_shows_at_its_own_frequency_and_size_at_the_rate_that_the_warning_names():
    coarse = cosim.run(shaker())
    frequency, size = strongest(coarse.runs["engine"], "contact_force")
    assert (frequency, size / UNBALANCE) == (83, pytest.approx(0.52, abs=0.02))
    (warning,) = aliasing(coarse)
    assert "'spin' turns at up to 117 Hz" in warning and 'rate = "2000 Hz"' in warning

    fine = cosim.run(shaker(record={"rate": "2 kHz"}))
    assert strongest(fine.runs["engine"], "contact_force") == (117, pytest.approx(UNBALANCE, 0.015))
    assert not aliasing(fine)
    assert not fine.runs["engine"].events
    assert fine.settings["record rate"] == "2000 Hz"


def test_a_model_shows_the_vibration_too():
    free = shaker(world="free", gravity=0, record={"rate": 2000})
    run = cosim.run(free, plant="exact").runs["exact"]
    assert strongest(run, "vz") == (117, pytest.approx(UNBALANCE / 4.2 / SPEED, 0.01))


@pytest.mark.parametrize(
    ("old", "new", "more", "reason"),
    [
        ("", "", {}, None),
        ("", "", {"expect": {"exact": {"spin_final": 1e9}}}, "angle is judged"),
        ('izz="0.001" ixy="0"', 'izz="0.001" ixy="1e-5"', {}, "unbalanced"),
    ],
)
def test_a_fast_rotor_is_warned_of_only_where_that_matters(tmp_path, old, new, more, reason):
    centred = SHAKER.read_text().replace("0.0001 0 0", "0 0 0")
    (tmp_path / "r.urdf").write_text(centred.replace(old, new))
    scenario = shaker(tmp_path / "r.urdf", world="free", duration=0.05, **more)
    found = aliasing(cosim.run(scenario, plant="exact"))
    assert [reason in warning for warning in found] == ([True] if reason else [])


@pytest.mark.parametrize("plant", ["engine", pytest.param("exact", marks=pytest.mark.slow)])
def test_a_faster_recording_holds_the_same_run(plant):
    usual, fast = (
        cosim.run("gyrobot/noisy", plant=plant, overrides=BUSY | more).runs[plant]
        for more in ({"exact.accuracy": 1e-11}, {"exact.accuracy": 1e-11, "record.rate": 1000})
    )
    assert (fast.signals, fast.stop) == (usual.signals, usual.stop)
    assert fast.t == pytest.approx(np.arange(201) / 1000)
    held = [s.name for s in usual.signals if s.role == "input" or s.name.endswith("_estimate")]
    held += ["drive_torque_applied"]
    for name in [
        *held,
        "y_ref",
        "tracking_error",
        *(s.name for s in usual.with_role("measurement")),
    ]:
        assert fast[name][::5] == pytest.approx(usual[name], abs=1e-7), name
    for name in held:
        assert not np.ptp(fast[name][:-1].reshape(-1, 5), axis=1).any(), name
    # The path goes on between commands, so the tracking error has no sawtooth.
    assert np.diff(fast["x_ref"]) == pytest.approx(np.diff(usual["x_ref"]).mean() / 5, rel=0.05)
    assert np.flatnonzero(np.diff(fast["y_ref"]) > 0.005).tolist() == [99]


def test_a_slower_recording_keeps_the_verdict_of_the_whole_run(tmp_path):
    short = {"duration": 0.33}
    usual = cosim.compare("gyrobot/release", models="exact", overrides=short, jobs=1)
    slow = cosim.compare(
        "gyrobot/release", models="exact", overrides=short | {"record.rate": 10}, jobs=1
    )
    assert (slow.verdict, slow.checks) == (usual.verdict, usual.checks)
    for plant, run in slow.runs.items():
        assert run.t == pytest.approx([0, 0.1, 0.2, 0.3, 0.33])
        assert (run.data == usual.runs[plant].data[[0, 20, 40, 60, 66]]).all()
        assert (len(run.configuration), run.metrics) == (5, usual.runs[plant].metrics)
    gap = slow.gaps["exact"]["lean"]
    assert (len(gap.values), gap.max) == (5, usual.gaps["exact"]["lean"].max)


def test_a_slower_recording_does_not_lengthen_an_event():
    usual, slow = (
        cosim.run("qball2/drop", overrides={"duration": 0.8, "record.rate": rate})
        for rate in (None, 5)
    )
    assert usual.runs["engine"].events
    assert tables.events(slow) == tables.events(usual)


def test_a_rate_need_not_be_a_multiple_of_the_control_rate():
    scenario = shaker(world="free", duration=0.02, controller={"rate": 300}, record={"rate": 2000})
    run = cosim.run(scenario).runs["engine"]
    assert run.t == pytest.approx(np.arange(41) / 2000)
    assert run["spin"] == pytest.approx(SPEED * run.t, rel=1e-3)


@pytest.mark.slow
def test_a_replay_gives_each_sample_its_own_inputs():
    usual, fast = (
        cosim.compare("gyrobot/noisy", models="exact", replay=0.05, overrides=BUSY | more, jobs=1)
        .horizons["exact"]
        .gaps["lean_rate"]
        for more in ({}, {"record.rate": 800})
    )
    assert fast.values[::4] == pytest.approx(usual.values, abs=1e-6)


def test_a_peak_between_the_samples_of_a_faster_recording_is_still_found():
    case = Path(__file__).parents[1] / "results/verdicts/cases/low-rate-peak/s.toml"
    usual = cosim.run(case).runs["engine"]
    fast = cosim.run(case, overrides={"record.rate": 2 / usual.t[1]}).runs["engine"]
    assert fast.metrics["j_rate_peak"] == pytest.approx(usual.metrics["j_rate_peak"], rel=1e-9)
    assert fast.metrics["j_rate_peak"] > np.abs(fast["j_rate"]).max()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"record.rate": 1001}, "no simple ratio to the control rate of 200 Hz. Use 1000,"),
        ({"record.rate": 0}, "record.rate"),
        ({"record.rate": "2 m"}, "record.rate"),
        ({"record.rates": 2000}, "Did you mean 'rate'"),
        ({"record.rate": 2000, "engine.step": 1e-3}, "Use 0.0005, or change record.rate"),
        ({"record.rate": 1e6, "duration": 3000}, "lower record.rate"),
    ],
)
def test_a_rate_that_cannot_be_had_is_refused(overrides, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(shaker(), overrides=overrides)


@pytest.mark.slow
def test_an_explanation_a_fit_and_a_stored_result_follow_the_rate(tmp_path):
    heavier = {"duration": 1, "engine.parameters.flywheel_speed": 600}
    usual, fast = (
        cosim.compare(
            "gyrobot/balance", models="exact", explain=True, overrides=heavier | more, out=tmp_path
        )
        for more in ({}, {"record.rate": 500})
    )
    assert fast.gaps["exact"]["lean"].max == pytest.approx(usual.gaps["exact"]["lean"].max, 1e-3)
    assert cosim.load(tmp_path).runs["engine"].t == pytest.approx(np.arange(501) / 500)
    overrides = heavier | {"record.rate": 400}
    fitted = cosim.fit("gyrobot/balance", ["flywheel_speed"], model="exact", overrides=overrides)
    assert fitted.overrides["parameters.flywheel_speed"] == pytest.approx(600, rel=0.01)


def test_a_model_in_discrete_time_is_not_stepped_between_its_samples(scenario):
    system = {"A": [[0.5]], "B": [[0, 0]], "dt": 0.005}
    discrete = {"linear": {"use": system, "states": ["lean"]}}
    with pytest.raises(cosim.InputError, match=r"discrete time.*Set record\.rate to 200 Hz"):
        cosim.run(scenario(), plant="linear", overrides=discrete | {"record.rate": 400})
