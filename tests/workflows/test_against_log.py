"""`compare --log`, on logs that come from closed forms or from SciPy."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import cosim
from cosim.base.plotting.palette import pen
from cosim.display.scene.scene import build_scene
from cosim.display.workbench.contents import contents
from cosim.logs.log import Channel, Log
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.against_log.drive import commands
from cosim.workflows.against_log.state import LoggedState, Smoothed

URDF = str(Path(__file__).parents[2] / "examples/bench/arm.urdf")
ARM = {"robot": URDF, "duration": 9, "actuators": {"pivot": {"mode": "torque"}}}
QUICK = {"models": ["exact"], "jobs": 1}


def swing(t, torques, start, damping=0.01):
    """The arm of the URDF, with each torque held to the next row."""
    states = [start]
    for begin, end, torque in zip(t, t[1:], torques, strict=False):

        def slope(_, x, torque=torque):
            return x[1], (torque - 0.981 * np.sin(x[0]) - damping * x[1]) / 0.024

        states.append(solve_ivp(slope, (begin, end), states[-1], rtol=1e-9, atol=1e-11).y[:, -1])
    return np.array(states).T


def saved(path, **columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, delimiter=",", header=",".join(columns), comments="")
    return path


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Uneven rows, a moving start, and no rates."""
    t = np.cumsum(np.random.default_rng(0).uniform(0.008, 0.012, 100))
    torque = 0.2 * (t > 0.3) - 0.3 * (t > 0.6)
    angle, _ = swing(t, torque, [0.4, -1.0])
    return saved(tmp_path_factory.mktemp("log") / "log.csv", t=t, pivot=angle, pivot_torque=torque)


def test_the_true_model_follows_a_log_from_its_start_under_its_inputs(log):
    limits = {"tolerance.log.pivot": "0.1 deg"}
    result = cosim.compare(ARM, log=log, overrides=limits, replay=0.25, **QUICK)
    assert result.status == "pass"
    assert "agrees with the log" in result.verdict
    assert list(result.runs) == ["engine", "exact", "log"]
    assert (result.log.open_loop, result.log.diverges_at) == (True, None)
    assert list(result.log.gaps["exact"]) == ["pivot"]
    assert result.log.gaps["exact"]["pivot"].max < 5e-4
    assert "pivot_rate" not in result.runs["log"]
    assert "from the log every 0.25 s, the exact model stays within tolerance throughout" in (
        result.horizons["exact"].sentence
    )


def test_a_wrong_model_fails_by_the_gap_that_scipy_finds(log):
    changes = {"parameters.pivot_damping": 0.05, "tolerance.log.exact.pivot": "1 deg"}
    result = cosim.compare(ARM, log=log, overrides=changes, **QUICK)
    t, angle, torque = np.loadtxt(log, delimiter=",", skiprows=1).T
    expected = swing(t, torque, [0.4, -1.0], damping=0.05)[0] - angle
    gap = result.log.gaps["exact"]["pivot"]
    assert gap.values == pytest.approx(expected[: len(gap.t)], abs=5e-4)
    assert [check.key for check in result.checks if not check.passed] == [
        "tolerance.log.exact.pivot"
    ]
    assert result.verdict.startswith("The exact model is")


def test_a_controller_drives_the_plants_and_its_commands_are_compared(log):
    scenario = ARM | {"duration": 0.25, "controller": lambda t, y: [0.05]}
    result = cosim.compare(scenario, log=log, **QUICK)
    assert not result.log.open_loop
    assert result.runs["engine"]["pivot"][0] == 0
    assert result.log.gaps["engine"]["pivot_torque"].max == pytest.approx(0.05)
    assert result.runs["log"].duration <= 0.25


def test_a_balanced_machine_is_said_to_diverge(tmp_path):
    t = np.arange(150) / 100
    angle = np.pi + 0.01 * np.sin(6 * t)
    phase = 6 * (t + 0.005)  # at the middle of the time for which each torque is held
    torque = -(0.00981 + 0.024 * 0.36) * np.sin(phase) + 0.01 * 0.06 * np.cos(phase)
    path = saved(tmp_path / "up.csv", t=t, pivot=angle, pivot_torque=torque)
    result = cosim.compare(ARM, log=path, replay=0.1, **QUICK)
    # A start 0.1 % off grows as cosh(6.2 t), and so by 200 times in 0.96 s.
    assert result.log.diverges_at == pytest.approx(0.96, abs=0.1)
    assert "unstable or chaotic" in result.warnings[0]
    assert result.horizons["exact"].gaps["pivot"].max < 1e-4 < result.log.gaps["exact"]["pivot"].rms


