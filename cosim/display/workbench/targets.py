"""Where on a board a check, a gap or an event is seen: at which time, and in which trace."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cosim.analysis.gap import Gap, was_compared
from cosim.base.markup import Html, join, tag
from cosim.base.recording import LOG, Event, Recording, Stop
from cosim.results.check import Check
from cosim.results.result import Result
from cosim.results.tables import Subject

Gaps = Mapping[str, Mapping[str, Gap]]  # by plant, then by signal

GAP, FROM_LOG, OPEN_LOOP = "gap in ", "gap from the log in ", "open-loop gap in "
# By kind of event, the signals that show it, the best first. {} is the event's subject.
_EVIDENCE = {
    "slip": ("{}_grip", "{}_friction_force"),
    "lift_off": ("{}_normal_force",),
    "impact": ("{}_normal_force", "{robot}contact_force"),
    "empty": ("{}_charge",),
    "collision": ("distance",),
}
_ENDINGS = ("", "_command", "_torque", "_force", "_current")


class Target(NamedTuple):
    time: float | None
    trace: str = ""


def gap_sets(result: Result, robot: str = "") -> Iterator[tuple[str, Gaps]]:
    """Each kind of gap that a result has, with how the names of its traces begin."""
    yield GAP + robot, result.gaps
    yield FROM_LOG + robot, result.log.gaps if result.log else {}
    yield OPEN_LOOP + robot, {model: horizon.gaps for model, horizon in result.horizons.items()}


def evidence(event: Event, run: Recording) -> str:
    """The signal that shows an event best, if there is one."""
    robot = event.subject.partition(".")[0]
    robot = f"{robot}." if robot in run.robots else ""
    names = [name.format(event.subject, robot=robot) for name in _EVIDENCE.get(event.kind, ())]
    names += [event.subject + ending for ending in _ENDINGS]
    return next((name for name in names if name in run), "")


class Links:
    """Makes a table's cells lead to the board. In a team, `robot` says whose result it is."""

    def __init__(self, result: Result, robot: str = "") -> None:
        self._result, self._prefix = result, f"{robot}." if robot else ""
        self._gaps = {
            gap: start + name
            for start, gaps in gap_sets(result, self._prefix)
            for own in gaps.values()
            for name, gap in own.items()
        }

    def __call__(self, plant: str, subject: Subject, content: str) -> Html:
        if (target := self.target(plant, subject)) is None:
            return join([content])
        time = {} if target.time is None else {"data_time": repr(float(target.time))}
        return tag("a", content, href="#", **time, data_trace_name=target.trace, data_plant=plant)

    def target(self, plant: str, subject: Subject) -> Target | None:
        if isinstance(subject, Gap):
            time = subject.time_of_max
            return Target(time, self._gaps[subject]) if was_compared(subject) else None
        if isinstance(subject, Check):
            return self._check(subject)
        if isinstance(subject, Stop):
            return Target(subject.time)
        signal = evidence(subject, self._result.runs[plant])
        return Target(subject.start, signal and self._prefix + signal)

    def _check(self, check: Check) -> Target | None:
        result, plant = self._result, check.plant
        if check.robot in result.robots:
            return Links(result.robots[check.robot], check.robot)._check(check)
        kinds = {f"tolerance.{plant}.": result.gaps}
        kinds[f"tolerance.{LOG}.{plant}."] = result.log.gaps if result.log else {}
        for start, gaps in kinds.items():
            if gap := gaps.get(plant, {}).get(check.own_key.removeprefix(start)):
                return self.target(plant, gap)
        metric = check.own_key.removeprefix(f"expect.{plant}.")
        if plant not in result.runs or metric == check.own_key:
            return None
        if metric in ("stop", "duration"):
            return Target(result.runs[plant].stop.time)
        found = _of_metric(metric, result.runs[plant])
        return found and Target(found.time, self._prefix + found.trace)


def _of_metric(metric: str, run: Recording) -> Target | None:
    """The signal that a metric sums up and, if it is one sample's value, that sample's time."""
    value = run.metrics.get(metric, np.nan)
    for statistic in ("max", "rms"):
        metric = metric.replace(f"tracking_{statistic}", f"tracking_error_{statistic}")
    signals = [s.name for s in run.signals[1:] if metric.startswith(f"{s.name}_")]
    if not signals:
        return None
    signal = max(signals, key=len)
    statistic, values = metric.removeprefix(f"{signal}_"), run[signal]
    if statistic == "final":
        return Target(run.duration, signal)
    if statistic not in ("max", "min", "peak", "drift"):
        return Target(None, signal)
    # The nearest value, not the extreme: a metric may leave out a settling time.
    with np.errstate(all="ignore"):
        values = values - values[0] if statistic == "drift" else values
        sizes = np.abs(values) if statistic in ("peak", "drift") else values
        misses = np.nan_to_num(np.abs(sizes - value), nan=np.inf)
    return Target(float(run.t[misses.argmin()]), signal)
