"""Tells whether the cosim that runs is the cosim in its files, and which that is.

Work that one process keeps for another must not come from code that was patched in a notebook or a
test, or edited after it was imported. So each module is noted as it is when its import ends.
"""

import operator
import os
import sys
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import starmap
from pathlib import Path
from types import ModuleType
from typing import Any

_Stamp = tuple[int, int, int]
_PACKAGE = Path(__file__).parents[1]
_BESIDE = ("assets", "controllers", "models")  # in a checkout

# Each loaded file and its stamp, which is None for a module that was not loaded from source.
_loaded: set[tuple[str, _Stamp | None]] = set()
# Of each module, class and table: its items as they were, and a live view of them.
_items: list[tuple[ItemsView[str, Any], ItemsView[str, Any]]] = []
_class_members: list[tuple[set[str], KeysView[str]]] = []


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())


def pristine_files() -> Mapping[str, _Stamp] | None:
    """The size and times of each of cosim's files; None if the running code is not theirs."""
    files = _files()
    if not _loaded <= files.items():
        return None
    try:
        if not all(starmap(operator.le, _items)):
            return None
    except Exception:  # Only a replaced value is asked whether it is equal, as an array may be.
        return None
    # An added member may hide an inherited one. Libraries add special ones as notes.
    added = (name for was, now in _class_members if len(now) > len(was) for name in now - was)
    return files if all(name.startswith("__") for name in added) else None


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
            _loaded.add((name, None))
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
        _items.extend((dict(_lasting(space)).items(), space.items()) for space in spaces)
        tables = [v for name, v in members.items() if name.isupper() and type(v) is dict]
        _items.extend((dict(table).items(), table.items()) for table in tables)
        _class_members.extend((set(vars(kind)), vars(kind).keys()) for kind in classes)
        _loaded.add((self.path, stamp))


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
