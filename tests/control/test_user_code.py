"""Each run gets fresh user code, and no result outlives an edit to a file that it read."""

import numpy as np
import pytest

import cosim
from cosim.base.file_tracking import noting_reads
from cosim.simulation import parallel
from cosim.workflows import watch

WHEEL = """<robot name="r"><link name="b"/>
<link name="a"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="j" type="continuous"><parent link="b"/><child link="a"/><axis xyz="0 0 1"/></joint>
</robot>"""
SCENARIO = (
    "format = 1\nrobot = 'r.urdf'\nduration = 0.5\n[actuators.j]\n[controller]\nuse = 'c.py:C'\n"
)
STUDY = (
    "format = 1\nscenario = 's.toml'\nmetrics = ['j_final']\n[variables.a]\nkeys = 'initial.j'\n"
)
# Neither name can be found by reading the source.
OPENS = """from pathlib import Path
class C:
    def command(self, t, y):
        with open(Path(__file__).with_name("log"), "a") as log:
            log.write("x")
        return [float(Path(__file__).with_name("gain" + "s").read_text())]
"""
IMPORTS = """import importlib
class C:
    def command(self, t, y):
        return [importlib.import_module("gain" + "s").G]
"""
EDITS = [(OPENS, "gains", "{}"), (IMPORTS, "gains.py", "G = {}")]


def project(folder, law, files=()):
    for name, text in {"r.urdf": WHEEL, "s.toml": SCENARIO, "c.py": law, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "s.toml"


def final(result):
    return result.runs["engine"]["j"][-1]


@pytest.mark.parametrize("module", ["gl", "pkg.gl"])
def test_a_lazy_import_comes_from_the_controllers_own_folder(tmp_path, module):
    law = f"class C:\n  def __init__(self):\n    from {module} import G\n    self.g = G\n"
    law += "  def command(self, t, y): return [self.g]"
    file = module.replace(".", "/") + ".py"
    found = [
        final(cosim.run(project(tmp_path / name, law, {file: f"G = {gain}"})))
        for name, gain in (("a", 1), ("b", 4), ("b", 2))
    ]
    assert found == pytest.approx([0.125, 0.5, 0.25], rel=0.01)
    with pytest.raises(cosim.InputError, match="ModuleNotFoundError"):
        cosim.run(project(tmp_path / "c", law))


def test_no_state_passes_from_run_to_run_whatever_the_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 0)
    law = """import sys, pathlib, numpy as np
sys.path.append(str(pathlib.Path(__file__).parent / "lib"))
import far
rng = np.random.default_rng(0)
class C:
    calls = []
    def command(self, t, y):
        import near
        self.calls.append(t)
        return [rng.normal() + 1e-3 * (len(self.calls) + next(near.n) + next(far.n))]
"""
    counter = "import itertools\nn = itertools.count()"
    path = project(tmp_path, law, {"near.py": counter, "lib/far.py": counter})
    runs = [run for jobs in (1, 2) for run in cosim.compare(path, jobs=jobs).runs.values()]
    assert all(np.array_equal(run["j_torque"], runs[0]["j_torque"]) for run in runs)
    assert runs[0].stop.reason == "finished"


@pytest.mark.parametrize(("law", "name", "text"), EDITS, ids=["opened", "imported"])
def test_watching_follows_any_file_that_a_run_read(tmp_path, monkeypatch, law, name, text):
    monkeypatch.setattr(watch, "_QUIET", 0.0)
    series = cosim.watch(project(tmp_path, law, {name: text.format(1)}), models=["exact"])
    assert final(next(series)) == pytest.approx(0.125, rel=0.01)

    class Idle(Exception):
        pass

    def idle(_):
        raise Idle

    monkeypatch.setattr(watch.time, "sleep", idle)
    (tmp_path / name).write_text(text.format(2))
    assert final(next(series)) == pytest.approx(0.25, rel=0.01)
    with pytest.raises(Idle):
        next(series)


def test_what_another_process_reads_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(parallel, "can_fork", lambda: True)
    law = """import multiprocessing, pathlib
class C:
    def command(self, t, y):
        if multiprocessing.parent_process():
            pathlib.Path(__file__).with_name("gains").read_text()
        return [0]
"""
    path = project(tmp_path, law, {"gains": ""})
    with noting_reads() as reads:
        cosim.compare(path, jobs=2)
    assert tmp_path / "gains" in reads.files


@pytest.mark.slow
def test_a_study_repeats_only_after_an_edit_to_a_file_that_it_read(tmp_path):
    project(tmp_path, OPENS, {"gains": "1", "study.toml": STUDY + "values = [0.1]"})

    def conduct():
        result = cosim.study(tmp_path / "study.toml", out=tmp_path / "out")
        return result.reused, round(result.rows[0].values["j_final"], 3)

    assert [conduct(), conduct()] == [(0, 0.225), (1, 0.225)]
    (tmp_path / "gains").write_text("2")
    assert conduct() == (0, 0.35)
