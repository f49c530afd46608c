"""Several runs side by side, with the numbers that each would give alone."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple, TypeVar

from cosim.base.file_tracking import note, noted
from cosim.base.recording import Recording
from cosim.scenario.scenario import ENGINE, Scenario
from cosim.simulation.loop import Progress, simulate

_WORTH_A_PROCESS = 4000  # engine steps, or their like
_Value = TypeVar("_Value")


class Job(NamedTuple):
    scenario: Scenario
    plant: str
    advise: bool = False  # see `simulate`

    def run(self, progress: Progress | None) -> Recording:
        return simulate(self.scenario, self.plant, progress, self.advise)

    @property
    def cost(self) -> float:
        """Roughly, in engine steps."""
        steps = self.scenario.setup.period / self.scenario.solver.step
        return self.scenario.ticks * (2 + (steps if self.plant == ENGINE else 0))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def simulate_all(
    jobs: Mapping[str, Job],
    progress: Progress | None = None,
    processes: int | None = None,
    when_idle: Callable[[], object] | None = None,
) -> dict[str, Recording]:
    """`when_idle` is called in this process, if it has helpers to wait for."""
    names = sorted(jobs, key=lambda name: -jobs[name].cost)
    done: dict[str, Recording] = {}
    helpers = min(processes or cores(), len(jobs)) - 1
    if helpers > 0 and _can_fork() and sum(jobs[n].cost for n in names[1:]) > _WORTH_A_PROCESS:
        done = _Team([(name, jobs[name]) for name in names], progress).run(helpers, when_idle)
    # What a helper could not do is done here, where its error can be raised.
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
    if (processes or cores()) < 2 or not _can_fork():
        yield work
        return
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def stop_when_orphaned() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    def help_out() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with suppress(BaseException):
            threading.Thread(target=stop_when_orphaned, daemon=True).start()
            sender.send(work())

    def value() -> _Value:
        with suppress(EOFError, OSError):
            received: _Value = receiver.recv()
            return received
        return work()

    helper = context.Process(target=help_out)
    sys.stdout.flush()
    with receiver:
        with sender:
            helper.start()
        try:
            yield value
        finally:
            helper.kill()
            helper.join()


def _can_fork() -> bool:
    # A user's controller need not be picklable, so the helpers are forks. A fork is safe only
    # on Linux, in a process with one thread.
    is_safe = sys.platform == "linux" and threading.active_count() == 1
    return is_safe and not multiprocessing.current_process().daemon


class _Team:
    """Each process takes one job, the longest first, and then the next that is left."""

    def __init__(self, jobs: list[tuple[str, Job]], progress: Progress | None) -> None:
        self._jobs, self._progress = jobs, progress
        self._context = multiprocessing.get_context("fork")
        self._taken: Any = self._context.Value("i", 0)
        self._shares: Any = self._context.RawArray("d", len(jobs))

    def run(self, count: int, when_idle: Callable[[], object] | None) -> dict[str, Recording]:
        pipes, helpers = [], []
        firsts = [self._take() for _ in range(count + 1)]
        # With something else to do, this process leaves the longest jobs to the helpers.
        own = firsts.pop(-1 if when_idle else 0)
        sys.stdout.flush()
        try:
            for first in firsts:
                receiver, sender = self._context.Pipe(duplex=False)
                helper = self._context.Process(target=self._help, args=(first, receiver, sender))
                helper.start()
                sender.close()
                pipes.append(receiver)
                helpers.append(helper)
            done = dict(self._work(own, self._report))
            if when_idle:
                when_idle()
            for pipe in pipes:
                while not wait([pipe], 0.1):
                    self._report()
                with suppress(EOFError, OSError):
                    runs, read = pipe.recv()
                    done |= runs
                    note(read)
            self._report()
            return done
        finally:
            for helper in helpers:
                helper.kill()
                helper.join()

    def _help(self, first: int, receiver: Connection, sender: Connection) -> None:
        receiver.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        parent = os.getppid()
        done: dict[str, Recording] = {}

        def stop_if_orphaned() -> None:
            if os.getppid() != parent:
                os._exit(1)

        with suppress(BaseException):
            done.update(self._work(first, stop_if_orphaned))
        sys.stdout.flush()
        with suppress(OSError):
            sender.send((done, noted()))

    def _work(self, index: int, between: Callable[[], None]) -> Iterator[tuple[str, Recording]]:
        def tell(_: str, share: float) -> None:
            self._shares[index] = share
            between()

        while index < len(self._jobs):
            name, job = self._jobs[index]
            yield name, job.run(tell)
            index = self._take()

    def _take(self) -> int:
        with self._taken.get_lock():
            self._taken.value += 1
            return int(self._taken.value) - 1

    def _report(self) -> None:
        if self._progress:
            costs = [job.cost for _, job in self._jobs]
            done = sum(cost * share for cost, share in zip(costs, self._shares, strict=True))
            self._progress(f"{len(costs)} runs", done / sum(costs))
