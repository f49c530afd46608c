"""Step figures, margins and gains in `[expect]`, results, studies and `diff`."""

import json
import math

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.linalg import solve_discrete_are

import cosim
from cosim.base.gains import quotient
from cosim.base.units import conversion
from cosim.scenario.toml.reader import load_scenario

SLIDER = """<robot name="slider"><link name="base"/>
<link name="cart"><inertial><mass value="{mass}"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="slide" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-50" upper="50" effort="500" velocity="100"/></joint></robot>"""
LAW = """
class PD:
    def __init__(self, kp: float = 50.0, kd: float = 10.0):
        self.kp, self.kd = kp, kd

    def command(self, t, y):
        return -self.kp * y.slide - self.kd * y.slide_rate
"""
SCENARIO = """format = 1
robot = "slider.urdf"
world = "fixed"
duration = 5
initial.slide = 0.1
actuators.slide.mode = "torque"
controller = { use = "law.py:PD", rate = 100 }
"""
MASS, PERIOD = 2.0, 0.01


@pytest.fixture
def slider(tmp_path):
    """2 kg under a PD law: 5 rad/s, with a damping ratio of a half."""
    (tmp_path / "slider.urdf").write_text(SLIDER.format(mass=MASS))
    (tmp_path / "law.py").write_text(LAW)
    (tmp_path / "slider.toml").write_text(SCENARIO)
    return tmp_path / "slider.toml"


def loop_gain(omega, mass=MASS, kd=10.0):
    z = np.exp(1j * omega * PERIOD)
    return (50 * PERIOD**2 * (z + 1) / (2 * (z - 1) ** 2) + kd * PERIOD / (z - 1)) / mass


def phase_margin(**numbers):
    omega = np.geomspace(1, 100, 200_000)
    loop = loop_gain(omega, **numbers)
    return float(np.angle(-loop[np.abs(np.abs(loop) - 1).argmin()]))


def test_a_step_has_the_same_figures_from_the_start_and_from_a_later_set_point(slider):
    bounds = {"slide_overshoot": "17 %", "slide_rise_time": 1, "slide_settling_time": "2 s"}
    common = {"controller.rate": 1000, "expect.exact": bounds}
    later = {"initial.slide": 0, "duration": 6, "changes": [{"at": 1, "offset": {"slide": 0.3}}]}
    for more in ({}, later):
        result = cosim.run(slider, plant="exact", overrides=common | more)
        assert result.status == "pass"
        found = [result.runs["exact"].metrics[name] for name in bounds]
        known = [math.exp(-math.pi / math.sqrt(3)), 1.6376 / 5, 8.0763 / 5]
        assert found == pytest.approx(known, rel=0.005)


def test_a_signal_with_no_step_fails_its_bound_and_says_why(slider):
    result = cosim.run(slider, plant="exact", overrides={"expect.exact.slide_rate_rise_time": 9})
    assert result.status == "fail"
    assert "slide_rate makes no step" in result.verdict
    assert "slide_rate_rise_time" not in result.runs["exact"].metrics


@pytest.mark.parametrize(
    ("name", "typed", "remedy"),
    [("slide_overshoot", 5, '"5 %"'), ("slide_force_phase_margin", "45 deg", "min =")],
)
def test_a_bound_that_would_pass_by_mistake_is_refused(slider, name, typed, remedy):
    with pytest.raises(cosim.InputError, match=remedy):
        load_scenario(slider, {f"expect.exact.{name}": typed})


def test_a_gain_margin_may_be_typed_in_decibels(slider):
    loaded = load_scenario(slider, {"expect.exact.slide_force_gain_margin": {"min": "20 dB"}})
    assert loaded.expectations["exact"].metrics["slide_force_gain_margin"].low == pytest.approx(10)


def test_lqr_gives_the_gains_of_the_riccati_equation(slider, tmp_path):
    scales = {"slide": 0.1, "slide_rate": 1, "slide_force": 5}
    law = {"controller": {"use": "lqr", "rate": 100, "scales": scales}}
    gains = cosim.linearize(slider, overrides=law, out=tmp_path / "a.mat").gains
    a, b = np.array([[1, PERIOD], [0, 1]]), np.array([[PERIOD**2 / 2], [PERIOD]]) / MASS
    cost = solve_discrete_are(a, b, np.diag([100, 1]), [[1 / 25]])
    known = np.linalg.solve(1 / 25 + b.T @ cost @ b, b.T @ cost @ a)
    assert gains.signals == ("slide", "slide_rate")
    assert loadmat(tmp_path / "a.mat")["K"] == pytest.approx(known)
    assert gains["slide_force", "slide_rate"] == pytest.approx(known[0, 1])
    assert gains.unit("slide_force", "slide_rate") == "N s/m"


