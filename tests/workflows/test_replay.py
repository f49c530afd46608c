from dataclasses import replace

import numpy as np
import pytest

import cosim
from cosim.display.report.horizons import horizon_section
from cosim.display.workbench.targets import Links
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.workflows.judging import judge
from cosim.workflows.replay import check_interval, replay
from cosim.workflows.restart import Projection


def test_a_model_given_its_own_run_follows_it_through_delay_and_push():
    push = {"at": 0.1, "duration": 0.1, "force": [1.0, 0, 0]}
    changes = {"duration": 0.4, "actuators.left.delay": 0.013, "pushes": [push]}
    scenario = load_scenario("qball2/roll-step", changes)
    horizon = replay(scenario, "exact", simulate(scenario, "exact"), 0.15)
    assert max(gap.max for gap in horizon.gaps.values()) < 1e-9
    assert len(horizon.stretches) == 3
    assert horizon.shortest.held == pytest.approx(0.15)
    assert "throughout" in horizon.sentence


def test_a_wrong_mass_ends_each_stretch_when_free_fall_says():
    scenario = load_scenario(
        "qball2/roll-step", {"engine.parameters.mass": 1.79 * 1.1, "tolerance.published": None}
    )
    engine = simulate(scenario, "engine")
    horizon = replay(scenario, "published", engine, 0.25)
    expected = (2 * 1e-3 / (9.81 * (1 - 1 / 1.1))) ** 0.5
    assert horizon.median.held == pytest.approx(expected, abs=scenario.setup.period)
    assert horizon.summary()["shortest"]["signal"] == "position"
    assert "the exact model's tolerance" in horizon.sentence
    result = replace(judge(scenario, {"engine": engine}), horizons={"published": horizon})
    page = horizon_section(result, Links(result))
    assert "4 of 4" in page


def test_a_restart_from_a_slipping_state_rolls(scenario):
    loaded = load_scenario(scenario())
    project, start = Projection(loaded.robot), np.asarray(loaded.setup.start)
    assert project(start) == pytest.approx(start, abs=1e-10)
    moved = project(start + np.random.default_rng(0).normal(0, 0.05, len(start)))
    assert project(moved) == pytest.approx(moved, abs=1e-10)
    horizon = replay(loaded, "exact", simulate(loaded, "engine"), 0.02)
    assert not any(stretch.stop for stretch in horizon.stretches)
    assert horizon.shortest is None
    assert horizon.gaps["position"].max < 2e-5


@pytest.mark.parametrize("interval", [0, -1.0, 1e-4, float("nan"), float("inf"), "1"])
def test_a_bad_interval_is_refused(scenario, interval):
    with pytest.raises(cosim.InputError, match="control period"):
        check_interval(load_scenario(scenario()), interval)
