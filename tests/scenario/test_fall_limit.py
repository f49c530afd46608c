"""`[fall_limit]`."""

import math
import tomllib

import numpy as np
import pytest
from urdfs import pendulum

import cosim
from cosim.scenario.toml.reader import load_scenario


def ranges(name, limits):
    built = load_scenario(name, {"fall_limit": limits})
    return {rule.signal: (rule.low, rule.high) for rule in built.robot.upright}, built.warnings


def test_every_plant_ends_at_the_first_sample_past_the_limit():
    changes = {"fall_limit.lean": "5 deg", "engine.parameters.frame_mass": 4.5}
    result = cosim.compare("gyrobot/tilt-step", overrides=changes)
    assert len(result.runs) == 4
    for run in result.runs.values():
        assert (run.stop.reason, run.stop.detail) == ("fell", "lean passed its fall limit of ±5°")
        assert np.abs(run["lean"][:-1]).max() <= math.radians(5) < abs(run["lean"][-1])
    assert tomllib.loads(result.resolved_scenario)["fall_limit"] == {"lean": "5 deg"}


def test_a_robot_from_a_file_gets_a_limit(tmp_path):
    (tmp_path / "arm.urdf").write_text(pendulum())
    swing = {"robot": tmp_path / "arm.urdf", "duration": 1, "initial": {"hinge": 0.5}}
    for run in cosim.compare(swing | {"fall_limit": {"hinge": {"min": 0}}}).runs.values():
        assert run.stop.reason == "fell"
        # A quarter of the period of 1 kg at 0.3 m, with 0.01 kg m² of its own.
        assert run.stop.time == pytest.approx(math.pi / 2 * math.sqrt(0.1 / 2.943), abs=0.01)


def test_a_wider_limit_lets_the_run_go_on_and_warns():
    topple = {"parameters.flywheel_speed": 0, "controller": None, "duration": 1}
    wider = topple | {"fall_limit.lean": "60 deg"}
    for plant in ("engine", "exact"):
        result = cosim.run("gyrobot/balance", plant=plant, overrides=wider)
        assert result.runs[plant].stop.reason == "fell"
        assert 60 < math.degrees(result.runs[plant].metrics["lean_peak"]) < 64
        assert any("45°, where the shell touched the ground" in w for w in result.warnings)


def test_what_is_not_stated_stays_the_robots_own():
    found, warnings = ranges("gyrobot/balance", {"lean": {"max": 0.5}, "z": {"min": "0.1 m"}})
    assert found == {"lean": (-math.pi / 4, 0.5), "z": (0.1, math.inf)} and not warnings
    found, warnings = ranges("gyrobot/balance", {"lean": False})
    assert found == {} and len(warnings) == 1
    own = ranges("wallbot/figure8", {})[0]
    assert ranges("wallbot/figure8", {"pitch": 0.1})[0] == own | {"pitch": (-0.1, 0.1)}


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ({"leen": 1}, "lean"),
        ({"lean": 60}, '"60 deg"'),
        ({"lean": "-5 deg"}, "more than zero"),
        ({"lean": "1 m"}, "fall_limit.lean"),
        ({"lean": True}, "fall_limit.lean"),
        ({"lean": {}}, "min, max or both"),
        ({"lean": {"min": 1}}, "min must be below max"),
        ({"lean": "1 deg"}, "outside the range"),
        ({"tilt": {"min": 0.1}}, "outside the range"),
        ("60 deg", "fall_limit"),
    ],
)
def test_a_bad_limit_is_refused(limits, said):
    with pytest.raises(cosim.InputError, match=said):
        ranges("gyrobot/balance", limits)


@pytest.mark.slow
def test_a_study_varies_it():
    variable = {"keys": "fall_limit.lean", "unit": "rad", "values": ["5 deg", "20 deg"]}
    plan = {"scenario": "gyrobot/tilt-step", "plant": "exact", "metrics": ["duration"]}
    found = cosim.study(plan | {"variables": {"limit": variable}}, jobs=1).to_pandas()
    assert list(found["duration"]) == pytest.approx([0.86, 3.0])
