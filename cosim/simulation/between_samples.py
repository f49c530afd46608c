"""What happens between samples, for the bounds and tolerances that could be broken there.

The run is repeated on a plant that is read at every engine step, under the same controller at the
same rate. So the recording stays as it is, and a run that needs none of this costs nothing more.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cosim.analysis.gap import Gap
from cosim.analysis.gaps import differences
from cosim.analysis.metrics import extremes
from cosim.analysis.peaks import is_struck, missed_peaks
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.robot.body_rates import body_rates
from cosim.scenario.sampling import Sampling
from cosim.scenario.scenario import ENGINE, Bounds, BuiltScenario
from cosim.simulation.clearance import with_clearance
from cosim.simulation.loop import Loop
from cosim.simulation.plants import can_subdivide
from cosim.simulation.step_search import resolving_step, with_step
from cosim.simulation.team.company import Company

_COARSE = 0.0101  # [s] samples further apart than this may hide a whole swing
_MOST_VALUES = 20_000_000  # kept of one run
_SAME_RUN = 0.02  # of a signal's range: a repeat that strays further tells nothing of the original


class Between:
    """`warnings` tells of whatever could be judged at its samples only."""

    def __init__(
        self, scenario: BuiltScenario, runs: Mapping[str, Recording], company: Company | None = None
    ) -> None:
        if ENGINE in runs:
            scenario = with_step(scenario, runs[ENGINE].step)
        elif scenario.robot.mechanism.compliant and "exact" in runs:
            scenario = with_step(scenario, resolving_step(scenario, runs["exact"]))
        self._scenario, self._runs = scenario, runs
        self._ties = company.ties_of(scenario.setup.name) if company else []
        self._is_coarse = 1 / scenario.sample_rate > _COARSE
        steps = round(1 / scenario.sample_rate / scenario.solver.step)
        width = max(len(run.signals) for run in runs.values())
        width *= len(company.team.members) if company else 1
        room = _MOST_VALUES // (width * scenario.ticks * scenario.sampling.per_period)
        divisors = [parts for parts in range(2, min(steps, 100_000) + 1) if steps % parts == 0]
        self._parts = max((p for p in divisors if p <= room), default=min(divisors, default=1))
        self._dense = cache(partial(_repeat, scenario, runs, self._parts, company))
        self.warnings: list[str] = []

    def run(self, plant: str, bounds: Mapping[str, Bounds]) -> Recording:
        """The plant's run, with those of these metrics that are extremes taken at every step."""
        run, metrics = self._runs[plant], dict(self._runs[plant].metrics)
        robot = self._scenario.robot_of(plant)
        # A compliant impact may come and go between two samples, and leave them smooth.
        struck = [e.link for e in robot.mechanism.compliant if is_struck(run, e.link)]
        peaks = (f"{link}_{m}" for link in struck for m in ("normal_force_max", "penetration_peak"))
        wanted = dict.fromkeys([*bounds, *peaks])
        # So may the snatch of a cable that is slack at some of them.
        tied = {s.name: not run[f"{t.name}_force"].all() for t in self._ties for s in t.signals}
        for name, (signal, statistic) in extremes(robot, run, wanted, tied).items():
            sudden = struck or tied.get(signal)
            pair = (bounds[name].low, bounds[name].high) if name in bounds else ()
            ends = [end for end in pair if end is not None]
            if not (
                self._parts > 1 if sudden else self._may_pass(run[signal], metrics[name], ends)
            ):
                continue
            if dense := self._repeated(name if name in bounds else "an impact", plant):
                metrics[name] = float(statistic(np.append(run[signal], dense[signal])))
        if struck:
            finest = self._dense(plant) if self._parts > 1 else None
            self.warnings += missed_peaks(run, finest or run, struck)
        run = replace(run, metrics=metrics)
        if self._scenario.clearance:
            repeat = partial(self._repeated, "clearance", plant) if self._parts > 1 else None
            run, warnings = with_clearance(self._scenario, run, bounds, repeat, self._is_coarse)
            self.warnings += warnings
        return run

    def gap(self, model: str, name: str, gap: Gap) -> Gap:
        """A judged gap, with its largest size at any step."""
        robot = self._scenario.robot
        if gap.tolerance is None or any(name == signal.name for signal in robot.inputs):
            return gap
        if not self._may_pass(gap.values, gap.max, [gap.tolerance]):
            return gap
        ours, theirs = (self._repeated(f"the gap in {name}", plant) for plant in (model, ENGINE))
        if not ours or not theirs:
            return gap
        count = min(len(ours.t), len(theirs.t))
        rows = (
            np.column_stack([run[signal.name][:count] for signal in robot.measurements])
            for run in (ours, theirs)
        )
        found = differences(robot, next(rows), next(rows), [name])
        sizes = np.abs(found[name] if found else ours[name][:count] - theirs[name][:count])
        if not sizes.max() > gap.max * (1 + 1e-9):
            return gap
        return replace(gap, max=float(sizes.max()), time_of_max=float(ours.t[sizes.argmax()]))

    def _may_pass(self, values: Array, extreme: float, ends: Sequence[float]) -> bool:
        """Between close samples, even a kink goes no further than their second difference."""
        if self._parts == 1 or len(values) < 2:
            return False
        if self._is_coarse or len(values) < 3:
            return True
        reach = np.abs(np.diff(values, 2)).max()
        return any(abs(end - extreme) < reach for end in ends)

    def _repeated(self, what: str, plant: str) -> Recording | None:
        dense = self._dense(plant)
        until = dense.duration if dense else 0.0
        if until < self._runs[plant].duration - 1.5 * self._scenario.setup.period:
            warning = (
                f"after {until:.4g} s, {what} on {plant} is judged at its samples only, since that "
                "run cannot be repeated in finer parts. Raise record.rate to see between them."
            )
            self.warnings += [warning] * (warning not in self.warnings)
        return dense


