"""What one command derives serves the next, and changes none of its numbers."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cosim
from cosim.base.own_code import pristine_files
from cosim.plants.analytic import plant
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.scenario.toml.reader import load_scenario
from cosim.symbolic import reuse, storage

ROOT = Path(__file__).parents[2]
CIRCLE = ["gyrobot/circle", {}]
BALANCE = [str(ROOT / "examples/furuta/balance.toml"), {}]
slow = pytest.mark.slow


def started(cache, *cases, first="", **environment):
    script = Path(__file__).with_name("counted_comparison.py")
    return subprocess.Popen(
        [sys.executable, script, json.dumps(cases), first],
        env={**os.environ, "COSIM_CACHE": str(cache), **environment},
        stdout=subprocess.PIPE,
    )


def finished(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(output)


def compared(*arguments, **options):
    return finished(started(*arguments, **options))


@slow
def test_a_second_command_derives_and_compiles_nothing(tmp_path):
    # Two at once fill the cache, with other numbers in one of them.
    heavier = [CIRCLE[0], {"parameters.wheel_mass": 2.3}]
    both = started(tmp_path, CIRCLE, BALANCE), started(tmp_path, heavier)
    first, _ = map(finished, both)
    assert len(first["functions"]) > 10
    assert first["objects"]
    second = compared(tmp_path, CIRCLE, BALANCE, PYTHONHASHSEED="7")
    assert second == {"hashes": first["hashes"], "functions": [], "objects": 0}


@slow
def test_an_edited_source_file_is_derived_again(tmp_path):
    for folder in ("cosim", "models", "controllers", "assets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    case = ["gyrobot/release", {}]
    before = compared(tmp_path / "cache", case, PYTHONPATH=str(tmp_path))
    source = tmp_path / "models/gyrobot/published.py"
    source.write_bytes(source.read_bytes().replace(b"* GRAVITY", b"* 2 * GRAVITY"))
    after = compared(tmp_path / "cache", case, PYTHONPATH=str(tmp_path))
    assert after["hashes"] != before["hashes"]
    assert len(after["functions"]) == len(before["functions"])


def key():
    return storage.key_of(starting_point, ("structure",))


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (plant, "RELATIVE", 0.5),
        (plant, "leap", lambda model: 0),
        (plant.ModelPlant, "__init__", lambda self: None),
        (MechanismRobot, "published", lambda self: None),  # which it inherits
    ],
)
def test_patched_code_neither_reads_nor_writes(monkeypatch, owner, name, value):
    before = key()
    assert before
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, value)
        assert key() is None
        storage.store(before, [], "poison", 8)
    assert key() == before
    assert storage.fetch(before) == []


def test_a_file_that_was_edited_after_its_import_turns_it_off(monkeypatch):
    monkeypatch.setitem(pristine_files(), plant.__file__, (0, 0, 0))
    assert key() is None


@pytest.mark.parametrize("other", ["python", "library", "cpu"])
def test_another_installation_has_other_keys(monkeypatch, other):
    before = storage._maker()
    if other == "python":
        monkeypatch.setattr(sys, "version", "3.99")
    elif other == "library":
        monkeypatch.setattr(sys.modules["casadi"].__spec__, "origin", "elsewhere")
    else:
        monkeypatch.setattr(storage.working_llvm(), "get_host_cpu_name", lambda: "another")
    assert storage._maker.__wrapped__() != before


def test_a_users_function_is_not_kept():
    assert storage.key_of(key, ("structure",)) is None


def test_a_placement_that_calls_a_users_code_is_solved_each_time():
    offset = [0.1]

    class Shifted(MechanismRobot):
        def configure(self, y):
            return super().configure({**dict(y), "swing": y["swing"] + offset[0]})

    robot = Shifted(load_scenario(BALANCE[0], {}, for_engine=False).robot.mechanism)
    solve = reuse.per_value(lambda robot: robot.configure(dict.fromkeys(robot.settable, 0.0)))
    assert solve(robot).joints["swing"] == 0.1
    offset[0] = 0.2
    assert solve(robot).joints["swing"] == 0.2


def test_a_search_is_shared_only_by_equal_numbers():
    calls = []
    solve = reuse.per_value(lambda given: calls.append(None) or [given["x"] ** 2])
    solve({"x": 0.3}).clear()
    assert [solve({"x": x}) for x in (0.3, 0.4, 0.3)] == [[0.3**2], [0.4**2], [0.3**2]]
    assert len(calls) == 2


def test_stored_derivations_give_the_same_run_and_damaged_ones_are_replaced(tmp_path, monkeypatch):
    def run():
        reuse.forget()
        found = cosim.run(BALANCE[0], plant="exact", overrides={"duration": 0.02}).runs["exact"]
        inodes = {path: path.stat().st_ino for path in tmp_path.glob("*/derivation-*")}
        return [found[signal.name].tolist() for signal in found.signals], inodes

    monkeypatch.setenv("COSIM_CACHE", str(tmp_path))
    fresh, entries = run()
    assert entries
    assert run() == (fresh, entries)
    sizes = {path: path.stat().st_size for path in entries}
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    assert run()[0] == fresh
    assert all(path.stat().st_size > 0.9 * size for path, size in sizes.items())
