"""What is installed, read without importing any of it."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from cosim.base.registry import registered, scenario_files, study_files
from cosim.base.text import read_text

_MOST_BYTES = 1_000_000


class Catalogue(NamedTuple):
    """Everything that can be used by name, whether built in or from an installed package."""

    robots: tuple[str, ...]  # the names that `robot` takes
    scenarios: dict[str, str]  # each scenario's first sentence, by its name
    controllers: tuple[str, ...]  # the names that `controller.use` takes
    paths: tuple[str, ...]  # the names that `path.shape` takes
    studies: dict[str, str]  # each study's first sentence, by its name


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
