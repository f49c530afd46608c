"""The files that a study's runs read."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cosim.base.errors import InputError
from cosim.base.registry import registered
from cosim.cad.reading import read_cad
from cosim.scenario.sources import NAMED, with_neighbours

_CAD = (".urdf", ".xml", ".xacro", ".toml", ".step", ".stp", ".zip")
_SURELY_FILES = (*_CAD, ".py", ".csv")


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a TOML value with each text in it changed."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def file_named(text: str, folders: Iterable[Path]) -> tuple[Path, str] | None:
    """The file that a value such as "arm.urdf" or "code.py:Class" names, and what follows it."""
    if match := NAMED.fullmatch(text.strip()):
        for folder in folders:
            with suppress(OSError, ValueError, RuntimeError):
                path = (folder / Path(match[1].replace("\\", "/")).expanduser()).resolve()
                if path.is_file():
                    return path, match[2] or ""
        if match[1].lower().endswith(_SURELY_FILES):
            raise InputError(f"{match[1]!r} is not found. Give its path from the study's folder.")
    return None


def folder_named(text: str, folders: Iterable[Path]) -> tuple[Path, str] | None:
    """The same for a CAD export that is a folder. A built-in robot's name comes first."""
    if text.strip() and text not in registered("robots"):
        for path in (folder / text.strip().replace("\\", "/") for folder in folders):
            with suppress(OSError, ValueError):
                if path.is_dir():
                    return path.resolve(), ""
    return None


def with_dependencies(named: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    for path in named:
        if path.is_dir():
            found |= {p for p in path.rglob("*") if p.is_file() and "__pycache__" not in p.parts}
        elif path.suffix.lower() == ".py":
            found |= with_neighbours(path)
        elif path.is_file():
            found.add(path)
        # An export's meshes may lie outside its folder.
        if path.is_dir() or path.suffix.lower() in _CAD:
            with suppress(InputError):
                found.update(read_cad(path).files)
    return found
