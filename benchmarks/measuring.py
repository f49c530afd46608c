"""What every benchmark shares: timing beside a peer, and the table that it prints."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar
from unittest.mock import patch

T = TypeVar("T")

_USERS_CACHE = os.environ.get("COSIM_CACHE")
# Linux counts a parent's memory in its child's peak, so a small process stands between them.
_LAUNCHER = """import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
child.returncode = os.waitstatus_to_exitcode(status)
print(child.returncode, time.perf_counter() - began, usage.ru_maxrss)"""


class Row(NamedTuple):
    """One measured figure. `met` is None where there is no target."""

    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def at_most(what: str, ratio: float, target: float, note: str = "") -> Row:
    return Row(what, f"{ratio:.3g} times{note}", f"at most {target:g}", ratio <= target)


def at_least(what: str, ratio: float, target: float, note: str = "") -> Row:
    return Row(what, f"{ratio:.3g} times{note}", f"at least {target:g}", ratio >= target)


def best_of(repeats: int, *contestants: Callable[[], float]) -> list[float]:
    """The least time that each reports. They take turns, so that both meet the same load."""
    rounds = [[contestant() for contestant in contestants] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def cpu_time(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


@contextmanager
def empty_cache() -> Iterator[Path]:
    """What runs inside shares a cache that starts empty, whatever the user's own holds."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, COSIM_CACHE=folder):
        yield Path(folder)


def afresh(work: Callable[[], T]) -> T:
    """Call it in a new Python, which has derived and compiled nothing."""
    with _own_cache(), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work).result()


def cold_and_warm(work: Callable[[], float], repeats: int = 2) -> tuple[float, float]:
    """The least time it reports in a new Python: with an empty cache, and with what that left."""
    rounds = []
    for _ in range(repeats):
        with empty_cache():
            rounds.append((afresh(work), afresh(work)))
    return min(cold for cold, _ in rounds), min(warm for _, warm in rounds)


class Process(NamedTuple):
    seconds: float  # by the clock on the wall
    megabytes: float  # peak resident memory of its largest process


def python(arguments: Sequence[str]) -> Process:
    """Run Python afresh. Only status 0 will do: a crash gives 1, just as a failed check does."""
    with _own_cache():
        command = [sys.executable, "-S", "-c", _LAUNCHER, *arguments]
        status, seconds, kilobytes = subprocess.check_output(command).split()
    if int(status):
        raise RuntimeError(f"{arguments} exited with {int(status)}")
    return Process(float(seconds), int(kilobytes) / 1024)


def _own_cache() -> AbstractContextManager[object]:
    """An empty cache, unless the benchmark has set one up."""
    return empty_cache() if os.environ.get("COSIM_CACHE") == _USERS_CACHE else nullcontext()


def table(rows: Iterable[Row]) -> str:
    marks = {True: "yes", False: "**no**", None: ""}
    lines = [f"| {row.what} | {row.measured} | {row.target} | {marks[row.met]} |" for row in rows]
    return "\n".join(["| | Measured | Target | Met |", "| --- | --- | --- | --- |", *lines])
