"""Real processes, and a real cluster."""

import subprocess
import sys
import time

import pytest
from urdfs import collision, joint, link, robot

import cosim
from cosim.workflows.study import cluster as cluster_module
from cosim.workflows.study.cluster import Cluster
from cosim.workflows.study.preflight import preflight
from cosim.workflows.study.reader import read_plan

LOGGING = """import os, pathlib, time
class C:
    def __init__(self, case: int = 0):
        self.case = case
    def reset(self):
        here = pathlib.Path(__file__).parent
        if self.case == 2 and (here / "hold").exists():
            (here / "held").touch()
            time.sleep(60)
        if self.case == 3:
            os._exit(7)
        with (here / "log").open("a") as log:
            print(self.case, os.environ["OPENBLAS_NUM_THREADS"], file=log)
    def command(self, t, y):
        return [0.01 * self.case, 0]
"""


@pytest.mark.slow
def test_a_killed_study_resumes_and_a_dead_worker_is_a_row(study_file, no_plots, tmp_path):
    text = '[variables.case]\nkeys = "controller.case"\nvalues = [0, 1, 2, 3]'
    file, out = study_file(text, '[controller]\nuse = "c.py:C"\n', c=LOGGING), tmp_path / "out"
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "cosim", "study", file, "--out", out, "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as first:
        while not (tmp_path / "held").exists():
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
        first.communicate(timeout=30)  # The worker holds this pipe until it too has ended.
    assert not out.exists()
    (tmp_path / "hold").unlink()
    with (tmp_path / "out.unfinished" / "journal.jsonl").open("a") as journal:
        journal.write('{"format": 1, "ke')
    result = cosim.study(file, out=out, jobs=1)
    assert (tmp_path / "log").read_text() == "0 1\n1 1\n2 1\n"
    assert [row.outcome for row in result.rows] == ["success"] * 3 + ["error"]
    assert "status 7" in result.rows[3].finding.detail
    assert (result.reused, result.passed) == (2, False)


TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
PUSHING = """import near
class C:
    def command(self, t, y):
        return [near.TORQUE]
"""
NEAR = "import pathlib\nTORQUE = float(pathlib.Path(__file__).with_name('torque.txt').read_text())"
REVISIONS = """format = 1
scenario = "arm.toml"
plant = "exact"
metrics = ["hinge_final"]
[variables.revision]
keys = "robot"
values = ["a.urdf", "b.urdf"]
"""
ARM = """format = 1
robot = "a.urdf"
duration = 0.05
[actuators.hinge]
[controller]
use = "c.py:C"
"""


@pytest.mark.slow
def test_a_cluster_gets_the_files_and_gives_the_same_rows(tmp_path, no_plots):
    distributed = pytest.importorskip("distributed")
    folder, out = tmp_path / "study", tmp_path / "out"
    (folder / "meshes").mkdir(parents=True)
    files = {"study.toml": REVISIONS, "arm.toml": ARM, "meshes/arm.obj": TETRAHEDRON}
    files |= {"c.py": PUSHING, "near.py": NEAR, "torque.txt": "0.5"}
    for name, mass in (("a.urdf", 1), ("b.urdf", 2)):
        arm = link("arm", mass, com="0 0 -0.3", more=collision('mesh filename="meshes/arm.obj"'))
        files[name] = robot('<link name="base"/>', arm, joint("hinge", "base", "arm"))
    for name, text in files.items():
        (folder / name).write_text(text)
    (tmp_path / "near.py").write_text("TORQUE = 0")
    (tmp_path / "c.py").write_text(PUSHING)
    # Another controller, with a neighbour of the same name, was used earlier.
    cosim.run(
        folder / "arm.toml", plant="exact", overrides={"controller.use": f"{tmp_path}/c.py:C"}
    )
    local = cosim.study(folder / "study.toml", out=out, jobs=2)
    assert local.rows[0]["hinge_final"] > 1.5 * local.rows[1]["hinge_final"] > 0

    study = preflight(read_plan(folder / "study.toml", {}))
    trials = [study.trial(point, "exact") for point in study.plan.points()]
    on_loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **on_loopback
    ) as cluster:
        pool = Cluster(cluster.scheduler_address, study, None)
        folder.rename(tmp_path / "gone")
        try:
            assert [pool.attempt(trial) for trial in trials] == [row.finding for row in local.rows]
        finally:
            pool.close()
        (tmp_path / "gone").rename(folder)
        (folder / "meshes/arm.obj").write_text(TETRAHEDRON.replace(".1", ".11"))
        remote = cosim.study(folder / "study.toml", out=out, scheduler=cluster.scheduler_address)
    assert (remote.rows, remote.reused) == (local.rows, 0)


@pytest.mark.slow
def test_a_cluster_without_workers_says_so(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster_module, "_CONNECT_TIMEOUT", 1)
    lean = {"keys": "initial.lean", "values": [0.1]}
    keys = {"scenario": "gyrobot/release", "plant": "exact", "variables": {"lean": lean}}
    on_loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, processes=False, **on_loopback) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(cosim.InputError, match=f"no workers.*dask worker {address}"):
            cosim.study(keys, scheduler=address)

        # Likewise if the last one leaves during the study.
        study = preflight(read_plan(keys, {}))
        cluster.scale(1)
        cluster.wait_for_workers(1)
        pool = Cluster(address, study, None)
        try:
            cluster.scale(0)
            while cluster.scheduler.workers:
                time.sleep(0.05)
            with pytest.raises(cosim.InputError, match="no workers"):
                pool.attempt(study.trial(study.plan.points()[0], "exact"))
        finally:
            pool.close()
