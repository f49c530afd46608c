from dataclasses import replace
from html.parser import HTMLParser

import made_up
import numpy as np
import pytest

import cosim
from cosim.base.recording import Event
from cosim.cli.scenarios import outcome
from cosim.display.report.page import render_report
from cosim.results import tables
from cosim.results.check import Check

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    """The text of a report, by the element that holds it."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.texts = [], []
        self.html = render_report(result)
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        if data.strip():
            self.texts.append((self.tags[-1], data))

    def text_in(self, tag):
        return [text for holder, text in self.texts if holder == tag]


def test_a_long_comparison_is_whole_small_and_silent(capfd):
    page = Page(made_up.ladder(30.0))
    assert capfd.readouterr() == ("", "")
    assert len(page.html.encode()) < 5e6
    assert page.text_in("h2") == [
        *("Checks", "Runs", "Largest gaps from the engine"),
        *("Events", "Parameters", "Settings", "Versions"),
    ]
    assert page.text_in("strong") == ["✓ Pass", "fell"]
    assert {"0 to 30 s", "0 to 15 s"} <= set(page.text_in("td"))
    assert {"assumed", "set by the scenario"} <= set(page.text_in("span"))


def test_a_failure_is_plain():
    runs = [made_up.lap("engine", 0.5), made_up.lap("exact", 0.5, error=0.1)]
    page = Page(made_up.result(runs))
    assert page.text_in("strong") == ["✗ Fail"]
    assert {"✗ fail", "✗ 50 mm"} <= set(page.text_in("span"))


def test_a_single_run_has_no_gaps_and_claims_no_pass():
    page = Page(made_up.result([made_up.lap("exact", 0.5)]))
    assert page.text_in("strong") == ["Not judged"]
    assert not [title for title in page.text_in("h2") if "gaps" in title.lower()]


@pytest.mark.parametrize("durations", [(0, 0), (0.005, 0.005), (0, 0.5)])
def test_runs_of_one_or_two_samples(durations):
    runs = [made_up.lap("engine", durations[0], stop="fell"), made_up.lap("exact", durations[1])]
    page = Page(made_up.result(runs))
    assert page.text_in("strong")[1:] == ["fell"]
    assert ("not compared" in page.text_in("td")) == (durations[0] == 0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_that_ends_in_nan(order):
    broken = made_up.lap("engine", 0.5, stop="diverged")
    broken.data[-3:, 1:] = broken.configuration[-3:] = [[1e200], [np.inf], [np.nan]]
    page = Page(made_up.result([broken, made_up.lap("exact", 0.5)][::order]))
    assert page.text_in("strong")[1:] == ["diverged"]


def test_names_stay_text():
    names = ("<script>alert(1)</script>", "_$a_b$ / 肘 \\frac")
    hostile = '<img src=x> "&amp;'
    arm = made_up.arm(names)
    engine = replace(arm.runs["engine"], events=(Event("joint_stop", hostile, 0.1, 0.2),))
    page = Page(
        replace(
            arm,
            runs={**arm.runs, "engine": engine},
            **dict.fromkeys(("scenario", "description", "verdict", "resolved_scenario"), hostile),
            checks=(Check(hostile, "exact", hostile, hostile, True),),
            warnings=(hostile,),
            settings={hostile: hostile},
        )
    )
    assert "img" not in page.tags
    assert not [script for script in page.text_in("script") if script.startswith("alert")]
    assert page.text_in("h1") == [hostile]
    assert set(names) <= set(page.text_in("code"))


def test_an_event_lasts_a_period_for_each_sample_that_shows_it():
    steps = [{"at": 0.05, "drive_torque": 9}, {"at": 0.06, "drive_torque": 0}]
    changes = {"duration": 0.1, "controller": {"use": "open-loop", "steps": steps}}
    result = cosim.run("gyrobot/tilt-step", plant="exact", overrides=changes)
    assert "<td>0.01 s</td></tr>" in tables.events(result)


def test_a_model_that_never_ran_shows_no_gap_and_a_metric_keeps_its_name():
    changes = {"duration": 0.05, "initial": {"vx": 1}, "expect.exact": {"stop": "outside_model"}}
    result = cosim.compare("qball2/drop", models=["exact"], overrides=changes, jobs=1)
    assert "not compared" in tables.gaps(result, ["z"])
    assert "not compared" in outcome(result).text.partition("compared over")[0].partition("gap")[2]
    assert "vz_max" in result.verdict
