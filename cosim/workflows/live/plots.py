"""The last seconds of chosen signals, and of the ghost's gap."""

import math
from collections.abc import Callable, Collection

import numpy as np
import viser
from viser import uplot

from cosim.analysis.gaps import POSITION, gap_units, position_axes
from cosim.base.plotting.palette import REFERENCE, Pen, pen
from cosim.base.signals import Array
from cosim.base.units import display_unit
from cosim.robot.body_rates import body_rate_signals, body_rates
from cosim.robot.coverage import missing_signals
from cosim.simulation.loop import Loop
from cosim.simulation.recorder import set_point
from cosim.workflows.live.session import Session

_WINDOW = 10.0  # [s]
_BINS = 150
_SIGNAL_PLOTS = 2
_LEAST_SPAN = 0.02  # uPlot writes three decimals, so ticks over less than this would repeat


class Plots:
    def __init__(self, gui: viser.GuiApi, session: Session) -> None:
        self._gui, self._session = gui, session
        robot = session.scenario.robot
        self._missing = [missing_signals(robot, plant) for plant in session.loops]
        signals = (*session.lead.signals, *body_rate_signals(robot))
        self._units = {s.name: s.unit for s in signals if s.name not in self._missing[0]}
        featured = [name for name in (*robot.featured, *self._units) if name in self._units]
        pens = {plant: pen(plant) for plant in session.loops} | {"reference": REFERENCE}
        self._plots = [
            self._add("Signal", list(self._units), name, pens, self._signal)
            for name in list(dict.fromkeys(featured))[:_SIGNAL_PLOTS]
        ]
        if len(session.loops) > 1:
            lead, ghost = session.loops
            units = gap_units(robot, ghost if self._missing[1] else lead)
            self._units |= units
            names, pens = list(units), {f"{ghost} − {lead}": Pen(pen(ghost).colour)}
            self._plots.append(self._add("Gap", names, names[0], pens, self._gap))

    def update(self) -> None:
        session = self._session
        rate = session.scenario.sample_rate
        first = max(0, round((session.time - _WINDOW) * rate))
        runs = [
            _columns(loop, first, missing)
            for loop, missing in zip(session.loops.values(), self._missing, strict=True)
        ]
        count = len(next(iter(runs[0].values())))
        t = (first + np.arange(count)) / rate
        for choice, plot, curves_of in self._plots:
            curves = [_padded(c, count) for c in curves_of(choice.value, runs, first, count)]
            plot.title, curves = legible(choice.value, self._units[choice.value], curves)
            # A curve with no number in it would leave uPlot without a range for the others.
            shown = [True, *(bool(np.isfinite(curve).any()) for curve in curves)]
            plot.series = tuple({**s, "show": on} for s, on in zip(plot.series, shown, strict=True))
            plot.data = thinned(t, curves)

    def _add(
        self,
        label: str,
        names: list[str],
        chosen: str,
        pens: dict[str, Pen],
        curves: Callable[[str, list[dict[str, Array]], int, int], list[Array]],
    ) -> tuple[viser.GuiDropdownHandle[str], viser.GuiUplotHandle, Callable[..., list[Array]]]:
        choice = self._gui.add_dropdown(label, names, initial_value=chosen)
        series = [uplot.Series(label="t [s]")] + [
            uplot.Series(
                label=name,
                stroke=style.colour,
                width=2,
                dash=tuple(2 * length for length in style.dashes),
                points={"show": False},
            )
            for name, style in pens.items()
        ]
        plot = self._gui.add_uplot(
            tuple(np.arange(2.0) for _ in series),
            tuple(series),
            title=chosen,
            scales={"x": uplot.Scale(time=False)},
            axes=(uplot.Axis(size=28), uplot.Axis(size=52)),
            legend=uplot.Legend(show=False),
            height=150,
            padding=(10, 24, 0, 0),  # the top tick's label reaches above the axes
        )
        return choice, plot, curves

    def _signal(
        self, name: str, runs: list[dict[str, Array]], first: int, count: int
    ) -> list[Array]:
        scenario, none = self._session.scenario, np.zeros(0)
        wanted = name in (scenario.setup.reference or ())
        reference = set_point(scenario, name, first + count)[first:] if wanted else none
        return [*(run.get(name, none) for run in runs), reference]

    def _gap(self, name: str, runs: list[dict[str, Array]], first: int, count: int) -> list[Array]:
        lead, ghost = runs
        axes = position_axes(self._session.scenario.robot) if name == POSITION else []
        apart = [_padded(ghost[each], count) - lead[each] for each in axes or [name]]
        return [np.linalg.norm(apart, axis=0) if axes else apart[0]]


def legible(name: str, unit: str, curves: list[Array]) -> tuple[str, list[Array]]:
    """Return a title and the curves as it describes them: if nearly constant, less their level."""
    values = np.concatenate(curves)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    shown, factor = display_unit(unit, largest := max(-low, high))
    level, span = 0.0, factor * (high - low)
    # Below a billionth of the value, a variation is only rounding.
    span = max(span, 1e-9 * factor * largest) if span else 0.0
    if 0 < span < _LEAST_SPAN:
        power = max(math.floor(math.log10(span)), -15)
        if low * high > 0 and factor * largest > 10 * span:
            level = round(factor * (low + high) / 2, -power)
            name = f"{name} {'−' if level > 0 else '+'} {abs(level):.12g}{' ' * bool(shown)}{shown}"
        shown, step = f"1e{power} {shown}".strip(), 10.0**power
        curves = [np.round((factor * curve - level) / step, 3) for curve in curves]
    else:
        curves = [factor * curve for curve in curves]
    return f"{name} [{shown}]" if shown else name, curves


def _columns(loop: Loop, first: int, missing: Collection[str]) -> dict[str, Array]:
    robot, rows = loop.stepper.robot, _rows(loop, first)
    columns = dict(zip(loop.signals, rows.T, strict=True))
    columns |= body_rates(robot, rows[:, : len(robot.measurements)])
    return {s.name: values for s, values in columns.items() if s.name not in missing}


def _rows(loop: Loop, first: int) -> Array:
    """Two or more at the start: given no span of time, viser's plot loses its axis for good."""
    rows = loop.rows(first)
    if first or len(rows) > 1:
        return rows
    return np.tile(rows[0] if len(rows) else [*loop.stepper.observed, *loop.held], (2, 1))


def _padded(values: Array, count: int) -> Array:
    return np.append(values[:count], np.full(max(0, count - len(values)), np.nan))


def thinned(t: Array, curves: list[Array]) -> tuple[Array, ...]:
    """Keep the samples at each curve's extremes in every bin, so that no spike is lost."""
    width = len(t) // _BINS
    if width < 3:
        return (t, *curves)
    starts = np.arange(0, len(t) - width + 1, width)
    kept = [np.array([0]), np.arange(len(starts) * width - 1, len(t))]
    for curve in curves:
        bins = np.nan_to_num(curve[: len(starts) * width]).reshape(-1, width)
        kept += [starts + bins.argmin(axis=1), starts + bins.argmax(axis=1)]
    samples = np.unique(np.concatenate(kept))
    return tuple(values[samples] for values in (t, *curves))
