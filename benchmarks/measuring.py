"""What every benchmark shares: timing beside a peer, and the table that it prints."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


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


class Process(NamedTuple):
    seconds: float  # by the clock on the wall
    megabytes: float  # peak resident memory of its largest process


def python(arguments: Sequence[str]) -> Process:
    """Run Python afresh with these arguments."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        raise RuntimeError(f"{arguments} exited with {child.returncode}")
    return Process(time.perf_counter() - began, usage.ru_maxrss / 1024)


def table(rows: Iterable[Row]) -> str:
    marks = {True: "yes", False: "**no**", None: ""}
    lines = [f"| {row.what} | {row.measured} | {row.target} | {marks[row.met]} |" for row in rows]
    return "\n".join(["| | Measured | Target | Met |", "| --- | --- | --- | --- |", *lines])
