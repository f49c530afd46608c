"""Monte Carlo studies: a run against its stepping loop, two cores against one, and memory.

A run's CPU time covers its scenario, plant, recording, judging, journal line and command. The first
runs, which import and derive, and the study's one report are left out of the times.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import cloudpickle
from measuring import Row, at_least, at_most, python, table

import cosim
from cosim.base.recording import Recording
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.loop import simulate
from cosim.workflows.study import output, procedure, trial, workers
from cosim.workflows.study.result import StudyResult

STUDY = """format = 1
scenario = "gyrobot/release"
metrics = ["lean_peak", "heading_final"]

[variables.frame]
keys = "parameters.frame_mass"
normal = ["4.4 kg", "0.1 kg"]

[variables.lean]
keys = "initial.lean"
normal = ["0.1 rad", "0.005 rad"]

[variables.speed]
keys = "initial.speed"
normal = ["4.27 m/s", "0.05 m/s"]
"""
FIRST = 4  # runs


class InThisProcess(workers.Workers):
    """So that one clock times a run and its loop."""

    def attempt(self, asked: trial.Trial) -> trial.Finding:
        finding = workers.attempt_in_worker(cloudpickle.loads(cloudpickle.dumps(asked)))
        received: trial.Finding = cloudpickle.loads(cloudpickle.dumps(finding))
        return received


def checked(result: StudyResult) -> StudyResult:
    if result.reused or any(row.finding.stop != "finished" for row in result.rows):
        raise RuntimeError("not every run was done and finished")
    return result


def against_loop(file: Path, plant: str, runs: int, target: float) -> Row:
    loops: list[float] = []
    clock: list[float] = []  # as each simulation ends, and when only the report is left

    def timed(scenario: BuiltScenario, plant: str) -> Recording:
        run = simulate(scenario, plant)
        loops.append(run.cpu_seconds)
        clock.append(time.process_time())
        return run

    def unsaved(result: StudyResult, *_: object) -> StudyResult:
        clock.append(time.process_time())
        return result

    with (
        patch.object(procedure, "Workers", InThisProcess),
        patch.object(trial, "simulate", timed),
        patch.object(output, "save", unsaved),
    ):
        keys = {"plant": plant, "samples": FIRST + runs}
        checked(cosim.study(file, out=file.with_name(plant), overrides=keys, jobs=1))
    run, loop = (clock[-1] - clock[FIRST - 1]) / runs, sum(loops[FIRST:]) / runs
    what = f"A run of `gyrobot/release` on `{plant}` against its loop"
    return at_most(what, run / loop, target, f" ({run * 1e3:.1f} ms, {loop * 1e3:.1f} ms)")


def paced(file: Path, runs: int, jobs: int) -> tuple[float, StudyResult]:
    """The time [s] for each run, by the clock on the wall."""
    reached: dict[int, float] = {}

    def progress(task: str, _: float) -> None:
        reached.setdefault(int(task.split()[0]), time.perf_counter())

    result = cosim.study(file, overrides={"samples": runs}, jobs=jobs, progress=progress)
    first = min(count for count in reached if count >= FIRST)
    return (reached[runs] - reached[first]) / (runs - first), checked(result)


def megabytes(file: Path, runs: int) -> float:
    out = file.with_name(f"short{runs}")
    options = [f"--out={out}", "--jobs=2", f"--set=samples={runs}", "--set=duration=0.05"]
    options.append("--set=expect.engine={}")
    done = python(["-m", "cosim", "study", str(file), *options])
    if (out / "runs.csv").read_bytes().count(b",finished,") != runs:
        raise RuntimeError(f"not every run of {out.name!r} finished")
    return done.megabytes


def rows(runs: int = 40) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "study.toml")
        file.write_text(STUDY, encoding="utf-8")
        yield against_loop(file, "exact", 6 * runs, 5)
        yield against_loop(file, "engine", runs // 2, 1.15)

        (one, alone), (two, shared) = paced(file, runs, 1), paced(file, runs, 2)
        note = f" ({one * 1e3:.0f} ms, {two * 1e3:.0f} ms)"
        yield at_least("Runs in the engine: speed on 2 cores against 1", one / two, 1.8, note)
        same = alone.rows == shared.rows
        yield Row("Their results", "identical" if same else "different", "identical", same)

        few, many = megabytes(file, runs // 2), megabytes(file, 10 * (runs // 2))
        what = "Peak memory of the largest process, at ten times the runs"
        yield at_most(what, many / few, 1.1, f" ({few:.0f} MB, {many:.0f} MB)")


if __name__ == "__main__":
    print(table(rows(*map(int, sys.argv[1:]))))
