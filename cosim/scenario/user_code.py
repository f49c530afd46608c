"""Running a user's Python file, afresh each time and with its neighbours importable."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

# The modules that the last user's file imported from beside itself.
_neighbours: set[str] = set()


def run_file(source: bytes, path: Path) -> ModuleType:
    """Under a module name of its own. It raises whatever the file raises."""
    name = f"cosim_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    with _neighbours_of(path):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def _neighbours_of(path: Path) -> Iterator[None]:
    """Import from the file's folder first, and afresh: another folder may use the same names."""
    for name in _neighbours:
        sys.modules.pop(name, None)
    _neighbours.clear()
    folder, before, writes = str(path.parent), set(sys.modules), sys.dont_write_bytecode
    if folder not in sys.path:
        sys.path.append(folder)  # for imports inside methods
    sys.path.insert(0, folder)
    importlib.invalidate_caches()
    # Cached bytecode would hide an edit of the same length made within a second.
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes
        sys.path.remove(folder)
        for name in set(sys.modules) - before:
            own = path.parent / name.partition(".")[0]
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if own.name != "cosim" and (file == own.with_suffix(".py") or own in file.parents):
                _neighbours.add(name)
