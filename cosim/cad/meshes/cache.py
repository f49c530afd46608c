"""A disk cache for slow mesh computations, keyed by a hash of their inputs."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

# Part of every key. Raise it when any cached work would give another result.
_FORMAT = 2


def cache_folder() -> Path:
    if chosen := os.environ.get("COSIM_CACHE"):
        return Path(chosen).expanduser()
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "cosim"


def cached(kind: str, inputs: Iterable[bytes | NDArray[Any]], work: Callable[[], Arrays]) -> Arrays:
    """The result of `work`, from the cache if it is there. A faulty cache only costs time."""
    digest = hashlib.sha256()
    for item in inputs:
        view = memoryview(item) if isinstance(item, bytes) else np.ascontiguousarray(item).data
        digest.update(f"{view.format}{view.shape}".encode())
        digest.update(view)
    name = f"{kind}-{_FORMAT}-{digest.hexdigest()[:40]}.npz"
    # The archive's checksums show damage, but zipfile and NumPy report it in many ways.
    with suppress(Exception), (cache_folder() / name).open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
        if arrays.pop("_count") == len(arrays):
            return arrays
    arrays = work()
    with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder
        _store(cache_folder() / name, arrays)
    return arrays


def _store(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    entries: dict[str, Any] = {"_count": len(arrays), **arrays}
    with tempfile.TemporaryDirectory(prefix="partial-", dir=path.parent) as staging:
        partial = Path(staging, path.name)
        np.savez(partial, **entries)
        partial.replace(path)
