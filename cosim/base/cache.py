"""What cosim keeps on disk between commands. A fault in it only costs time.

It holds machine code and pickles, so each user has a private folder and reads nothing that another
could have written. An entry appears by one rename, so processes share the folder without locks.
"""

import hashlib
import math
import os
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from cosim.base.errors import InputError

_USUAL_MB = 1000
_BLOCK = 4096  # bytes; the least that a file takes
_SLACK = 8  # a process checks the size after writing one part in this many of the limit
_SUFFIX = ".entry"
_FAULTS = (OSError, RuntimeError)  # RuntimeError: the user has no home folder
_room: dict[Path, float] = {}  # bytes that this process may write before it checks the size


def cache_folder() -> Path:
    if chosen := os.environ.get("COSIM_CACHE"):
        return Path(chosen).expanduser()
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "cosim"


def size_limit() -> float:
    """In bytes. At 0 nothing is read or written."""
    typed = os.environ.get("COSIM_CACHE_MB") or _USUAL_MB
    with suppress(ValueError):
        if 0 <= float(typed) < math.inf:
            return float(typed) * 1e6
    raise InputError(
        f"the environment variable COSIM_CACHE_MB is {typed!r}. Give the cache's size as a number "
        "of megabytes, or 0 to turn it off."
    )


def read_entry(kind: str, key: bytes) -> bytes | None:
    """What was written under this key, if it is still there and whole."""
    if not size_limit():
        return None
    with suppress(*_FAULTS):
        path = _path(kind, key)
        with path.open("rb") as file:
            if not (_is_private(path.parent.stat()) and _is_private(os.fstat(file.fileno()))):
                return None
            checksum, content = file.read(32), file.read()
        if checksum == _checksum(path, content):
            with suppress(OSError):
                os.utime(path)  # What has been unused for longest is removed first.
            return content
    return None


def write_entry(kind: str, key: bytes, content: bytes) -> None:
    limit, size = size_limit(), len(content) + _BLOCK
    if size > limit / 2:
        return
    with suppress(*_FAULTS):
        path = _path(kind, key)
        folder = path.parent
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not _is_private(folder.stat()):
            return
        _room[folder] = _room.get(folder, 0) - size
        if _room[folder] < 0:
            _trim(folder, limit - limit / _SLACK - size)
            _room[folder] = limit / _SLACK
        descriptor, partial = tempfile.mkstemp(_SUFFIX, "partial-", folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines([_checksum(path, content), content])
            Path(partial).replace(path)
        finally:
            Path(partial).unlink(missing_ok=True)


def _path(kind: str, key: bytes) -> Path:
    if sys.platform != "win32":
        folder = cache_folder() / f"user-{os.geteuid()}"
    else:
        folder = cache_folder().resolve() / "user"
        # Python cannot read Windows' permissions. Those of a user's profile are private.
        if not folder.is_relative_to(Path.home().resolve()):
            raise PermissionError(folder)
    return folder / f"{kind}-{hashlib.sha256(key).hexdigest()[:40]}{_SUFFIX}"


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so an entry is void under any other."""
    digest = hashlib.sha256(path.name.encode())
    digest.update(content)
    return digest.digest()


def _trim(folder: Path, size: float) -> None:
    """Keep the latest entries that fit. What a killed process left unfinished ages out too."""
    entries = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size + _BLOCK, path))
    for _, taken, path in sorted(entries, reverse=True):
        size -= taken
        if size < 0:
            with suppress(OSError):
                path.unlink()
