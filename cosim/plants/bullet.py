"""PyBullet itself, with what it prints from C kept off the terminal."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

# Threads that overlapped would restore each other's null device, for good.
_REDIRECTING = threading.RLock()


@contextmanager
def quiet() -> Iterator[None]:
    """Discard whatever is written to file descriptors 1 and 2."""
    with _REDIRECTING:
        _flush()
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        null = os.open(os.devnull, os.O_WRONLY)
        try:
            for descriptor in saved:
                os.dup2(null, descriptor)
            yield
        finally:
            _flush()
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)
            os.close(null)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    # C buffers its own output. Windows has no process-wide C library to ask.
    with suppress(OSError, TypeError):
        _c_library().fflush(None)


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


with quiet():
    import pybullet as bullet

__all__ = ["bullet", "quiet"]
