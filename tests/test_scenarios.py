"""Every built-in scenario gives the outcome that it states."""

from pathlib import Path

import pytest

import cosim
from cosim.scenario.toml.team import load_any

# Each takes seconds: to compile a battery, to step through a contact, or to follow a long path.
SLOW = ("/electric", "/spin-up", "/weak-magnet", "/bumps", "/tight-turn", "/ten-laps")
SLOW += ("/noisy", "/sinusoid", "/course", "/figure8", "/park", "/wipe", "/square", "/line")
TEAMS = ("/team", "/fleet", "/formation", "/slung-load")
SCENARIOS = [
    pytest.param(name, marks=[pytest.mark.slow] * name.endswith(SLOW + TEAMS))
    for name in cosim.catalogue().scenarios
]


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_built_in_scenario_passes_its_own_checks(name):
    loaded = load_any(name)
    parts = (loaded, *getattr(loaded, "members", {}).values())
    judged = [model for model in loaded.models if any(model in p.expectations for p in parts)]
    result = cosim.compare(name, models=judged)
    assert result.passed, result.verdict
    bounds = [check for check in result.checks if not check.key.endswith(".stop")]
    assert bounds, "it checks nothing but how its runs end"
    assert result.description
    # Only there does a controller choose its course from a picture.
    assert [w for w in result.warnings if name != "wallbot/team" or "by a camera" not in w] == []


def test_a_scenario_that_expects_exact_to_end_at_a_touch_still_passes():
    result = cosim.compare(Path(__file__).parent / "formats/drop-1.toml", models=["exact"])
    assert result.status == "pass", result.verdict
    assert result.runs["exact"].stop.reason == "outside_model"


def test_a_lighter_flywheel_in_the_engine_alone_fails_the_comparison():
    changes = {"engine.parameters.flywheel_mass": 2.0, "duration": 5}
    result = cosim.compare("gyrobot/circle", models=["exact"], overrides=changes)
    assert "tolerance.exact.lean" in [check.key for check in result.checks if not check.passed]
    assert [(p.name, p.value) for p in result.engine_parameters] == [("flywheel_mass", 2.0)]
