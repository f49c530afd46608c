"""tasks.py, with a stand-in for every program that it would start."""

import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]


class Checkout:
    """A copy of the files that the installer reads, and what pip was asked there."""

    def __init__(self, folder):
        for name in ("tasks.py", "requirements.lock", "pyproject.toml"):
            shutil.copy(ROOT / name, folder)
        self.folder, self.tasks = folder, runpy.run_path(str(folder / "tasks.py"))
        self.has_wheel, self.calls, self.pins = True, [], ""

    def install(self, task):
        self.calls, self.environment = [], self.tasks["Environment"]()
        self.environment.install(task)
        return self.calls

    def run(self, command, **_):
        words = [str(word) for word in command]
        if "venv" in words:
            self.environment.python.parent.mkdir(parents=True)
            self.environment.python.touch()
        elif "install" in words:
            self.calls.append(words)
            for lock in (word for word in words if word.endswith("requirements.txt")):
                self.pins = Path(lock).read_text()
        missing = "venv" not in words and not Path(words[0]).exists()
        fails = missing or ("--only-binary" in words and not self.has_wheel)
        return subprocess.CompletedProcess(command, int(fails), "", "")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    checkout = Checkout(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", checkout.run)
        patch.setattr(sys, "prefix", str(tmp_path))
        yield checkout


def test_the_first_command_installs_no_tools_and_nothing_is_installed_twice(checkout):
    calls = checkout.install("run")
    assert all("--constraint" in call and "--requirement" not in call for call in calls)
    assert "--editable" in calls[-1]
    assert checkout.install("run") == []
    assert "--requirement" in checkout.install("test")[-1]
    assert checkout.install("test") == []
    with (checkout.folder / "pyproject.toml").open("a") as file:
        file.write("\n")
    assert "--editable" in checkout.install("test")[-1]


def test_a_missing_compiler_is_reported_before_anything_else_is_fetched(checkout, monkeypatch):
    checkout.has_wheel = False
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("PROGRAMFILES(X86)", str(checkout.folder))
    with pytest.raises(SystemExit, match="conda env create"):
        checkout.install("run")
    assert [call[-1] for call in checkout.calls] == ["pybullet"]


def test_pip_is_not_asked_to_replace_condas_pybullet(checkout):
    (checkout.folder / "conda-meta").mkdir()
    (checkout.folder / "conda-meta/pybullet-3.25-py312_5.json").touch()
    calls = checkout.install("test")
    assert {call[0] for call in calls} == {sys.executable}
    assert "casadi==" in checkout.pins
    assert "pybullet" not in checkout.pins
    assert not any("pybullet" in call for call in calls)


def test_the_project_accepts_the_build_that_the_environment_file_names():
    environment = yaml.safe_load((ROOT / "environment.yml").read_bytes())
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert "pybullet=3.25" in environment["dependencies"]
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    (engine,) = (need for need in map(Requirement, needs) if need.name == "pybullet")
    assert "3.2.5" in engine.specifier
