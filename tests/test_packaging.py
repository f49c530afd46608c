"""The wheel holds the whole tree, and works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
INSTALLED_AS = {
    "cosim": "cosim",
    "models": "cosim/models",
    "controllers": "cosim/controllers",
    "assets": "cosim/assets",
}
LITTER = shutil.ignore_patterns("__pycache__", ".*")


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A copy to build in: a stale build/ in the checkout would leak into the wheel."""
    tree = tmp_path_factory.mktemp("tree")
    for folder in (*INSTALLED_AS, "tests"):
        shutil.copytree(ROOT / folder, tree / folder, ignore=LITTER)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tree)
    return tree


@pytest.fixture(scope="module")
def wheel(tree):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=tree)
    (wheel,) = (tree / "dist").glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    """A new environment that holds the wheel and borrows this one's dependencies."""
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", prefix / "bin/python")
    run(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel, cwd=prefix)
    # A path line does not run that folder's own .pth files, so the editable install stays
    # off and cannot supply what the wheel lacks.
    (site_packages,) = prefix.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return prefix


@pytest.fixture
def users_folder(tmp_path):
    for name in ("models", "controllers", "assets"):
        (tmp_path / f"{name}.py").write_text(f'raise SystemExit("imported the user\'s {name}")')
    return tmp_path


def test_the_wheel_holds_the_tree_and_nothing_else(tree, wheel):
    expected = {
        f"{package}/{path.relative_to(tree / folder).as_posix()}"
        for folder, package in INSTALLED_AS.items()
        for path in (tree / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert names - metadata == expected, "see packages and package-data in pyproject.toml"
    assert any(name.endswith("/LICENSE") for name in metadata)


def test_every_entry_point_loads_from_the_installed_copy(prefix, users_folder):
    script = """
import sys
from importlib.metadata import distribution
for entry in distribution("pybullet-cosim").entry_points:
    entry.load()
for name, module in list(sys.modules.items()):
    if name.split(".")[0] == "cosim":
        print(module.__file__)
"""
    printed = run(prefix / "bin/python", "-c", script, cwd=users_folder)
    files = [Path(line) for line in printed.splitlines()]
    assert files
    assert [file for file in files if not file.is_relative_to(prefix)] == []


# With -m the user's folder comes first on the import path.
@pytest.mark.parametrize("launcher", ["cosim", "python -m cosim"])
@pytest.mark.slow
def test_a_comparison_runs_beside_a_users_own_modules(prefix, users_folder, launcher):
    program, *arguments = launcher.split()
    arguments += ["compare", "gyrobot/release", "--out", "out", "--json"]
    summary = json.loads(run(prefix / "bin" / program, *arguments, cwd=users_folder))
    assert summary["passed"]
    assert summary["gaps"]["exact"]["lean"]["max"] > 0
    assert (users_folder / "out/report.html").is_file()


def test_the_lock_holds_versions_and_no_addresses():
    for line in (ROOT / "requirements.lock").read_text().splitlines():
        assert "==" in line.split(";")[0]
        assert "://" not in line
