"""Gaps and bounds mean what they say: at any size, in any attitude and between samples."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cosim
from cosim.analysis.attitudes import attitude_gaps
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation import between_samples

CASES = Path(__file__).parent / "cases"
SLOW_RATE = CASES / "low-rate-peak/s.toml"
SLIDER = """<robot name="r"><link name="base"/>
<link name="a"><inertial><mass value="1"/>
<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j" type="prismatic"><parent link="base"/><child link="a"/><axis xyz="0 0 1"/>
<limit lower="-1e4" upper="1e4" effort="0" velocity="0"/></joint></robot>"""


@pytest.mark.parametrize("size", [1e-4, 1.0, 100.0])
@pytest.mark.parametrize(("step", "is_large"), [(0.05, True), (0.001, False)])
def test_a_large_gap_with_no_contact_is_called_out_at_any_size(tmp_path, size, step, is_large):
    (tmp_path / "r.urdf").write_text(SLIDER.format(moment=size**2))
    (tmp_path / "s.toml").write_text(
        f"format = 1\nrobot = 'r.urdf'\nduration = 0.5\ngravity = {size}\n"
        f"[controller]\nrate = 20\n[engine]\nstep = {step}\n[tolerance.exact]\nj = {size}"
    )
    result = cosim.compare(tmp_path / "s.toml", models=["exact"])
    assert result.status == "pass"
    assert ("with no contact" in result.verdict) == is_large
    assert any("with no contact" in w and "--explain" in w for w in result.warnings) == is_large


def test_a_models_own_integration_error_is_not_put_down_to_contact():
    changes = {"exact.accuracy": 1e-6, "duration": 1}
    result = cosim.compare(
        CASES / "explain-contact/s.toml", models=["exact"], explain=True, overrides=changes
    )
    splits = result.explanation.splits["exact"]
    assert result.explanation.cause("exact") == "integration"
    gap = result.gaps["exact"]["position"].max
    assert splits["position"].parts["integration"] == pytest.approx(gap, rel=0.01)
    assert not any(np.any(split.series.get("contact", 0)) for split in splits.values())


def test_a_body_at_rest_in_gimbal_lock_has_no_gap():
    result = cosim.compare(CASES / "pitch-90/s.toml", replay=0.5)
    assert result.status == "pass"
    for gaps in (result.gaps["exact"], result.horizons["exact"].gaps):
        assert max(gaps[name].max for name in ("roll", "pitch", "heading")) < 1e-9
    assert "gimbal lock" in result.runs["linear"].stop.detail


def test_a_tumble_through_gimbal_lock_adds_no_turns():
    changes = {"initial": None, "initial.wy": 4.0, "initial.wz": 1e-9}
    result = cosim.compare(CASES / "pitch-90/s.toml", models=["exact"], overrides=changes)
    assert result.status == "pass", result.verdict


def test_near_gimbal_lock_the_gaps_make_up_the_rotation_between_the_attitudes():
    robot = load_scenario(CASES / "pitch-90/s.toml").robot
    names, rng = [signal.name for signal in robot.measurements], np.random.default_rng(0)
    columns = [names.index(name) for name in ("heading", "pitch", "roll")]
    rows = np.zeros((2, 200, len(names)))
    rows[:, :, columns] = rng.uniform([-9, 1.2, -9], [9, np.pi / 2, 9], (2, 200, 3))
    one, other = (Rotation.from_euler("ZYX", run[:, columns]) for run in rows)
    sizes = np.linalg.norm(list(attitude_gaps(robot, *rows).values()), axis=0)
    assert sizes == pytest.approx((one * other.inv()).magnitude())


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_a_peak_between_samples_breaks_its_bound_and_changes_no_sample(plant):
    free, bound = (
        cosim.run(SLOW_RATE, plant=plant, overrides={"expect": None} | more)
        for more in ({}, {f"expect.{plant}.j_rate_peak": 5.0})
    )
    assert bound.status == "fail"
    assert bound.runs[plant].metrics["j_rate_peak"] == pytest.approx(5.11, abs=0.005)
    assert np.array_equal(free.runs[plant].data, bound.runs[plant].data)


def test_a_study_judges_a_peak_between_samples(tmp_path):
    (tmp_path / "study.toml").write_text(
        f"format = 1\nscenario = '{SLOW_RATE}'\n[variables.a]\nkeys = 'initial.j'\nvalues = [1.0]"
    )
    (row,) = cosim.study(tmp_path / "study.toml").rows
    assert (row.outcome, row.values["j_rate_peak"]) == ("failure", pytest.approx(5.11, abs=0.005))


def test_a_tolerance_holds_between_samples():
    def largest(rate):
        changes = {"controller.rate": rate, "engine.step": 1e-3, "tolerance.exact.j": 1}
        return cosim.compare(SLOW_RATE, models=["exact"], overrides=changes).gaps["exact"]["j"]

    coarse = largest(1)
    assert coarse.max == pytest.approx(largest(1000).max, rel=0.01)
    assert coarse.max > 1.05 * np.abs(coarse.values).max()


def test_a_run_is_repeated_only_if_a_bound_is_within_reach(monkeypatch):
    repeats, repeat = [], between_samples._repeat
    monkeypatch.setattr(
        between_samples, "_repeat", lambda *given: repeats.append(1) or repeat(*given)
    )
    changes = {"controller.rate": 200, "duration": 0.5, "expect.engine.j_rate_peak": 6}
    sampled = cosim.run(SLOW_RATE, overrides=changes).runs["engine"].metrics["j_rate_peak"]
    assert not repeats
    close = cosim.run(SLOW_RATE, overrides=changes | {"expect.engine.j_rate_peak": sampled + 1e-9})
    assert (len(repeats), close.status) == (1, "fail")
