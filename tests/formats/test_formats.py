"""Files that earlier releases wrote. Add a sample for each new format, and never rewrite one.

Samples of the assembly and study formats are under tests/cad/fixtures and
tests/workflows/study/fixtures.
"""

import json
import shutil
from pathlib import Path

import pytest

import cosim
from cosim.base.json_output import to_json
from cosim.results.summary import summary

HERE = Path(__file__).parent
FURUTA = HERE.parents[1] / "examples/furuta/balance.toml"


@pytest.mark.parametrize("name", ["scenario-1.toml", "result-1/scenario.toml"])
def test_a_scenario_still_gives_the_run_that_it_gave(name):
    stored, now = cosim.load(HERE / "result-1"), cosim.compare(HERE / name, models=["exact"])
    assert now.passed
    for plant, run in now.runs.items():
        for signal in ("x", "y", "z", "roll", "front_command"):
            assert run[signal] == pytest.approx(stored.runs[plant][signal], abs=1e-6)


@pytest.mark.parametrize("name", ["result-1", "result-1-rolling"])
def test_a_result_opens_whole_and_can_be_drawn(name, tmp_path):
    result = cosim.load(HERE / name)
    written = json.loads((HERE / name / "summary.json").read_text(encoding="utf-8"))
    now = json.loads(to_json(summary(result)))
    assert {key: now[key] for key in written if key not in ("files", "checksums")} == {
        key: value for key, value in written.items() if key not in ("files", "checksums")
    }
    assert cosim.render(result, tmp_path / "a.png", size=(160, 90)).stat().st_size > 1000


def test_a_teams_result_opens_with_each_robots_own():
    result = cosim.load(HERE / "result-2-team")
    written = json.loads((HERE / "result-2-team/summary.json").read_text(encoding="utf-8"))
    now = json.loads(to_json(summary(result)))
    assert all(now[key] == written[key] for key in ("verdict", "runs", "gaps", "checks"))
    assert result.robots["a"].runs["exact"]["x"] == pytest.approx([0, 0.01, 0.02, 0.03])
    assert result.robots["b"].runs["engine"].t == pytest.approx([0, 0.01, 0.015])


def test_an_imported_package_opens_and_takes_a_new_import(tmp_path):
    folder = shutil.copytree(HERE / "package-1", tmp_path / "package")
    assert cosim.inspect(folder).total_mass == pytest.approx(2.7e-3)
    again = cosim.import_cad(folder / "assembly.toml", folder)
    assert (again.mass, again.came, again.went) == (pytest.approx(2.7e-3), (), ())


def test_a_saved_linear_model_is_still_the_linear_plant():
    own, saved = (
        cosim.run(FURUTA, plant="linear", overrides={"duration": 0.2} | more).runs["linear"]
        for more in ({}, {"linear.use": HERE / "linear-1.mat"})
    )
    assert saved["swing"] == pytest.approx(own["swing"], abs=1e-6)


@pytest.mark.slow
def test_a_half_finished_study_resumes_and_repeats_runs_that_may_have_been_corrected(tmp_path):
    folder = shutil.copytree(HERE / "study-1", tmp_path / "study")
    shutil.copytree(FURUTA.parent, folder / "examples/furuta")
    lines = (folder / "half.unfinished/journal.jsonl").read_text("utf-8").splitlines()
    stored = [json.loads(line)["finding"]["metrics"]["swing_final"] for line in lines]
    study = cosim.study(folder / "study.toml", out=folder / "half", jobs=1)
    assert (len(study.rows), study.reused) == (4, 0)
    assert [row["swing_final"] for row in study.rows[:2]] == pytest.approx(stored, abs=1e-9)
    assert not (folder / "half.unfinished").exists()
