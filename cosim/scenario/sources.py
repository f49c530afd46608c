"""The files behind those that a scenario names, as far as their text tells."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cosim.base.file_tracking import digest

# A file's name, perhaps followed by ":Class".
NAMED = re.compile(r"(.+\.[A-Za-z]\w*)(:\w+)?")


def digests(files: Iterable[Path]) -> dict[str, str]:
    """Of these files and the Python beside them that they import, by path."""
    found = set(files)
    for file in [file for file in found if file.suffix == ".py"]:
        found |= {path for path in with_neighbours(file) if path.suffix == ".py"}
    return {str(path): digest(path) for path in sorted(found) if path.is_file()}


def with_neighbours(file: Path) -> set[Path]:
    """A Python file, and the files near it that it imports or names in quotes, at any depth."""
    found, waiting = {file}, [file]
    while waiting:
        for path in _mentioned(waiting.pop(), file.parent):
            with suppress(OSError, ValueError):
                if path not in found and path.is_file():
                    found.add(path)
                    waiting += [path] * (path.suffix == ".py")
    return found


def _mentioned(file: Path, root: Path) -> Iterator[Path]:
    """Where each import and each quoted name in a Python file would be, if it were a neighbour."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _modules(root, alias.name)
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[min(node.level, len(file.parents)) - 1] if node.level else root
            for alias in node.names:
                yield from _modules(start, f"{node.module or ''}.{alias.name}")
        elif isinstance(node, ast.Constant) and _is_relative_name(node.value):
            yield from (folder / str(node.value) for folder in (file.parent, Path.cwd()))


def _is_relative_name(value: object) -> bool:
    return isinstance(value, str) and bool(NAMED.fullmatch(value)) and not Path(value).is_absolute()


def _modules(folder: Path, dotted: str) -> Iterator[Path]:
    for part in filter(None, dotted.split(".")):
        yield folder / f"{part}.py"
        folder = folder / part
        yield folder / "__init__.py"
