"""The last seconds of chosen signals, and of the ghost's gap."""

import math
from collections.abc import Callable, Collection

import numpy as np
import viser

from cosim.analysis.gaps import POSITION, gap_units, position_axes
from cosim.base.plotting.curves import drawable
from cosim.base.plotting.palette import REFERENCE, Pen, pen
from cosim.base.signals import Array
from cosim.base.units import display_unit
from cosim.display.browser.strips import Curve, Strip
from cosim.robot.body_rates import body_rate_signals, body_rates
from cosim.robot.coverage import missing_signals
from cosim.simulation.loop import Loop
from cosim.simulation.recorder import set_point
from cosim.workflows.live.seat import Seat

_WINDOW = 10.0  # [s]
_SIGNAL_PLOTS = 2
_LEAST_SPAN = 0.02  # a smaller range is scaled up, so that its labels stay short and differ

# From a name, each plant's columns, the first sample and the count.
_Curves = Callable[[str, list[dict[str, Array]], int, int], list[Array]]


class Plots:
    def __init__(self, gui: viser.GuiApi, seat: Seat) -> None:
        self._gui, self._seat = gui, seat
        robot = seat.scenario.robot
        self._missing = [missing_signals(robot, plant) for plant in seat.loops]
        signals = (*seat.lead.signals, *body_rate_signals(robot))
        self._units = {s.name: s.unit for s in signals if s.name not in self._missing[0]}
        featured = [name for name in (*robot.featured, *self._units) if name in self._units]
        pens = [*map(pen, seat.loops), REFERENCE]
        self._plots = [
            self._add("Signal", list(self._units), name, pens, self._signal)
            for name in list(dict.fromkeys(featured))[:_SIGNAL_PLOTS]
        ]
        if len(seat.loops) > 1:
            lead, ghost = seat.loops
            units = gap_units(robot, ghost if self._missing[1] else lead)
            self._units |= units
            names, pens = list(units), [Pen(pen(ghost).colour)]
            self._plots.append(self._add("Gap", names, names[0], pens, self._gap))

    def update(self) -> None:
        seat = self._seat
        rate = seat.scenario.sample_rate
        first = max(0, round((seat.time - _WINDOW) * rate))
        runs = [
            _columns(loop, first, missing)
            for loop, missing in zip(seat.loops.values(), self._missing, strict=True)
        ]
        count = len(next(iter(runs[0].values())))
        t = (first + np.arange(count)) / rate
        for choice, plot, pens, curves_of in self._plots:
            name = choice.value
            curves = [_padded(c, count) for c in curves_of(name, runs, first, count)]
            title, curves = legible(name, self._units[name], [drawable(c) for c in curves])
            drawn = [
                Curve(style, t, curve)
                for style, curve in zip(pens, curves, strict=True)
                if np.isfinite(curve).any()
            ]
            strip = Strip(title, "1", drawn or [Curve(pens[0], t, curves[0])], len(curves))
            plot.content = strip.heading(t[-1]) + strip.window(t[0], t[-1])

    def _add(
        self, label: str, names: list[str], chosen: str, pens: list[Pen], curves: _Curves
    ) -> tuple[viser.GuiDropdownHandle[str], viser.GuiHtmlHandle, list[Pen], _Curves]:
        choice = self._gui.add_dropdown(label, names, initial_value=chosen)
        return choice, self._gui.add_html(""), pens, curves

    def _signal(
        self, name: str, runs: list[dict[str, Array]], first: int, count: int
    ) -> list[Array]:
        scenario, none = self._seat.scenario, np.zeros(0)
        wanted = name in (scenario.setup.reference or ())
        reference = set_point(scenario, name, first + count)[first:] if wanted else none
        return [*(run.get(name, none) for run in runs), reference]

    def _gap(self, name: str, runs: list[dict[str, Array]], first: int, count: int) -> list[Array]:
        lead, ghost = runs
        axes = position_axes(self._seat.scenario.robot) if name == POSITION else []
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
    """Two or more at the start, since an axis needs a span of time."""
    rows = loop.rows(first)
    if first or len(rows) > 1:
        return rows
    return np.tile(rows[0] if len(rows) else [*loop.stepper.observed, *loop.held], (2, 1))


def _padded(values: Array, count: int) -> Array:
    return np.append(values[:count], np.full(max(0, count - len(values)), np.nan))
