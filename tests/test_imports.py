"""The architecture's rules on who may import whom."""

import ast
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("cosim", "models", "controllers", "assets")

# Folder, and what nothing in it may import.
FORBIDDEN = [
    ("cosim", "cosim.models"),
    ("cosim", "cosim.controllers"),
    ("cosim", "cosim.assets"),
    ("models", "cosim.controllers"),
    # Their agreement is evidence only while they share no code.
    ("cosim/engine", "cosim.dynamics"),
    ("cosim/dynamics", "cosim.engine"),
    # These read recordings, never a plant.
    ("cosim/view", "cosim.engine"),
    ("cosim/view", "cosim.dynamics"),
    ("cosim/report", "cosim.engine"),
    ("cosim/report", "cosim.dynamics"),
]


def imported_names(source, package):
    """Every dotted name that the source imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def imports_of(file):
    package = "cosim." + ".".join(file.parent.parts)
    package = package.replace("cosim.cosim", "cosim", 1)
    return list(imported_names((ROOT / file).read_text(encoding="utf-8"), package))


def importers(folder, module):
    """The files under `folder` that import `module` or anything in it."""
    files = [path.relative_to(ROOT) for path in sorted((ROOT / folder).rglob("*.py"))]
    assert files, f"{folder} holds no source"
    found = []
    for file in files:
        if any(f"{name}.".startswith(f"{module}.") for name in imports_of(file)):
            found.append(file.as_posix())
    return found


@pytest.mark.parametrize(
    "source",
    [
        "import cosim.engine",
        "from cosim import engine",
        "from .. import engine",
        "def late():\n    import cosim.engine as e",
    ],
)
def test_every_form_of_import_is_seen(source):
    assert list(imported_names(source, "cosim.view")) == ["cosim.engine"]


@pytest.mark.parametrize(("folder", "module"), FORBIDDEN)
def test_imports_run_one_way(folder, module):
    assert importers(folder, module) == []


def test_only_the_engine_imports_pybullet():
    found = [
        file
        for folder in FOLDERS
        for module in ("pybullet", "pybullet_utils", "pybullet_data")
        for file in importers(folder, module)
    ]
    assert found
    assert [file for file in found if not file.startswith("cosim/engine/")] == []


def test_the_library_names_no_built_in_robot():
    robots = [path.parent.name for path in (ROOT / "models").glob("*/__init__.py")]
    assert robots
    any_robot = re.compile("|".join(robots), re.IGNORECASE)
    naming = [
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "cosim").rglob("*")
        if path.suffix in {".py", ".html", ".js", ".css"}
        and any_robot.search(path.read_text(encoding="utf-8"))
    ]
    assert naming == []
