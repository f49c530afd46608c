"""A Monte Carlo study on two cores against one, and its memory at ten times the runs.

An argument replaces the 200 runs, for a quick try.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import Process, Row, at_least, at_most, python, table

STUDY = """format = 1
scenario = "gyrobot/circle"
metrics = ["tracking_max", "lean_peak"]
set = { duration = "2 s" }

[variables.mass]
keys = "engine.parameters.frame_mass"
normal = ["4.4 kg", "0.1 kg"]
"""


def rows(runs: int = 200) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "study.toml")
        file.write_text(STUDY, encoding="utf-8")

        def study(name: str, samples: int, jobs: int, *more: str) -> Process:
            options = ["--out", f"{scratch}/{name}", f"--jobs={jobs}", f"--set=samples={samples}"]
            done = python(["-m", "cosim", "study", str(file), *options, *more])
            if results(name).count(b",finished,") != samples:
                raise RuntimeError(f"not every run of {name!r} finished")
            return done

        def results(name: str) -> bytes:
            return Path(scratch, name, "runs.csv").read_bytes()

        one, two = study("one", runs, 1), study("two", runs, 2)
        note = f" ({one.seconds:.0f} s, {two.seconds:.0f} s)"
        what = f"{runs} runs of 2 s in the engine: speed on 2 cores against 1"
        yield at_least(what, one.seconds / two.seconds, 1.8, note)
        same = results("one") == results("two")
        yield Row("Their results", "identical" if same else "different", "identical", same)

        few = study("few", runs // 5, 2, "--set=duration=0.05")
        many = study("many", 2 * runs, 2, "--set=duration=0.05")
        note = f" ({few.megabytes:.0f} MB, {many.megabytes:.0f} MB)"
        what = f"Peak memory of the largest process: {2 * runs} short runs against {runs // 5}"
        yield at_most(what, many.megabytes / few.megabytes, 1.1, note)


if __name__ == "__main__":
    print(table(rows(*map(int, sys.argv[1:]))))
