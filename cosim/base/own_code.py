"""Tells whether the cosim that runs is the cosim in its files, and which that is.

Work that one process keeps for another must not come from code that was patched in a notebook or a
test, or edited after it was imported. So each module is noted as it is when its import ends.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_Stamp = tuple[int, int, int]
_PACKAGE = Path(__file__).parents[1]
_BESIDE = ("assets", "controllers", "models")  # in a checkout


class _Imported(NamedTuple):
    path: str
    stamp: _Stamp | None  # of the file; None for a module that was not loaded from source
    namespaces: list[tuple[Mapping[str, Any], dict[str, Any]]]  # each with its copy
    classes: list[tuple[type, set[str]]]  # each with its members' names


_imported: list[_Imported] = []


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())


def pristine_files() -> Mapping[str, _Stamp] | None:
    """The size and times of each of cosim's files; None if the running code is not theirs."""
    files = _files()
    for path, stamp, namespaces, classes in tuple(_imported):
        if stamp is None or files.get(path) != stamp:
            return None
        try:
            if not all(was.items() <= now.items() for now, was in namespaces):
                return None
        except Exception:  # Only a replaced value is asked whether it is equal, as an array may be.
            return None
        for kind, names in classes:
            # An added member may hide an inherited one. Libraries add special ones as notes.
            added = len(vars(kind)) > len(names) and vars(kind).keys() - names
            if added and not all(name.startswith("__") for name in added):
                return None
    return files


class _Finder:
    """Asks the other finders, and has the module that they find noted as it loads."""

    def __init__(self) -> None:
        self._sought: set[str] = set()  # Another finder may in turn ask all the others.

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("cosim.") or name in self._sought:
            return None
        self._sought.add(name)
        try:
            finders = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._sought.discard(name)
        if spec and type(spec.loader) is SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        elif spec and spec.loader:
            _imported.append(_Imported(name, None, [], []))
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        stamp = _stamp(os.stat(self.path))  # noqa: PTH116 (every module's import waits for this)
        super().exec_module(module)
        members = vars(module)
        classes = [
            value
            for value in members.values()
            if isinstance(value, type) and value.__module__ == module.__name__
        ]
        spaces: list[Mapping[str, Any]] = [members, *map(vars, classes)]
        copies = [(space, dict(_lasting(space))) for space in spaces]
        tables = [value for name, value in members.items() if name.isupper()]
        copies += [(table, dict(table)) for table in tables if type(table) is dict]
        names = [(kind, set(vars(kind))) for kind in classes]
        _imported.append(_Imported(self.path, stamp, copies, names))


def _lasting(space: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Without private variables, nor the notes that Python keeps under special names."""
    for name, value in space.items():
        if not name.startswith("_") or name.isupper() or callable(value):
            yield name, value


@cache
def _files() -> dict[str, _Stamp]:
    folders = [_PACKAGE]
    folders += [_PACKAGE.with_name(name) for name in _BESIDE if not (_PACKAGE / name).is_dir()]
    try:
        return dict(sorted(each for folder in folders for each in _files_in(str(folder))))
    except OSError:
        return {}


def _files_in(folder: str) -> Iterator[tuple[str, _Stamp]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "__pycache__")):
                continue
            if entry.is_dir():
                yield from _files_in(entry.path)
            else:
                yield entry.path, _stamp(entry.stat())


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