@pytest.mark.parametrize("over", ["N m", "1", "rad/s", "V"])
@pytest.mark.parametrize("under", ["rad", "m/s", "m s", "m/s^2", "N m", "1"])
def test_a_gain_times_its_signal_has_the_unit_of_the_input(over, under):
    above, _, below = quotient(over, under).partition("/")
    times, _, per = under.partition("/")
    assert conversion(f"{above} {times}/{below or 1} {per}", over) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "law"),
    [("gyrobot/balance", "lqr"), ("gyrobot/balance", "pd"), ("qball2/hover", "lqr")],
)
def test_the_gains_that_a_built_in_law_gives_are_those_that_it_applies(name, law):
    loaded = load_scenario(name, {"controller.use": law})
    setup, controller = loaded.setup, loaded.controller.build(setup=loaded.setup)
    start, t = dict(setup.start), 0.0
    if path := setup.reference:
        start["z"], t = path["z"].max(), path["z"].argmax() * setup.period

    def command(signal, change):
        controller.reset()
        reading = setup.robot.reading(list((start | {signal: start[signal] + change}).values()))
        return np.array(controller.command(t, reading))

    gains = controller.feedback_gains
    for signal in (s for s in gains.signals if not s.endswith(("_level", "_integral"))):
        slopes = (command(signal, -1e-6) - command(signal, 1e-6)) / 2e-6
        assert slopes == pytest.approx([gains[each, signal] for each in gains.inputs], abs=1e-5)


@pytest.mark.slow
def test_margins_and_gains_are_stored_for_the_plants_that_ask(slider, tmp_path):
    asked = {"slide_force_phase_margin": {"min": "30 deg"}, "slide_force_gain_margin": {"min": 2}}
    overrides = {"controller.use": "lqr", "expect.exact": asked, "expect.engine": asked}
    cosim.compare(slider, overrides=overrides, out=tmp_path / "out", jobs=1)
    result = cosim.load(tmp_path / "out")
    assert result.status == "pass"
    kp, kd = result.gains.K[0]
    exact, engine, linear = (result.runs[p].metrics for p in ("exact", "engine", "linear"))
    assert exact["slide_force_gain_margin"] == pytest.approx(2 * MASS / (kd * PERIOD), rel=0.005)
    assert [engine[name] for name in asked] == pytest.approx([exact[n] for n in asked], rel=0.02)
    assert not asked.keys() & linear.keys()
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["metric_units"]["slide_force_phase_margin"] == "rad"
    assert summary["gains"]["inputs"]["slide_force"]["slide"] == {"value": kp, "unit": "N/m"}
    assert f"<td>{kd:.6g}</td><td>N s/m</td>" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_an_unstable_loop_fails_even_an_upper_bound(slider, plant):
    overrides = {"controller.kd": -1, f"expect.{plant}.slide_force_sensitivity_peak": 1e6}
    result = cosim.run(slider, plant=plant, overrides=overrides | {"initial.slide": 0})
    assert result.runs[plant].stop.reason == "finished"
    assert result.status == "fail"
    assert "unstable" in result.verdict


@pytest.mark.slow
def test_a_study_finds_the_least_damping_that_keeps_a_phase_margin(slider):
    damping = {"keys": "controller.kd", "lowest": [-1, 15], "tolerance": 0.5}
    study = {
        "scenario": str(slider),
        "plant": "exact",
        "set": {"initial.slide": 0},
        "variables": {"kd": damping},
        "success": {"slide_force_phase_margin": {"min": "40 deg"}},
    }
    row = cosim.study(study, jobs=1).answers[0].best
    assert phase_margin(kd=row["kd"] - 0.51) < math.radians(40) < phase_margin(kd=row["kd"] + 0.01)
    assert row["slide_force_phase_margin"] == pytest.approx(phase_margin(kd=row["kd"]), rel=0.005)


@pytest.mark.slow
def test_diff_shows_what_a_heavier_revision_does_to_a_margin_and_a_step(slider, tmp_path):
    (tmp_path / "new.urdf").write_text(SLIDER.format(mass=2.5))
    asked = {"slide_force_phase_margin": {"min": "48 deg"}, "slide_overshoot": "30 %"}
    revisions = tmp_path / "slider.urdf", tmp_path / "new.urdf"
    found = cosim.diff(*revisions, scenario=slider, overrides={"expect.exact": asked})
    changes = {(change.subject, change.quantity): change for change in found.changes}
    margin = changes["exact run", "slide_force_phase_margin"]
    assert margin.old + margin.new == pytest.approx((phase_margin(), phase_margin(mass=2.5)), 0.005)
    overshoot = changes["engine run", "slide_overshoot"]
    assert overshoot.new > overshoot.old
    assert not found.passed
