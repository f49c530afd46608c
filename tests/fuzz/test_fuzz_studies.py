"""Studies from the file to the result folder, with a formula in place of each run."""

import json
import shutil

from fuzz.fuzzing import fuzz
from fuzz.mutations import mutate_toml
from fuzz.seeds import URDF

import cosim
from cosim.workflows.study import procedure
from cosim.workflows.study.trial import Finding

SCENARIO = 'format = 1\nrobot = "r.urdf"\nduration = 0.01\n'
SHARED = """format = 1
description = "A study"
scenario = "s.toml"
plant = "exact"
seed = 1
files = ["r.urdf"]
metrics = ["turn_peak"]
set = { gravity = 9.8, initial.turn_rate = "7 rpm" }
computed.density = "900 + 10 * x"
columns.twice = { formula = "2 * turn_final + x", unit = "deg" }
success = { stop = "finished", turn_final = { min = -1.0, max = 0.5 } }
"""
KINDS = (
    """variables.x = { keys = "initial.turn", range = [0, "40 deg"], count = 3 }
    variables.cad = { keys = "robot", values = ["r.urdf"] }
    variables.n = { keys = "seed", values = [1, 2] }""",
    """samples = 4
    variables.x = { keys = "initial.turn", normal = [0.4, 0.1] }
    variables.m = { keys = "parameters.bob_mass", unit = "g", uniform = [50, 150] }""",
    """variables.x = { keys = "initial.turn", highest = [0.1, 0.9], scan = 3, probes = 1 }""",
    """variables.x = { keys = "initial.turn", lowest = [-3.0, 0.3], tolerance = "2 deg" }
    variables.m = { keys = ["parameters.bob_mass"], values = ["0.1 kg", 0.2] }""",
    """variables.x = { keys = "initial.turn", between = [0.1, 0.9] }
    optimise = { maximise = "twice", search_on = "engine", runs = 10 }""",
)


class Pretended:
    slots = 1

    def __init__(self, *_):
        self.left = 3000

    def attempt(self, trial):
        self.left -= 1
        assert self.left, "the study does not end"
        turn = str(trial.scenario.data.get("initial", {}).get("turn", "")).partition(" ")[0]
        value = float(turn) if turn[-1:].isdigit() and turn.count("-") < 2 else 0.0
        outcome = "success" if -1 <= value <= 0.5 else "failure"
        return Finding(outcome, "", "finished", dict.fromkeys(trial.metrics, value), 0.5)

    def close(self):
        pass


def test_whole_studies(tmp_path, monkeypatch):
    monkeypatch.setattr(procedure, "Workers", Pretended)
    monkeypatch.setattr("cosim.workflows.study.report.plots", lambda result: {})
    (tmp_path / "r.urdf").write_bytes(URDF)
    (tmp_path / "s.toml").write_text(SCENARIO)
    path, out = tmp_path / "case.toml", tmp_path / "out"

    def case(rng, notes):
        path.write_bytes(mutate_toml(rng, SHARED + rng.choice(KINDS), notes))
        shutil.rmtree(out, ignore_errors=True)
        result = cosim.study(path, out=out)
        assert result.rows
        assert json.loads((out / "summary.json").read_bytes())["counts"] == result.counts

    fuzz(case, 12, "case.toml")
