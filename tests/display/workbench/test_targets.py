"""Where checks, gaps and events lead, and what thinning keeps."""

from dataclasses import replace

import made_up
import numpy as np
import pytest

from cosim.base.recording import Event
from cosim.display.workbench.contents import contents
from cosim.display.workbench.packing import _peaks
from cosim.display.workbench.targets import Links
from cosim.results.check import Check


@pytest.mark.parametrize(
    ("metric", "value", "time", "trace"),
    [
        ("stop", 0.0, 4.0, ""),
        ("tracking_max", 4e-3, 4.0, "tracking_error"),
        # lean = -0.12 (1 - exp(-t) cos 4t) overshoots most where tan 4t = -1/4.
        ("lean_peak", 0.177, (np.pi - np.arctan(0.25)) / 4, "lean"),
        ("lean_min", -0.177, (np.pi - np.arctan(0.25)) / 4, "lean"),
        ("heading_final", 1.0, 4.0, "heading"),
        ("heading_ref_rms", 1.0, None, "heading_ref"),
    ],
)
def test_a_metric_leads_to_its_signal_and_its_sample(metric, value, time, trace):
    run = replace(made_up.lap("engine", error=1e-3), metrics={metric: value})
    check = Check(f"expect.engine.{metric}", "engine", "", "", False)
    target = Links(made_up.result([run])).target("engine", check)
    assert target == (pytest.approx(time, abs=0.005), trace)


def test_a_failed_check_is_plotted_first_and_an_event_has_its_signal():
    engine = made_up.lap("engine", 0.5, events=(Event("saturation", "drive", 0.1, 0.2),))
    found = contents(made_up.result([engine, made_up.lap("exact", 0.5, error=0.1)]))
    assert found.shown[:2] == ["gap in position", "lean"]
    assert (found.markers[0].start, found.markers[0].signal) == (0.1, "drive")


def test_every_check_of_a_teams_robot_leads_to_a_trace_of_that_robot():
    team = made_up.team(made_up.abreast(3))
    names = {trace.name for trace in contents(team).traces}
    found = {Links(team).target(check.plant, check).trace for check in team.checks} - {""}
    assert found == {f"gap in r{number}.position" for number in range(3)} <= names


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_every_stretchs_extremes_and_breaks(seed):
    random = np.random.default_rng(seed)
    values, stride = random.normal(size=random.integers(200, 400)), int(random.integers(4, 40))
    values[random.integers(len(values), size=3)] = np.nan
    kept = _peaks(values, stride)
    assert (kept[0], kept[-1]) == (0, len(values) - 1)
    assert len(kept) <= 2 * len(values) / stride + 7
    for start in range(0, len(values), stride):
        whole, thin = (
            values[start : start + stride],
            values[kept[kept // stride == start // stride]],
        )
        assert (np.nanmin(thin), np.nanmax(thin)) == (np.nanmin(whole), np.nanmax(whole))
        assert np.isnan(thin).any() == np.isnan(whole).any()
