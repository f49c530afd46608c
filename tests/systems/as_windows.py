"""Run a script on Linux with Windows' limits: `python as_windows.py SCRIPT`.

cosim's modules see another platform, and none of what only POSIX has. Text files default to
Windows-1252 and CRLF, and nothing that is open can be moved. Libraries still see Linux, as does the
compiler, whose code has to run here.
"""

import builtins
import ctypes
import errno
import fcntl
import io
import os
import runpy
import signal
import struct
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace


class Without:
    def __init__(self, module, missing, **changed):
        vars(self).update(changed, _module=module, _missing=missing.split())

    def __getattr__(self, name):
        if name in self._missing:
            raise AttributeError(f"Windows has no {self._module.__name__}.{name}")
        return getattr(self._module, name)


def locking(descriptor, mode, length):
    """msvcrt's: from the file's position, and held by this opening of the file."""
    start = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi", mode, 0, start, length, 0))
    except BlockingIOError:
        raise PermissionError(errno.EACCES, "Permission denied") from None


def load_library(name):
    return ctypes.CDLL(os.fspath(name))  # None, the process itself, is a TypeError


def no_fork():
    raise AssertionError("Windows cannot fork")


POSIX_OS = "fork getuid geteuid killpg nice register_at_fork sched_getaffinity setsid sysconf uname"
SEEN = {
    "sys": Without(sys, "", platform="win32"),
    "os": Without(os, POSIX_OS, name="nt"),
    "signal": Without(signal, "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE alarm setitimer"),
    "ctypes": Without(ctypes, "", CDLL=load_library),
    "msvcrt": SimpleNamespace(locking=locking, LK_NBLCK=fcntl.F_WRLCK, LK_UNLCK=fcntl.F_UNLCK),
}
real_import, real_open = builtins.__import__, io.open


def importing(name, globals=None, locals=None, fromlist=(), level=0):
    importer = (globals or {}).get("__name__", "")
    if importer.startswith("cosim.") and not importer.startswith("cosim.symbolic"):
        if name in ("fcntl", "pwd", "resource", "termios"):
            raise ModuleNotFoundError(f"Windows has no {name}")
        if name in SEEN:
            return SEEN[name]
    return real_import(name, globals, locals, fromlist, level)


def opening(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *more, **named):
    if "b" not in mode:
        encoding = "cp1252" if encoding in (None, "locale") else encoding
        newline = "\r\n" if newline is None and "r" not in mode else newline
    return real_open(file, mode, buffering, encoding, errors, newline, *more, **named)


def refuse_what_is_open(event, arguments):
    if event == "os.rename":
        moved = [Path(os.fsdecode(name)).resolve() for name in arguments[:2]]
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if any(map(link.readlink().is_relative_to, moved)):
                    raise PermissionError(errno.EACCES, "Access is denied")


if __name__ == "__main__":
    builtins.__import__, builtins.open, io.open, os.fork = importing, opening, opening, no_fork
    sys.addaudithook(refuse_what_is_open)
    sys.argv.pop(0)
    runpy.run_path(sys.argv[0], run_name="__main__")
