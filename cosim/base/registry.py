"""Robots, scenarios, controllers and paths by name. Any package adds its own by entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

Kind = Literal["robots", "scenarios", "controllers", "paths", "estimators"]


@cache
def _installed() -> dict[str, dict[str, EntryPoint]]:
    found = entry_points()
    return {
        group.removeprefix("cosim."): {entry.name: entry for entry in found.select(group=group)}
        for group in found.groups
        if group.startswith("cosim.")
    }


def registered(kind: Kind) -> dict[str, EntryPoint]:
    return _installed().get(kind, {})


def scenario_files() -> dict[str, Path]:
    """Each TOML file of a package registered under "cosim.scenarios", as `<entry>/<stem>`."""
    return _packaged("*.toml")


def study_files() -> dict[str, Path]:
    """The same for the TOML files in each such package's `studies` folder."""
    return _packaged("studies/*.toml")


def _packaged(pattern: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for prefix, entry in sorted(registered("scenarios").items()):
        spec = find_spec(entry.module)
        for folder in (spec and spec.submodule_search_locations) or ():
            found |= {f"{prefix}/{p.stem}": p for p in sorted(Path(folder).glob(pattern))}
    return found