def test_rows_that_are_missing_are_named_and_not_compared(log, tmp_path):
    t, angle, torque = np.delete(np.loadtxt(log, delimiter=",", skiprows=1), range(5, 25), 0).T
    path = saved(tmp_path / "holed.csv", t=t, pivot=angle, pivot_torque=torque)
    result = cosim.compare(ARM, log=path, overrides={"duration": 0.5}, **QUICK)
    assert any("pivot_torque has no rows from" in warning for warning in result.warnings)
    assert result.runs["engine"].duration == pytest.approx(0.5)
    assert result.log.gaps["exact"]["pivot"].max < 5e-4


def test_a_tolerance_is_never_passed_over_in_silence(log):
    with pytest.raises(cosim.InputError, match=r"limits pivot_rate, which .* lacks"):
        cosim.compare(ARM, log=log, overrides={"tolerance.log.pivot_rate": 1})
    with pytest.raises(cosim.InputError, match="pivot"):
        load_scenario(ARM, {"tolerance.log.pivo": 1})
    result = cosim.compare(ARM, overrides={"tolerance.log.pivot": 1, "duration": 0.02}, **QUICK)
    assert result.status == "unjudged"
    assert "there is no --log" in result.verdict


@pytest.mark.parametrize("seed", range(3))
def test_commands_keep_the_logged_impulse(seed):
    random = np.random.default_rng(seed)
    t = np.append(0, np.sort(random.uniform(0, 1, 300)))
    torque = Channel(t, random.uniform(-1, 1, len(t)))
    found = commands(load_scenario(ARM, {"duration": 1}), Log("", {"pivot_torque": torque}, {}))
    assert found.mean() == pytest.approx(torque.values @ np.diff(t, append=1))


def test_a_rate_is_estimated_through_noise():
    t = np.arange(2000) / 1000
    noisy = np.sin(6 * t) + np.random.default_rng(0).normal(0, 1e-3, len(t))
    curve = Smoothed(Channel(t, noisy))
    # A difference of two rows errs by 1.4 rad/s.
    assert max(abs(curve(at)[1] - 6 * np.cos(6 * at)) for at in t[::100]) < 0.15


def test_a_free_body_s_spin_follows_from_its_angles():
    robot, t = load_scenario({"robot": URDF, "duration": 1, "world": "free"}).robot, np.arange(20.0)
    angles = {"roll": 0.1 * t, "pitch": 0 * t, "heading": np.pi / 2 + 0 * t, "x": 2 * t}
    state = LoggedState(robot, Log("", {}, {n: Channel(t, v) for n, v in angles.items()}))(5.0)
    assert [state[n] for n in ("wx", "wy", "wz", "vx")] == pytest.approx([0, 0.1, 0, 2], abs=1e-6)


@pytest.mark.slow
def test_the_log_is_stored_loaded_and_drawn(log, tmp_path):
    wrong = {"parameters.pivot_damping": 0.05}
    result = cosim.compare(ARM, log=log, overrides=wrong, out=tmp_path / "out", replay=0.5, **QUICK)
    loaded = cosim.load(result.folder)
    assert np.array_equal(loaded.runs["log"].data, result.runs["log"].data)
    largest = result.log.gaps["engine"]["pivot"].max
    assert loaded.log.gaps["engine"]["pivot"].max == largest
    stored = json.loads((result.folder / "summary.json").read_text())
    assert stored["log"]["gaps"]["engine"]["pivot"]["max"] == largest
    page = (result.folder / "report.html").read_text()
    assert "Largest gaps from the log" in page
    assert "restarted from the log" in page
    t, angle, _ = np.loadtxt(log, delimiter=",", skiprows=1)[:-1].T
    ghost = build_scene(loaded, t - t[0]).ghosts[0]
    arm = next(body for body in ghost.bodies if body.name == "arm")
    assert arm.placed.rotations.as_rotvec()[:, 0] == pytest.approx(angle)
    assert "log" in [plant.name for plant in contents(loaded).plants]
    assert pen("log").colour in [line.get_color() for line in loaded.plot("pivot").axes[0].lines]
