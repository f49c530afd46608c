"""Signals over time, as a matplotlib figure. Call these within `style.house_style()`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.palette import REFERENCE, pen
from cosim.base.plotting.run import Runs
from cosim.base.units import display_unit


def signal_figure(runs: Runs, names: Sequence[str]) -> Figure | None:
    """One panel per signal, with its reference if it has one."""
    names = [name for name in names if any(name in run for run in runs.values())]
    if not names:
        return None
    figure, panels = style.sheet(len(names))
    for axes, name in zip(panels, names, strict=True):
        signal_panel(axes, runs, name)
    referenced = any(f"{name}_ref" in run for name in names for run in runs.values())
    style.legend(figure, list(runs), runs, reference=referenced)
    return figure


def signal_panel(axes: Axes, all_runs: Runs, name: str) -> None:
    runs = {plant: run for plant, run in all_runs.items() if name in run}
    order = by_trust(runs)
    guide = runs[order[0]]
    signal = next(signal for signal in guide.signals if signal.name == name)
    wanted = [drawable(guide[f"{name}_ref"])] if f"{name}_ref" in guide else []
    values = {plant: drawable(runs[plant][name]) for plant in order}
    curves = [curve[:, None] for curve in (*wanted, *values.values())]
    limits, wild = readable_range(curves, trusted=len(wanted) + 1)
    unit, factor = display_unit(signal.unit, float(np.abs(limits).max()))

    for curve in wanted:
        axes.plot(*thinned(guide.t, factor * curve), **style.stroke(REFERENCE), zorder=3)
    for plant, run in runs.items():
        t, shown = thinned(run.t, factor * values[plant])
        held = signal.role == "input" and len(t) == len(run.t)
        axes.plot(
            t,
            shown,
            **style.stroke(pen(plant)),
            drawstyle="steps-post" if held else "default",
            marker="o" if len(t) < 3 else "",
        )
    low, high = factor * limits[:, 0]
    # Rounding noise on a constant is not magnified into a signal.
    margin = max(0.1 * (high - low), 1e-4 * abs(high)) or 1.0
    axes.set_ylim(low - margin, high + margin)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    axes.set_title(name)
    axes.set_ylabel(f"[{unit or '1'}]")
    say_cut_off(axes, [order[index - len(wanted)] for index in wild])
    style.time_axis(axes, all_runs)


def by_trust(runs: Runs) -> list[str]:
    """First comes the run that sets the scale: the longest that did not blow up."""

    def doubt(plant: str) -> tuple[bool, float]:
        return runs[plant].stop.reason in ("diverged", "step_too_coarse"), -runs[plant].duration

    return sorted(runs, key=doubt)


def say_cut_off(axes: Axes, plants: Sequence[str], below: Sequence[str] = ()) -> None:
    groups = {"off the scale": plants, "below the scale": below}
    if remarks := [f"{where}: {', '.join(who)}" for where, who in groups.items() if who]:
        style.remark(axes, "; ".join(remarks))
