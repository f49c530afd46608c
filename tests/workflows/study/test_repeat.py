"""Each row's command is given to a shell, and must give that row's metrics and outcome."""

import csv
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosim
from cosim.base.document import parse_override
from cosim.cli import main
from cosim.workflows.study.repeat import _typed

TIP = '[variables.tip]\nkeys = "initial.lean"\n'
NASTY = 'it\'s $(touch hit) `touch hit` "a" </script> !\\\n2'
BALL = """<robot name="b"><link name="ball"><inertial><mass value="1"/>
<inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><sphere radius="0.1"/></geometry></collision></link></robot>"""


@pytest.fixture
def repeats(trials, no_plots, tmp_path, monkeypatch, capsys):
    """Run a study, then the commands of some rows from another folder."""

    def check(study, numbers, out="out"):
        result = cosim.study(study, out=tmp_path / out)
        (elsewhere := tmp_path / "elsewhere").mkdir(exist_ok=True)
        monkeypatch.chdir(elsewhere)
        for row in (result.rows[number] for number in numbers):
            script = f"cosim() {{ printf '%s\\0' \"$@\"; }}; {row.command}"
            words = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
            capsys.readouterr()
            assert main([*words, "--json"]) == (0 if row.succeeded else 1), capsys.readouterr()
            metrics = json.loads(capsys.readouterr().out)["runs"][row.plant]["metrics"]
            assert row.finding.metrics
            assert {name: metrics[name] for name in row.finding.metrics} == row.finding.metrics
        assert [path.name for path in elsewhere.iterdir()] == ["results"]
        return result

    return check


def test_a_grid_with_text_and_a_metric_that_is_measured_only_on_request(study_file, repeats):
    text = f'metrics = ["lean_peak", "speed_rms"]\n{TIP}values = ["1 deg", "3 deg"]\n'
    text += f'[variables.words]\nkeys = "description"\nvalues = [{json.dumps(NASTY)}]\n'
    file = study_file(text + '[success]\nlean_peak = "2 deg"', "[expect.published]\nx_max = -1\n")
    result = repeats(file, [0, 1])
    assert [row.outcome for row in result.rows] == ["success", "failure"]
    assert cosim.Scenario.read("results/out-run-2/scenario.toml").description == NASTY
    with (result.folder / "runs.csv").open(newline="") as table:
        assert [r["repeat with"] for r in csv.DictReader(table)] == [r.command for r in result.rows]


@pytest.mark.slow
def test_draws_with_seeds(repeats):
    study = {
        "scenario": "qball2/noisy",
        "samples": 2,
        "set": {"duration": 0.2},
        "metrics": ["z_final"],
        "variables": {"draw": {"uniform": [0, 1e9]}},
        "computed": {"seed": "round(draw)"},
        "success": {"z_max": 100},
    }
    one, other = repeats(study, [0, 1]).rows
    assert one["z_final"] != other["z_final"]


@pytest.mark.slow
def test_a_search_on_a_model_is_judged_as_the_engine_is(study_file, repeats):
    text = f'{TIP}between = [0, 0.1]\n[optimise]\nmaximise = "tip"\nsearch_on = "exact"\nruns = 10'
    result = repeats(study_file(text, "[expect.engine]\nlean_max = 0.05\n", "engine"), [0, 1, -1])
    assert result.answers[0].best.command == result.rows[-1].command


@pytest.mark.slow
def test_a_team_given_from_python(repeats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my ball.urdf").write_text(BALL)
    robots = {"a": {"expect": {"exact": {"x_max": -1}}}, "b": {"initial": {"x": 0.6}}}
    team = {"robot": "my ball.urdf", "world": "free", "gravity": 0, "duration": 0.1}
    study = {
        "scenario": team | {"robots": robots},
        "plant": "exact",
        "metrics": ["a.x_max"],
        "variables": {"speed": {"keys": "robots.a.initial.vx", "values": [0.5, 1.2]}},
        "success": {"least_distance": {"min": 0.1}, "vx_max": 1.1},
    }
    assert [row.outcome for row in repeats(study, [0, 1]).rows] == ["success", "failure"]


@pytest.mark.slow
def test_a_boundary_search_that_the_release_stored(repeats):
    fixtures = Path(__file__).parent / "fixtures"
    rows = repeats(fixtures / "study-1.toml", [0, 3]).rows
    with (fixtures / "runs-1.csv").open(newline="") as table:
        stored = [float(row["lean_peak [rad]"]) for row in csv.DictReader(table)]
    assert [row["lean_peak"] for row in rows] == pytest.approx(stored, rel=1e-9)


def test_a_run_with_a_python_object_has_no_command(study_file, trials):
    class Idle:
        def command(self, t, y):
            return [0, 0]

    file = study_file(TIP + "values = [0]")
    assert cosim.study(file, overrides={"controller": Idle}).rows[0].command == ""


leaves = st.text() | st.integers() | st.floats(allow_nan=False) | st.booleans()


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5))
def test_any_value_reads_back_from_one_line(value):
    assert parse_override(f"key={_typed(value)}") == ("key", value)
    assert "\n" not in _typed(value)
