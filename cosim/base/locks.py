"""Locks on folders, between processes. A lock ends with its process, even if that is killed."""

import os
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def locked(folder: Path, wait: bool = True) -> Iterator[None]:
        """Hold the lock. Without `wait`, raise BlockingIOError if it is taken."""
        # Windows locks only bytes of files, and an open file in the folder would stop its being
        # renamed. So each folder has a byte, by its name, beyond the end of one empty file.
        name = os.fsencode(os.path.normcase(folder.resolve()))
        with Path(tempfile.gettempdir(), "cosim.lock").open("ab", buffering=0) as file:
            file.seek(zlib.crc32(name) >> 2)
            while True:
                try:
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:
                    if not wait:
                        raise BlockingIOError from None
                    time.sleep(0.02)
            try:
                yield
            finally:
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    @contextmanager
    def locked(folder: Path, wait: bool = True) -> Iterator[None]:
        """Hold the lock. Without `wait`, raise BlockingIOError if it is taken."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                raise
            except OSError:
                pass  # Some network file systems have no locks.
            yield
        finally:
            os.close(descriptor)
