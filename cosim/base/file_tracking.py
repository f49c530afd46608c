"""Which of a user's files this process reads, whoever opens them, and whether they have changed."""

import hashlib
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, TypeAlias

Stamp: TypeAlias = tuple[int, int] | None


def stamp(path: Path) -> Stamp:
    """A file's time [ns] and size. A folder has none, since results may be written into it."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return None if path.is_dir() else (status.st_mtime_ns, status.st_size)


def digest(path: Path) -> str:
    """Of a file's content; empty if it has none to read."""
    return _digest(path, stamp(path))


@lru_cache(maxsize=4096)
def _digest(path: Path, version: Stamp) -> str:
    with suppress(OSError):
        if version and path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return ""


class Reads:
    """Each file as it was when first opened. One that was missing counts: it may yet appear."""

    def __init__(self) -> None:
        self.opened: dict[Path, Stamp] = {}
        self.written: set[Path] = set()
        self.thread = threading.get_ident()  # what another one writes is an edit

    @property
    def files(self) -> dict[Path, Stamp]:
        """Without what was also written, such as a log or a cache: that is no input."""
        return {path: was for path, was in self.opened.copy().items() if path not in self.written}


_open: list[Reads] = []


@contextmanager
def noting_reads() -> Iterator[Reads]:
    """Note what Python opens, in any thread. A C library that opens a file itself is not seen."""
    _listen()
    _open.append(reads := Reads())
    try:
        yield reads
    finally:
        _open.remove(reads)


def noted() -> dict[Path, Stamp]:
    """What a forked process hands to `note` in its parent."""
    return _open[-1].files if _open else {}


def note(files: Mapping[Path, Stamp]) -> None:
    for reads in _open:
        for path, was in files.items():
            reads.opened.setdefault(path, was)


@cache
def _listen() -> None:
    """A hook cannot be removed, so there is one, added when it is first needed."""
    installed = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib")]
    installed += [
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    ]
    not_theirs = tuple(f"{each}{os.sep}" for each in (*installed, "/proc", "/sys", "/dev"))

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if not _open or event not in ("open", "os.rename"):
            return
        # An error here would be raised from the caller's `open`.
        with suppress(OSError, TypeError, ValueError):
            name = str(Path(os.fsdecode(arguments[event == "os.rename"])).absolute())
            if name.startswith(not_theirs):
                return
            if event == "os.rename" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
                for reads in _open:
                    if reads.thread == threading.get_ident():
                        reads.written.add(Path(name))
            elif not Path(name).is_dir():
                path = Path(source_from_cache(name) if name.endswith(".pyc") else name)
                note({path: stamp(path)})

    sys.addaudithook(hear)
