"""PASS means that something asked for was judged, and the headline says what happened."""

import json
from pathlib import Path

import pytest

import cosim
from cosim.cli import main

CASES = Path(__file__).parent / "cases"


def test_a_robot_lying_on_the_floor_is_not_judged(tmp_path, capsys):
    out, path = tmp_path / "out", str(CASES / "fallen-pass/s.toml")
    assert (
        main(["compare", path, "--model", "exact", "--set", "duration=1", "--out", str(out)]) == 0
    )
    headline, sentence = capsys.readouterr().out.splitlines()[:2]
    assert headline.startswith("NOT JUDGED")
    assert "the robot fell: body hit the floor" in sentence
    assert "largest gap" in sentence
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["status"], summary["passed"]) == ("unjudged", True)
    assert cosim.load(out).status == "unjudged"
    assert "<strong>Not judged</strong>" in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_study_says_that_a_run_which_finished_had_fallen(tmp_path):
    (tmp_path / "study.toml").write_text(
        f"format = 1\nscenario = '{CASES / 'fallen-pass/s.toml'}'\n"
        "[variables.time]\nkeys = 'duration'\nvalues = [1.0]"
    )
    assert "the robot fell" in cosim.study(tmp_path / "study.toml").rows[0].finding.detail


def test_a_tolerance_that_was_skipped_is_named():
    path = CASES / "skipped-tolerance/s.toml"
    for result in (cosim.compare(path, models=["linear"]), cosim.run(path)):
        assert (result.status, result.passed) == ("unjudged", True)
        assert "the tolerance of exact was not judged" in result.verdict


def test_a_joint_stop_is_named():
    changes = {"initial.j": 0.45, "tolerance": None, "controller.rate": 1000}
    assert (
        "j reached its stop"
        in cosim.run(CASES / "skipped-tolerance/s.toml", overrides=changes).verdict
    )


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ({}, "unjudged"),
        ({"stop": "finished"}, "pass"),
        ({"j_peak": 2}, "pass"),
        ({"j_peak": 0.5}, "fail"),
    ],
)
def test_only_what_was_asked_for_can_pass(expected, status):
    changes = {"expect": None, "expect.engine": expected, "duration": 0.5}
    assert cosim.run(CASES / "low-rate-peak/s.toml", overrides=changes).status == status


def test_a_released_result_gets_its_status():
    assert cosim.load(CASES.parents[2] / "formats/result-1").status == "pass"


@pytest.mark.parametrize(
    ("settle", "words"), [(0.1, "after a settling time of 0.1 s"), (5, "before its settling time")]
)
def test_a_settling_time_that_was_left_out_is_stated(settle, words):
    changes = {"duration": 0.2, "path.settle": settle, "expect": None, "tolerance": None}
    assert words in cosim.run("wallbot/figure8", overrides=changes).verdict
