"""What a board of plots holds, and how runs and results become that.

    contents(result)                       everything in a result
    Contents(plants, traces(runs), shown)  any runs; the keys of `runs` are the plants' names

Values are SI. The fields reach the script under the same names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cosim.analysis.gap import was_compared
from cosim.base.plotting.palette import Pen, pen, robot_pen
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.display.workbench.choice import first_shown
from cosim.display.workbench.targets import GAP, Gaps, evidence, gap_sets
from cosim.results.result import Result


@dataclass(frozen=True)
class Plant:
    """One line of the legend. A `doubtful` one, which blew up, never sets a plot's scale."""

    name: str
    colour: str
    dashes: tuple[float, ...] = ()
    stop: str = ""  # how it ended, if early
    doubtful: bool = False
    leads: bool = False  # one of several results, so that it is never left off the scale
    own_reference: bool = False  # its result was asked to follow another one than the first


@dataclass(frozen=True, eq=False)
class Curve:
    plant: str
    t: Array
    y: Array
    tolerance: float | None = None


@dataclass(frozen=True)
class Trace:
    """One plot. The `role` "input" is drawn as steps, and "gap" by size on a logarithmic axis.

    The trace named NAME_ref, if there is one, is drawn with NAME as its reference.
    """

    name: str
    unit: str
    role: str
    curves: list[Curve] = field(default_factory=list)


@dataclass(frozen=True)
class Marker:
    """Something that happened, marked on the time axis. A click on it shows `signal`."""

    label: str
    start: float
    end: float
    plant: str = ""
    signal: str = ""


@dataclass(frozen=True)
class Route:
    """The names of two traces, drawn against each other. A team's routes have names."""

    x: str
    y: str
    name: str = ""
    colour: str = ""


@dataclass(frozen=True)
class Contents:
    plants: Sequence[Plant]
    traces: Sequence[Trace]
    shown: Sequence[str]  # the traces that are plotted at first
    markers: Sequence[Marker] = ()
    routes: Sequence[Route] = ()
    route_title: str = "From above"


def contents(result: Result) -> Contents:
    found = traces(result.runs)
    for robot, own in {"": result, **result.robots}.items():
        for start, gaps in gap_sets(own, robot and f"{robot}."):
            found += gap_traces(gaps, start)
    named = {trace.name: trace for trace in found}
    routes = [Route("x", "y")] if "x" in named and "y" in named else []
    for number, (robot, own) in enumerate(result.robots.items()):
        x, y = f"{robot}.x", f"{robot}.y"
        if x not in named or y not in named:
            x, y = f"{x} of the root link", f"{y} of the root link"
            named |= {name: _root(name, own, axis) for axis, name in enumerate((x, y))}
        routes.append(Route(x, y, robot, robot_pen(number).colour))
    largest = [
        Marker(f"largest {GAP}{name}", gap.time_of_max, gap.time_of_max, model, gap_name(name))
        for name in result.telling_gaps
        for model, gaps in result.gaps.items()
        if (gap := gaps.get(name)) and was_compared(gap)
    ]
    return Contents(
        [plant(name, result.runs.get(name)) for name in {**result.runs, **result.horizons}],
        list(named.values()),
        [name for name in dict.fromkeys(first_shown(result)) if name in named],
        [*markers(result.runs), *largest],
        routes,
        "On the wall" if result.mechanism.world.kind == "wall" else "From above",
    )


def _root(name: str, result: Result, axis: int) -> Trace:
    """A robot that does not measure its position is where its root link is."""
    curves = [Curve(plant, run.t, run.configuration[:, axis]) for plant, run in result.runs.items()]
    return Trace(name, "m", "diagnostic", curves)


def plant(name: str, run: Recording | None = None, style: Pen | None = None) -> Plant:
    style = style or pen(name)
    if run is None or run.stop.reason == "finished":
        return Plant(name, style.colour, style.dashes)
    doubtful = run.stop.reason in ("diverged", "step_too_coarse")
    return Plant(name, style.colour, style.dashes, run.stop.phrase.replace("_", " "), doubtful)


def traces(runs: Mapping[str, Recording]) -> list[Trace]:
    found: dict[str, Trace] = {}
    for name, run in runs.items():
        t, *columns = np.ascontiguousarray(run.data.T)
        for signal, y in zip(run.signals[1:], columns, strict=True):
            trace = found.setdefault(signal.name, Trace(signal.name, signal.unit, signal.role))
            trace.curves.append(Curve(name, t, y))
    return list(found.values())


def gap_name(signal: str) -> str:
    return GAP + signal


def gap_traces(gaps: Gaps, start: str = GAP) -> list[Trace]:
    """`gaps` is by plant, then by signal. A trace's name is `start` and then the signal's."""
    found: dict[str, Trace] = {}
    for model, own in gaps.items():
        for signal, gap in own.items():
            if was_compared(gap):
                trace = found.setdefault(signal, Trace(start + signal, gap.unit, "gap"))
                trace.curves.append(Curve(model, gap.t, gap.values, gap.tolerance))
    return list(found.values())


def markers(runs: Mapping[str, Recording]) -> list[Marker]:
    """The runs' events and early stops."""
    found = []
    for name, run in runs.items():
        examples = {(event.kind, event.subject): event for event in run.events}
        signals = {key: evidence(event, run) for key, event in examples.items()}
        for event in run.events:
            label = f"{event.kind.replace('_', ' ')} of {event.subject}"
            label += f": {event.detail}" if event.detail else ""
            signal = signals[event.kind, event.subject]
            found.append(Marker(label, event.start, event.end, name, signal))
        for robot, stop in (
            {r: own.stop for r, own in run.robots.items()} or {"": run.stop}
        ).items():
            if stop.reason != "finished":
                label = f"{robot} {stop.reason.replace('_', ' ')}".strip()
                found.append(Marker(label, stop.time, stop.time, name))
    return found
