"""Each folder of cases/ is a flawed export, with what reading it must give."""

import json
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.cad.findings import RefusedError
from cosim.cad.reading import read_cad
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.meshing import placed, to_trimesh
from cosim.mechanism.pose import Pose

CASES = Path(__file__).parent / "cases"
EXPECTED = {p.parent.name: json.loads(p.read_text()) for p in sorted(CASES.glob("*/expected.json"))}


def having(key):
    return [name for name, expected in EXPECTED.items() if key in expected["motion"]]


@pytest.fixture
def run(tmp_path):
    def run(name, duration, more):
        path = tmp_path / "scenario.toml"
        path.write_text(f"format = 1\nrobot = '{CASES / name}'\nduration = {duration}\n{more}")
        return cosim.run(path, plant="engine").runs["engine"]

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_what_is_read(name):
    expected = EXPECTED[name]
    if expected["outcome"] == "refused":
        with pytest.raises(RefusedError) as refusal:
            read_cad(CASES / name)
        assert all(word in refusal.value.finding.message for word in expected["message_mentions"])
        return
    imported = read_cad(CASES / name)
    warnings = " ".join(f.message for f in imported.findings if f.severity == "warning")
    assert bool(warnings) == (expected["outcome"] == "loads-with-warning")
    assert all(word in warnings for word in expected["message_mentions"])
    assert set(imported.files) == {p for p in (CASES / name).rglob("*.*") if p.suffix != ".json"}
    mechanism = imported.mechanism
    poses = {mechanism.root: Pose()}
    for joint in mechanism.descent:
        poses[joint.child] = poses[joint.parent] @ joint.origin
    whole = sum((k.inertia.moved(poses[k.name]) for k in mechanism.links), Inertia())
    shapes = [shape.moved(poses[k.name]) for k in mechanism.links for shape in k.visuals]
    points = np.vstack([placed(to_trimesh(s.geometry), s.pose).vertices for s in shapes])
    assert whole.mass == pytest.approx(expected["total_mass"], abs=1e-6)
    assert whole.com == pytest.approx(expected["com"], abs=1e-6)
    assert len(mechanism.movable_joints) == expected["movable_joints"]
    assert np.ptp(points, axis=0) == pytest.approx(expected["visual_extent"], abs=1e-6)
    if moment := expected["motion"].get("arm_iyy_link_axes"):
        assert mechanism.link("arm").inertia.central[1, 1] == pytest.approx(moment)


@pytest.mark.parametrize("name", having("period_s"))
def test_the_engine_swings_the_arm(run, name):
    """The expected periods are those of a swing of 0.1 rad."""
    motion = EXPECTED[name]["motion"]
    ratio = motion.get("amplitude_ratio_after_20s")
    result = run(name, 21 if ratio else 1.3, "initial.hinge = 0.1")
    time, angle = result.t, result["hinge"]
    (falls,) = np.nonzero((angle[:-1] > 0) & (angle[1:] <= 0))
    first, second = (np.interp(0, -angle[i : i + 2], time[i : i + 2]) for i in falls[:2])
    assert second - first == pytest.approx(motion["period_s"], rel=1e-4)
    if ratio:
        assert angle[time >= 20].max() / 0.1 == pytest.approx(ratio, rel=1e-3)


def test_the_follower_mirrors_the_drive(run):
    result = run("mimic_joint", 0.3, "initial.drive_rate = -0.08")
    follower = np.interp(0.02, -result["drive"], result["follower"])
    expected = EXPECTED["mimic_joint"]["motion"]["follower_m_when_drive_is_-0.02"]
    assert follower == pytest.approx(expected, abs=1e-6)


def test_no_speed_is_clamped(run):
    more = '[actuators.spin]\n[controller]\nuse = "open-loop"\n'
    result = run("velocity_clamp", 1, more + "steps = [{ at = 0, spin_torque = 0.1 }]")
    expected = EXPECTED["velocity_clamp"]["motion"]["speed_rad_s_after_1s_at_0.1Nm"]
    assert result["spin_rate"][-1] == pytest.approx(expected, rel=1e-6)
