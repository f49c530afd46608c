"""Whole commands, each in a fresh Python, by the clock on the wall.

The main command is set against the stepping loops' CPU time that its own summary.json reports: the
least of each in three runs with an empty cache, and in three with what those left there. The short
ones are set against importing NumPy. Growth with duration is measured on `cosim.compare` in one
process, with nothing written. Time is for 2.4 s and 24 s of the circle, and is also given for the
loops alone, where no cost of starting can hide growth. Memory is for 0.6 s and 6 s: what Python and
NumPy allocate, against the bytes of the arrays in the result.
"""

import gc
import json
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import Row, at_most, best_of, empty_cache, python, table

import cosim

SCENARIO = "gyrobot/circle"


def seconds(*arguments: str) -> float:
    return python(arguments).seconds


def command_and_loops() -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        whole = seconds("-m", "cosim", "compare", SCENARIO, "--out", folder)
        runs = json.loads(Path(folder, "summary.json").read_bytes())["runs"]
    return whole, sum(float(run["cpu_seconds"]) for run in runs.values())


def twice() -> list[tuple[float, float]]:
    with empty_cache():
        return [command_and_loops(), command_and_loops()]


def compared(duration: float) -> cosim.Result:
    result = cosim.compare(SCENARIO, overrides={"duration": duration}, jobs=1)
    if any(run.stop.reason != "finished" for run in result.runs.values()):
        raise RuntimeError(f"a run of {duration} s ended early")
    return result


def times(duration: float) -> tuple[float, float]:
    """CPU time of the whole comparison, and of its loops."""
    began = time.process_time()
    runs = compared(duration).runs.values()
    return time.process_time() - began, sum(run.cpu_seconds for run in runs)


def memory(duration: float) -> tuple[int, int, int]:
    """Bytes: of the samples in the result, of all that stays allocated, and at the peak."""
    gc.collect()
    tracemalloc.start()
    result = compared(duration)
    gc.collect()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    gaps = [gap for model in result.gaps.values() for gap in model.values()]
    fields = [value for part in (*result.runs.values(), *gaps) for value in vars(part).values()]
    arrays = [value for value in fields if isinstance(value, np.ndarray)]
    owners = [array.base if isinstance(array.base, np.ndarray) else array for array in arrays]
    return sum({id(owner): owner.nbytes for owner in owners}.values()), held, peak


def rows() -> Iterator[Row]:
    cold, warm = (whole / loops for whole, loops in np.min([twice() for _ in range(3)], axis=0))
    yield at_most(f"`cosim compare {SCENARIO}` against its stepping loops alone", float(warm), 1.6)
    yield at_most("The same with an empty cache", float(cold), 1.6)

    numpy, *commands = best_of(
        5,
        partial(seconds, "-c", "import numpy"),
        *(partial(seconds, "-m", "cosim", word) for word in ("--help", "list")),
    )
    for word, taken in zip(("--help", "list"), commands, strict=True):
        yield at_most(f"`cosim {word}` against importing NumPy", taken / numpy, 2)

    compared(0.1)  # loads the libraries
    short, long = np.min([[times(2.4), times(24)] for _ in range(2)], axis=0)
    for what, growth in zip(("CPU time", "the loops alone"), long / short, strict=True):
        yield at_most(f"Ten times the duration: {what}", float(growth), 11)
    # Tracing is slow, so these runs are shorter.
    kept, base, _ = memory(0.6)
    samples, held, peak = np.subtract(memory(6), (kept, base, base)).tolist()
    yield at_most("Ten times the duration: memory added, against samples", held / samples, 1.1)
    yield Row("The same at its peak, with all working memory", f"{peak / samples:.3g} times")


if __name__ == "__main__":
    print(table(rows()))
