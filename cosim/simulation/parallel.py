"""Several runs side by side, with the numbers that each would give alone.

The workers are forks: they start at once, and a user's controller need not be picklable. Where a
fork is unsafe, the runs are done one after another.
"""

import multiprocessing
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cosim.base.file_tracking import Stamp, note, noted
from cosim.base.processes import Worker, WorkerError, can_fork, cores
from cosim.base.recording import Recording
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import Built, BuiltTeam
from cosim.simulation.loop import Progress, simulate
from cosim.simulation.team.loop import simulate_team

_WORTH_A_PROCESS = 4000  # engine steps, or their like
_Value = TypeVar("_Value")


class Job(NamedTuple):
    scenario: Built
    plant: str
    advise: bool = False  # see `simulate`

    def run(self, progress: Progress | None) -> Recording:
        if isinstance(self.scenario, BuiltTeam):
            return simulate_team(self.scenario, self.plant, progress, self.advise)
        return simulate(self.scenario, self.plant, progress, self.advise)

    @property
    def cost(self) -> float:
        """Roughly, in engine steps."""
        if isinstance(self.scenario, BuiltTeam):
            return sum(Job(member, self.plant).cost for member in self.scenario.members.values())
        steps = self.scenario.setup.period / self.scenario.solver.step
        return self.scenario.ticks * (2 + (steps if self.plant == ENGINE else 0))


def simulate_all(
    jobs: Mapping[str, Job],
    progress: Progress | None = None,
    processes: int | None = None,
    when_idle: Callable[[], object] | None = None,
) -> dict[str, Recording]:
    """`when_idle` is called in this process, if it has workers to wait for."""
    names = sorted(jobs, key=lambda name: -jobs[name].cost)
    done: dict[str, Recording] = {}
    workers = min(processes or cores(), len(jobs)) - 1
    if workers > 0 and can_fork() and sum(jobs[n].cost for n in names[1:]) > _WORTH_A_PROCESS:
        done = _JobQueue([(name, jobs[name]) for name in names], progress).run(workers, when_idle)
    # What a worker could not do is done here, where its error can be raised.
    for name in jobs:
        if name not in done:
            done[name] = jobs[name].run(progress)
    return {name: done[name] for name in jobs}


@contextmanager
def aside(
    work: Callable[[], _Value], processes: int | None = None
) -> Iterator[Callable[[], _Value]]:
    """Begin `work` on another core, and give a function that waits for its value.

    If there is no such core, or the work fails there, that function does it here.
    """
    if (processes or cores()) < 2 or not can_fork():
        yield work
        return

    def value() -> _Value:
        with suppress(WorkerError):
            return worker.receive()
        return work()

    with Worker[None, _Value](lambda _: work(), fork=True) as worker:
        worker.send(None)
        yield value


class _JobQueue:
    """Jobs, longest first, that this process and its workers take from in shared memory."""

    def __init__(self, jobs: list[tuple[str, Job]], progress: Progress | None) -> None:
        self._jobs, self._progress = jobs, progress
        context = multiprocessing.get_context("fork")
        self._taken: Any = context.Value("i", 0)
        self._fractions_done: Any = context.RawArray("d", len(jobs))

    def run(self, count: int, when_idle: Callable[[], object] | None) -> dict[str, Recording]:
        firsts = [self._take() for _ in range(count + 1)]
        # With something else to do, this process leaves the longest jobs to the workers.
        own = firsts.pop(-1 if when_idle else 0)
        with ExitStack() as cleanup:
            workers = [cleanup.enter_context(Worker(self._in_worker, fork=True)) for _ in firsts]
            for worker, first in zip(workers, firsts, strict=True):
                worker.send(first)
            done = dict(self._run_from(own, self._report))
            if when_idle:
                when_idle()
            for worker in workers:
                while not worker.has_replied(0.1):
                    self._report()
                with suppress(WorkerError):
                    runs, files_read = worker.receive()
                    done |= runs
                    note(files_read)
        self._report()
        return done

    def _in_worker(self, first: int) -> tuple[dict[str, Recording], dict[Path, Stamp]]:
        """The runs that finished before any error, and the files that they read."""
        done: dict[str, Recording] = {}
        with suppress(BaseException):
            done.update(self._run_from(first, lambda: None))
        return done, noted()

    def _run_from(self, index: int, report: Callable[[], None]) -> Iterator[tuple[str, Recording]]:
        def progress(_: str, fraction: float) -> None:
            self._fractions_done[index] = fraction
            report()

        while index < len(self._jobs):
            name, job = self._jobs[index]
            yield name, job.run(progress)
            index = self._take()

    def _take(self) -> int:
        with self._taken.get_lock():
            self._taken.value += 1
            return int(self._taken.value) - 1

    def _report(self) -> None:
        if self._progress:
            costs = [job.cost for _, job in self._jobs]
            done = sum(cost * part for cost, part in zip(costs, self._fractions_done, strict=True))
            self._progress(f"{len(costs)} runs", done / sum(costs))
