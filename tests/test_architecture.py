"""A rule of the architecture that import-linter, which `make lint` runs, cannot state."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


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
