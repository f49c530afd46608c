import csv
import json
import math
from pathlib import Path

import pytest

import cosim
from cosim.cli import main
from cosim.workflows.study.journal import Journal, journal_for

FIXTURES = Path(__file__).parent / "fixtures"
TIP = '[variables.tip]\nkeys = "initial.lean"\n'
GRID = TIP + 'values = ["1 deg", "3 deg"]\n'


def test_a_boundary_in_a_grid_with_its_files(trials, tmp_path):
    out = tmp_path / "out"
    assert main(["study", str(FIXTURES / "study-1.toml"), "--out", str(out)]) == 0
    with (out / "answers.csv").open() as file:
        answers = list(csv.DictReader(file))
    assert [(a["tip [deg]"], a["failing tip [deg]"]) for a in answers] == [("5.0", "6.0")] * 2
    assert float(answers[0]["twice [deg]"]) == pytest.approx(10)
    assert [float(a["duration [s]"]) for a in answers] == pytest.approx([0.05, 0.055])
    assert {t.scenario.data["path"]["speed"] for t in trials} == {"4.0 m/s", "4.5 m/s"}
    summary = json.loads((out / "summary.json").read_text())
    assert summary["files"] == sorted(path.name for path in out.iterdir())
    assert (out / "report.html").read_text().count("<svg") == 2
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_row_has_the_numbers_of_a_run_and_the_scenarios_checks(study_file, trials):
    file = study_file(GRID, '[expect.published]\nlean_peak = "2 deg"\n')
    rows = cosim.study(file).rows
    alone = cosim.run(file.with_name("scenario.toml"), plant="published").runs["published"]
    assert [row.outcome for row in rows] == ["success", "failure"]
    assert rows[1]["lean_peak"] == alone.metrics["lean_peak"]


def test_draws_are_seeded_and_more_keep_the_earlier(study_file, trials):
    file = study_file(f'samples = 4\n{TIP}normal = ["3 deg", "1 deg"]\n[success]\nlean_max = 0.06')
    few, more = cosim.study(file), cosim.study(file, overrides={"samples": 6})
    assert more.rows[:4] == few.rows
    assert cosim.study(file, overrides={"seed": 1}).rows[0] != few.rows[0]
    assert more.yields[0].successes == sum(row["lean_max"] <= 0.06 for row in more.rows)
    assert more.sensitivities[0].slope == pytest.approx(math.pi / 180, rel=0.05)


def test_an_optimum_from_a_model_is_run_in_the_engine(study_file, trials):
    text = f'{TIP}between = [0, 0.1]\n[success]\nlean_max = 0.05\n[optimise]\nmaximise = "tip"\n'
    file = study_file(text + 'search_on = "published"\nruns = 15', plant="engine")
    best = cosim.study(file, overrides={"duration": 0.01}).answers[0].best
    assert (trials[0].plant, trials[-1].plant, best.plant) == ("published", "engine", "engine")
    assert 0.04 < best["tip"] <= 0.05


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID.replace("lean", "leen"), "line 5.*Did you mean 'lean'"),
        (GRID.replace("deg", "kg"), "line 5.*wrong kind of unit"),
        (GRID.replace("3 deg", "3 dgs"), "line 6.*unknown unit"),
        (GRID + "[set]\nengine.stp = 1", "line 8.*Did you mean 'step'"),
        (GRID + "[set]\ninitial.lean = 1", "Set it once"),
        (GRID + '[computed]\nduration = "tipp"', "Did you mean 'tip'"),
        (GRID + '[columns]\na = "lean_peek"', "Did you mean 'lean_peak'"),
        (GRID + '[columns]\na = { formula = "lean_peak", unit = "mm" }', "line 8.*wrong kind"),
        (GRID + "[success]\nlean_peek = 1", "line 8.*Did you mean 'lean_peak'"),
        ('[variables.a]\nkeys = "robot"\nvalues = ["gyrobot", "b.urdf"]', "'b.urdf' is not found"),
        (TIP + "highest = [2, 1]", "lower end first"),
        (TIP + "normal = [0, 1]", "'samples' is missing"),
        ("", "nothing varies"),
    ],
)
def test_a_mistake_is_found_before_any_run(study_file, trials, tmp_path, text, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.study(study_file(text), out=tmp_path / "out")
    assert not trials and not list(tmp_path.glob("out*"))


def test_an_impossible_design_is_a_row(study_file, trials):
    file = study_file('[variables.m]\nkeys = "parameters.frame_mass"\nvalues = [-2, -1, 4]')
    assert [row.outcome for row in cosim.study(file).rows] == ["impossible"] * 2 + ["success"]


def test_text_stays_text(study_file, trials, tmp_path):
    file = study_file('[variables.a]\nkeys = "description"\nvalues = ["=1+1", "<b>$x^$"]')
    out = cosim.study(file, out=tmp_path / "out").folder
    assert "'=1+1" in (out / "runs.csv").read_text()
    assert "<b>$" not in (out / "report.html").read_text()


def test_only_what_changed_runs_again(study_file, trials, no_plots, tmp_path):
    code = "import near\nclass C:\n    def command(self, t, y):\n        return [0, 0]\n"
    file = study_file(GRID, '[controller]\nuse = "c.py:C"\n', c=code, near="import far", far="")

    def reused(**overrides):
        return cosim.study(file, out=tmp_path / "out", overrides=overrides).reused

    assert [reused(), reused(), len(trials)] == [0, 2, 2]
    for name in ("c.py", "far.py"):
        with (tmp_path / name).open("a") as changed:
            changed.write("\nGAIN = 2\n")
        assert reused() == 0
    assert reused(**{"variables.tip.values": ["1 deg", "2 deg"]}) == 1
    assert reused(duration=0.05) == 0
    assert reused(duration=0.05, **{"success.lean_peak": 1}) == 0


def test_a_file_that_changes_during_a_study_stops_it(study_file, trials, tmp_path):
    file = study_file('files = ["gains.py"]\n' + GRID, gains="")
    with pytest.raises(cosim.InputError, match="changed during the study"):
        cosim.study(file, progress=lambda *_: (tmp_path / "gains.py").write_text("changed"))


def test_a_folder_has_one_study_at_a_time(study_file, trials, tmp_path):
    with journal_for(tmp_path / "out"), pytest.raises(cosim.InputError, match="another study"):
        cosim.study(study_file(GRID), out=tmp_path / "out")
    assert not trials


def test_the_first_journal_format_is_read():
    journal = Journal()
    journal.load(FIXTURES / "journal-1.jsonl")
    assert journal.recall("a").metrics == {"lean_peak": 0.05}
    assert journal.recall("b") is None
