"""A result's path and gaps as matplotlib figures. Call these within `style.house_style()`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from cosim.analysis.gap import Gap
from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.palette import REFERENCE, pen
from cosim.base.plotting.signals import by_trust, say_cut_off, signal_panel
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import display_unit, show
from cosim.results.outcome import Outcome

_ROUNDING = 1e-13  # a gap below this does not set a scale


def path_figure(result: Outcome) -> Figure | None:
    """The path in the x-y plane, and beside it the distance from the reference."""
    runs = {plant: run for plant, run in result.runs.items() if "x" in run and "y" in run}
    if not runs:
        return None
    tracked = any("tracking_error" in run for run in runs.values())
    figure, (axes, *others) = style.sheet(1 + tracked, panel_height=3.7)
    order = by_trust(runs)
    paths = {plant: _columns(runs[plant], "x", "y") for plant in order}
    guide = runs[order[0]]
    wanted = [_columns(guide, "x_ref", "y_ref")] if "x_ref" in guide and "y_ref" in guide else []
    limits, wild = readable_range([*wanted, *paths.values()], trusted=len(wanted) + 1)
    unit, factor = display_unit("m", float(np.abs(limits).max()))

    for path in wanted:
        axes.plot(*(factor * path.T), **style.stroke(REFERENCE), zorder=3)
    for plant, run in runs.items():
        axes.plot(*(factor * paths[plant].T), **style.stroke(pen(plant)))
        if run.stop.reason != "finished":
            axes.plot(*(factor * paths[plant][-1]), **style.stop_mark(pen(plant).colour), zorder=4)
    start = {"marker": "o", "color": style.INK, "markerfacecolor": "white", "linestyle": ""}
    axes.plot(*(factor * paths[order[0]][0]), **start, zorder=4)  # type: ignore[arg-type]

    # One scale on both axes, in a panel that keeps its size.
    shape = np.multiply(axes.get_position().size, figure.get_size_inches())
    spans = np.ptp(limits, axis=0)
    spans *= spans > 1e-12 * np.abs(limits).max()  # rounding is no motion
    half = shape * (0.56 * float((spans / shape).max()) or 0.1 / factor)
    (left, bottom), (right, top) = factor * (limits.mean(axis=0) + np.array([-half, half]))
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel=f"x [{unit}]", ylabel=f"y [{unit}]")
    axes.set_title("On the wall" if result.mechanism.world.kind == "wall" else "From above")
    say_cut_off(axes, [order[index - len(wanted)] for index in wild])
    for beside in others:
        signal_panel(beside, result.runs, "tracking_error")
    style.legend(figure, list(runs), runs, reference=bool(wanted), more={"start": start})
    return figure


def gap_figure(result: Outcome, names: Sequence[str]) -> Figure | None:
    """Gaps on a logarithmic scale, since those of two models may be decades apart."""
    if not names:
        return None
    figure, panels = style.sheet(len(names), panel_height=1.9)
    judged = False
    for axes, name in zip(panels, names, strict=True):
        gaps = {model: found[name] for model, found in result.gaps.items() if name in found}
        _gap_panel(axes, name, gaps)
        style.time_axis(axes, result.runs)
        judged |= any(gap.tolerance for gap in gaps.values())
    more = {"tolerance": {"color": style.MUTED, "linewidth": 0.9}} if judged else {}
    style.legend(figure, list(result.gaps), result.runs, more=more)
    return figure


def _gap_panel(axes: Axes, name: str, gaps: Mapping[str, Gap]) -> None:
    si_unit = next(iter(gaps.values())).unit
    sizes = [size for gap in gaps.values() for size in (gap.max, gap.tolerance or 0.0)]
    sizes = [size for size in sizes if _ROUNDING < size < 1e30] or [_ROUNDING * 1e3]
    unit, factor = display_unit(si_unit, min(sizes))
    lowest = math.floor(math.log10(factor * min(sizes)) - 1.5)
    highest = min(math.log10(factor * max(sizes)) + 0.45, lowest + 12)
    axes.set_yscale("log")
    axes.set_ylim(10.0**lowest, 10.0**highest)
    decades = range(lowest, math.floor(highest) + 1)
    axes.yaxis.set_major_locator(FixedLocator([10.0**d for d in decades[:: 1 + len(decades) // 8]]))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.set_title(name)
    axes.set_ylabel(f"|gap| [{unit or '1'}]")

    limited: dict[float, list[str]] = {}
    for model, gap in gaps.items():
        size = np.maximum(factor * np.abs(drawable(gap.values)), 10.0 ** (lowest - 1))
        marker = "o" if len(size) < 3 else ""
        axes.plot(*thinned(gap.t, size), **style.stroke(pen(model)), marker=marker)
        if gap.tolerance:
            limited.setdefault(gap.tolerance, []).append(model)
    for tolerance, models in limited.items():
        colour = pen(models[0]).colour if len(models) == 1 else style.MUTED
        axes.axhline(factor * tolerance, color=colour, linewidth=0.9)
        axes.annotate(
            f"{', '.join(models)} ≤ {show(tolerance, si_unit)}",
            (0.01, factor * tolerance),
            xycoords=("axes fraction", "data"),
            xytext=(0, 3),
            textcoords="offset points",
            size=8,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.6},
        )
    peaks = {model: factor * gap.max for model, gap in gaps.items()}
    above = [model for model, peak in peaks.items() if not peak <= 10.0**highest]
    say_cut_off(axes, above, below=[m for m, peak in peaks.items() if peak < 10.0**lowest])


def _columns(run: Recording, *names: str) -> Array:
    kept = np.unique(np.linspace(0, len(run.t) - 1, 3000).astype(int))
    return drawable(np.column_stack([run[name][kept] for name in names]))