def _repeat(
    scenario: BuiltScenario,
    runs: Mapping[str, Recording],
    parts: int,
    company: Company | None,
    plant: str,
) -> Recording | None:
    """The measurements and diagnostics at every part, for as long as the repeat is the same run."""
    run, robot = runs[plant], scenario.robot_of(plant)
    if not can_subdivide(scenario, plant):
        return None
    per_period = scenario.sampling.per_period
    ticks = (len(run.t) - 1) // per_period
    if company:
        if not (loop := company.repeated(scenario.setup.name, plant, parts)):
            return None
    else:
        loop = Loop(replace(scenario, sampling=Sampling(per_period * parts)), plant)
        try:
            loop.advance(ticks)
        finally:
            loop.close()
    signals = loop.stepper.outputs
    dense = loop.rows(0)[: loop.tick * per_period * parts, : len(signals)]
    dense = np.vstack([dense, loop.stepper.observed])[: ticks * per_period * parts + 1]
    # A signal that the model lacks is not recorded, and keeps its start.
    recorded = np.tile(dense[0], (len(run.t), 1))
    for index, signal in enumerate(signals):
        if signal.name in run:
            recorded[:, index] = run[signal.name]
    # By interval between two of the run's samples, the repeat from one end of it to the other.
    seen = dense[np.arange(0, len(dense) - 1, parts)[:, None] + np.arange(parts + 1)]
    before, after = recorded[: len(seen)] - seen[:, 0], recorded[1 : len(seen) + 1] - seen[:, -1]
    measured = len(robot.measurements)
    ranges = np.ptp(np.vstack([recorded, seen.reshape(-1, len(signals))]), axis=0)[:measured]
    allowed = _SAME_RUN * np.maximum(ranges, 0.05 * min(ranges.max(), 1.0) + 1e-9)
    count = int(np.cumprod((np.abs(after[:, :measured]) <= allowed).all(axis=1)).sum())
    if not count:
        return None
    # What little the repeat differs by is taken out, so that it passes through every sample.
    share = np.linspace(0, 1, parts + 1)[:, None]
    seen = (seen + before[:, None] * (1 - share) + after[:, None] * share)[:count]
    rows = np.vstack([recorded[:1], seen[:, 1:].reshape(-1, len(signals))])
    t = np.arange(len(rows)) * scenario.setup.period / (per_period * parts)
    rates = body_rates(robot, rows[:, :measured])
    data = np.column_stack([t, rows, *rates.values()])
    return replace(run, signals=(run.signals[0], *signals, *rates), data=data)
