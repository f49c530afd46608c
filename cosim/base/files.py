"""Output that appears whole or not at all."""

import ctypes
import itertools
import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cosim.base.errors import InputError
from cosim.base.locks import locked

# Given an existing folder, returns the entries that an earlier output put there, or None if
# the folder is something else.
Owned = Callable[[Path], Collection[str] | None]

_STAGING = ".cosim-partial-"
_PAUSES = (0.02, 0.1, 0.4, 1.5)  # [s]


def check_folder(folder: Path, owned: Owned) -> None:
    """Refuse, before any work, a folder that could not or should not be replaced."""
    with _reported(folder):
        target = folder.resolve()
        if target.exists() and not target.is_dir():
            raise InputError(f"{folder} is a file. Choose a folder with --out.")
        if Path.cwd().is_relative_to(target):
            raise InputError(f"{folder} holds the working folder. Choose a new one with --out.")
        if target.exists() and any(target.iterdir()) and owned(target) is None:
            raise InputError(f"{folder} holds other files. Choose a new folder with --out.")
        parent = next(parent for parent in target.parents if parent.exists())
        if not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError(f"{parent} is not a writable folder. Choose another with --out.")


@contextmanager
def replacing_folder(folder: Path, owned: Owned) -> Iterator[Path]:
    """Yield an empty folder that becomes `folder` on success. Files a user added are kept."""
    check_folder(folder, owned)
    target = folder.resolve()
    with _reported(folder), _staging(target.parent) as staging:
        new = staging / "new"
        new.mkdir()
        yield new
        with locked(target.parent):
            # Another command may have taken the folder since.
            check_folder(folder, owned)
            if not target.exists():
                _patiently(new.rename, target)
                return
            earlier = owned(target) or ()
            for entry in target.iterdir():
                if entry.name not in earlier:
                    _keep(entry, new)
            _exchange(new, target)


def numbered(folder: Path) -> Iterator[Path]:
    """`folder`, and then its neighbours NAME-2, NAME-3 and so on."""
    yield folder
    named = folder.resolve() if folder.name in ("", "..") else folder
    yield from (named.with_name(f"{named.name}-{number}") for number in itertools.count(2))


def unused_folder(folder: Path) -> Path:
    """The first of the `numbered` folders that is missing or empty."""

    def is_unused(each: Path) -> bool:
        return not os.path.lexists(each) or (os.access(each, os.R_OK) and _is_empty(each))

    return next(filter(is_unused, numbered(folder)))


def claim_folder(folder: Path, name: str, text: str) -> Path:
    """Take an unused folder, which no other command can then take, by writing a file in it."""
    while True:
        free = unused_folder(folder)
        free.resolve().mkdir(parents=True, exist_ok=True)
        with locked(free.resolve().parent):
            if _is_empty(free):
                try:
                    with (free / name).open("x", encoding="utf-8") as file:
                        file.write(text)
                except FileExistsError:
                    continue
                except OSError:
                    (free / name).unlink(missing_ok=True)
                    raise
                return free


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield a path with the same name, whose file becomes `path` on success."""
    with _reported(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file with --out.")
        with _staging(path.resolve().parent) as staging:
            yield staging / path.name
            _patiently((staging / path.name).replace, path.resolve())


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with locked(parent):
            # What a killed command left behind is no longer locked.
            for stale in parent.glob(f"{_STAGING}*"):
                with suppress(OSError), locked(stale, wait=False):
                    _clear(stale)
            # Not mkdtemp: on Windows the output would inherit its owner-only permissions.
            staging = parent / f"{_STAGING}{os.urandom(4).hex()}"
            staging.mkdir()
            stack.enter_context(locked(staging))
        stack.callback(_clear, staging)
        yield staging


def _clear(staging: Path) -> None:
    """Remove a staging folder, after undoing a swap that stopped between its two renames."""
    with suppress(OSError):
        if (staging / "new").is_dir():
            for earlier in staging.glob("old/*"):
                earlier.rename(staging.parent / earlier.name)
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_open = sys.platform == "win32" and isinstance(error, PermissionError)
        remedy = "Close any program that has a file open there" if is_open else "Free some space"
        raise InputError(
            f"{path} could not be written: {error.strerror or error}. What was there is "
            f"unchanged. {remedy}, or choose another place with --out."
        ) from None


def _keep(entry: Path, folder: Path) -> None:
    copy = folder / entry.name
    while copy.exists():
        copy = copy.with_name(f"kept-{copy.name}")
    if entry.is_dir() and not entry.is_symlink():
        shutil.copytree(entry, copy, symlinks=True)
    else:
        shutil.copy2(entry, copy, follow_symlinks=False)


def _patiently(move: Callable[[Path], object], target: Path) -> None:
    """Windows moves nothing that is open, and its virus scanner opens new files for a moment."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        try:
            move(target)
            return
        except PermissionError:
            time.sleep(pause)
    move(target)


def _exchange(new: Path, target: Path) -> None:
    """Swap two folders: in one step on Linux, elsewhere by two renames."""
    with suppress(AttributeError, OSError, TypeError):
        here, swap = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
        if ctypes.CDLL(None).renameat2(here, bytes(new), here, bytes(target), swap) == 0:
            return
    old = new.with_name("old") / target.name
    old.parent.mkdir()
    try:
        _patiently(target.rename, old)
        _patiently(new.rename, target)
    finally:
        if not target.exists():
            old.rename(target)
