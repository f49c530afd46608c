"""Hands a study's runs to the workers, and keeps the journal and the progress."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from cosim.base.errors import InputError
from cosim.base.units import show
from cosim.simulation.loop import Progress
from cosim.workflows.study import searches
from cosim.workflows.study.journal import Journal
from cosim.workflows.study.plan import Design
from cosim.workflows.study.preflight import CheckedStudy, changed_meanwhile
from cosim.workflows.study.record import Answer, Row, shown
from cosim.workflows.study.trial import Finding, Trial
from cosim.workflows.study.variables import si_factor


class Backend(Protocol):
    """Where the runs are done: local workers or a cluster, `slots` at a time."""

    slots: int

    def attempt(self, trial: Trial) -> Finding: ...

    def close(self) -> None: ...


class Scheduler:
    """Runs a study's plan. Each search waits for its runs in a thread of its own.

    `progress` is only called from the thread that called `run`.
    """

    def __init__(
        self, study: CheckedStudy, pool: Backend, journal: Journal, progress: Progress
    ) -> None:
        self._study, self._pool, self._journal, self._progress = study, pool, journal, progress
        self._plan = plan = study.plan
        self._runs = ThreadPoolExecutor(pool.slots)
        # More searches than slots, so that the last few do not leave cores idle.
        self._searches = ThreadPoolExecutor(4 * pool.slots)
        self._lock, self._done, self.reused = threading.Lock(), 0, 0
        self._read: dict[str, str] = {}
        each, self._probes = plan.runs_per_point, 1
        if plan.searched:
            self._probes = plan.searched.probes or (1 if plan.point_count > 1 else 2)
            each = searches.boundary_runs(plan.searched, self._probes)
        self._expected = each * plan.point_count

    def run(self) -> tuple[list[Row], list[Answer]]:
        """Rows come in the order of the plan, whichever finished first."""
        plan = self._plan
        try:
            self._report()
            if not plan.searched and not plan.goal:
                draws = plan.draws()
                designs = ({**point, **draw} for point in plan.points() for draw in draws)
                return self._evaluate(designs, plan.plant, reporting=True), []
            futures = [self._searches.submit(self._search, point) for point in plan.points()]
            for future in futures:
                self._await(future)
            found = [future.result() for future in futures]
            return [row for rows, _ in found for row in rows], [answer for _, answer in found]
        finally:
            for executor in (self._searches, self._runs):
                executor.shutdown(wait=False, cancel_futures=True)
            self._pool.close()
            self._runs.shutdown()

    def _search(self, point: Design) -> tuple[list[Row], Answer]:
        plan, rows = self._plan, list[Row]()

        def evaluate(designs: Sequence[Design], plant: str) -> list[Row]:
            rows.extend(new := self._evaluate(designs, plant))
            return new

        if plan.searched:
            return rows, searches.boundary(evaluate, point, plan.plant, plan.searched, self._probes)
        assert plan.goal
        free = plan.of_kind("between")
        return rows, searches.optimum(
            evaluate, point, plan.plant, free, plan.goal, plan.seed, self._objective
        )

    def _objective(self, row: Row) -> str:
        """One that is a single name is worded in that name's unit."""
        plan, study = self._plan, self._study
        name = plan.goal.formula.text if plan.goal else ""
        if name in study.metrics:
            return show(row[name], study.metrics[name], 5, study.sizes[name])
        units = {v.name: v.unit for v in plan.variables}
        units |= {column: unit for column, (_, unit) in plan.columns.items()}
        return shown(row[name], units[name]) if name in units else f"{shown(row['objective'])} (SI)"

    def _evaluate(
        self, designs: Iterable[Design], plant: str, reporting: bool = False
    ) -> list[Row]:
        rows: list[Row] = []
        waiting: deque[Future[Row]] = deque()

        def collect(leaving: int) -> None:
            while len(waiting) > leaving:
                if reporting:
                    self._await(waiting[0])
                rows.append(waiting.popleft().result())

        for design in designs:
            waiting.append(self._runs.submit(self._row, design, plant))
            collect(50 * self._pool.slots)
        collect(0)
        return rows

    def _row(self, design: Design, plant: str) -> Row:
        plan, finding = self._plan, self._finding(design, plant)
        with self._lock:
            self._done += 1
            # One table must not mix runs from before and after an edit.
            for path, content in finding.read.items():
                if self._read.setdefault(path, content) != content:
                    raise changed_meanwhile(Path(path))
        known = plan.quantities(design, finding.metrics)
        values = {**design, **finding.metrics}
        for name in (name for name in plan.columns if name in known):
            values[name] = known[name] / si_factor(plan.columns[name].unit)
        if plan.goal and (objective := plan.goal.formula(known)) is not None:
            values["objective"] = objective
        return Row(plant, values, finding)

    def _finding(self, design: Design, plant: str) -> Finding:
        try:
            trial = self._study.trial(design, plant)
        except InputError as error:
            self._study.check_unchanged()
            return Finding("impossible", str(error))
        key = self._study.key(trial)
        if finding := self._journal.recall(key):
            with self._lock:
                self.reused += 1
            return finding
        finding = self._pool.attempt(trial)
        self._study.check_unchanged()
        if finding.outcome != "error":
            self._journal.record(key, finding)
        return finding

    def _await(self, future: "Future[Row] | Future[tuple[list[Row], Answer]]") -> None:
        while True:
            try:
                future.result(timeout=0.2)
                return
            except TimeoutError:
                if future.done():
                    future.result()
            finally:
                self._report()

    def _report(self) -> None:
        about = "about " if self._plan.searched or self._plan.goal else ""
        total = max(self._expected, self._done)
        self._progress(f"{self._done} of {about}{total} runs", min(self._done / total, 0.99))
