"""Keeps slow mesh computations between commands, under a hash of their inputs."""

import hashlib
import io
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.cache import read_entry, write_entry

Arrays = dict[str, NDArray[Any]]

# Part of every key. Raise it when any cached work would give another result.
_FORMAT = 3


def cached(kind: str, inputs: Iterable[bytes | NDArray[Any]], work: Callable[[], Arrays]) -> Arrays:
    """The result of `work`, from the cache if it is there."""
    digest = hashlib.sha256(str(_FORMAT).encode())
    for item in inputs:
        view = memoryview(item) if isinstance(item, bytes) else np.ascontiguousarray(item).data
        digest.update(f"{view.format}{view.shape}".encode())
        digest.update(view)
    if (content := read_entry(kind, digest.digest())) is not None:
        return dict(np.load(io.BytesIO(content), allow_pickle=False))
    arrays: dict[str, Any] = work()
    np.savez(archive := io.BytesIO(), **arrays)
    write_entry(kind, digest.digest(), archive.getvalue())
    return arrays
