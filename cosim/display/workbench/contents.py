"""What a board of plots holds, and how runs and results become that.

    contents(result)                       everything in a result
    Contents(plants, traces(runs), shown)  any runs; the keys of `runs` are the plants' names

Values are SI. The fields reach the script under the same names.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cosim.analysis.gap import Gap, was_compared
from cosim.analysis.joint_tracking import error_signals
from cosim.base.plotting.palette import Pen, pen, robot_pen
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.result import Result


@dataclass(frozen=True)
class Plant:
    """One line of the legend. A `doubtful` one, which blew up, never sets a plot's scale."""

    name: str
    colour: str
    dashes: tuple[float, ...] = ()
    stop: str = ""  # how it ended, if early
    doubtful: bool = False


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
    found = [*traces(result.runs), *gap_traces(result.gaps)]
    names = {trace.name for trace in found}
    routes = [Route("x", "y")] + [
        Route(f"{name}.x", f"{name}.y", name, robot_pen(number).colour)
        for number, name in enumerate(result.robots)
    ]
    return Contents(
        [plant(name, run) for name, run in result.runs.items()],
        found,
        [name for name in dict.fromkeys(_shown(result)) if name in names],
        markers(result.runs),
        [route for route in routes if {route.x, route.y} <= names],
        "On the wall" if result.mechanism.world.kind == "wall" else "From above",
    )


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
    return f"gap in {signal}"


def gap_traces(gaps: Mapping[str, Mapping[str, Gap]]) -> list[Trace]:
    """`gaps` is by plant, then by signal."""
    found: dict[str, Trace] = {}
    for model, own in gaps.items():
        for signal, gap in own.items():
            if was_compared(gap):
                trace = found.setdefault(signal, Trace(gap_name(signal), gap.unit, "gap"))
                trace.curves.append(Curve(model, gap.t, gap.values, gap.tolerance))
    return list(found.values())


def markers(runs: Mapping[str, Recording]) -> list[Marker]:
    return [
        Marker(f"{event.kind.replace('_', ' ')} of {event.subject}", event.start, event.end, name)
        for name, run in runs.items()
        for event in run.events
    ]


def _shown(result: Result) -> Iterable[str]:
    run = next(iter(result.runs.values()))
    yield from result.featured or [s.name for s in run.with_role("measurement")[:6]]
    yield from error_signals(run)[:6]
    yield from map(gap_name, result.telling_gaps)
