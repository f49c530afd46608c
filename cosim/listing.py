"""What is installed, read without importing any of it."""

import tomllib
from typing import NamedTuple

from cosim.registry import registered, scenario_files


class Catalogue(NamedTuple):
    """`scenarios` maps each name to the first sentence of its description."""

    robots: tuple[str, ...]
    scenarios: dict[str, str]
    controllers: tuple[str, ...]
    paths: tuple[str, ...]


def catalogue() -> Catalogue:
    """List the robots, scenarios, controllers and path shapes that can be used by name."""
    scenarios = {}
    for name, path in scenario_files().items():
        description = tomllib.loads(path.read_text(encoding="utf-8")).get("description", "")
        scenarios[name] = " ".join(description.split()).split(". ")[0].removesuffix(".")
    return Catalogue(
        robots=tuple(sorted(registered("robots"))),
        scenarios=scenarios,
        controllers=tuple(sorted(registered("controllers"))),
        paths=tuple(sorted(registered("paths"))),
    )
