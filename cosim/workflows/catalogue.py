"""What is installed, read without importing any of it."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from cosim.base.registry import registered, scenario_files, study_files
from cosim.base.text import read_text

_MOST_BYTES = 1_000_000


class Catalogue(NamedTuple):
    """`scenarios` and `studies` map each name to the first sentence of its description."""

    robots: tuple[str, ...]
    scenarios: dict[str, str]
    controllers: tuple[str, ...]
    paths: tuple[str, ...]
    studies: dict[str, str]


def catalogue() -> Catalogue:
    """List the robots, scenarios, studies, controllers and path shapes that can be used by name."""
    return Catalogue(
        robots=tuple(sorted(registered("robots"))),
        scenarios={name: _first_sentence(path) for name, path in scenario_files().items()},
        controllers=tuple(sorted(registered("controllers"))),
        paths=tuple(sorted(registered("paths"))),
        studies={name: _first_sentence(path) for name, path in study_files().items()},
    )


def _first_sentence(path: Path) -> str:
    description: str = tomllib.loads(read_text(path, _MOST_BYTES)).get("description", "")
    return " ".join(description.split()).split(". ")[0].removesuffix(".")
