"""Figures for papers: PDF, SVG or PNG, one or two IEEE columns wide.

Each plant has a dash pattern as well as a colour that colour-blind readers can tell apart.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.base.errors import InputError, unknown
from cosim.base.files import replacing_file
from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.legible import Legible
from cosim.base.plotting.palette import REFERENCE, Pen, pen
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import display_unit
from cosim.results.result import Result
from cosim.results.team_figures import draw_paths

FIGURES = ("signals", "path", "gaps", "inputs")
_WIDTHS = {1: 3.5, 2: 7.16}  # [in]
_STILL = 1e-6  # a signal that changes less is left out, unless it is asked for
_STYLE: dict[Any, Any] = {
    "font.family": "serif",
    "font.serif": ["STIXGeneral", "DejaVu Serif"],
    "font.size": 8.0,
    "text.color": "black",
    "axes.labelcolor": "black",
    "axes.edgecolor": "black",
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "grid.linewidth": 0.4,
    "xtick.color": "black",
    "ytick.color": "black",
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "pdf.fonttype": 42,  # IEEE refuses Type 3 fonts
    "svg.fonttype": "path",
}


def save_figure(
    result: Result,
    out: str | Path,
    figure: str = "signals",
    signals: Sequence[str] | None = None,
    columns: int = 1,
) -> Path:
    path = Path(out)
    kind = path.suffix.lower().lstrip(".")
    if figure not in FIGURES:
        raise unknown("figure", figure, FIGURES)
    if columns not in _WIDTHS:
        raise InputError(f"a figure is 1 or 2 columns wide, not {columns}.")
    if figure == "path" and signals:
        raise InputError("the figure 'path' always shows x and y. Leave out the signals.")
    with style.house_style(), matplotlib.rc_context(_STYLE):
        drawn = (
            _path(result, columns)
            if figure == "path"
            else _over_time(result, figure, signals, columns)
        )
        _legend(drawn, columns)
        stamp = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
        with replacing_file(path) as staged:
            drawn.savefig(staged, format=kind, metadata=stamp, dpi=300)
    return path


def _stroke(label: str, line: Pen) -> dict[str, Any]:
    """The engine is a pale wide band, so that a dashed line on it shows in greyscale too."""
    if not line.dashes:
        return {"label": label, "color": line.colour, "linewidth": 2.2, "alpha": 0.45}
    darker = 0.75 * np.array(matplotlib.colors.to_rgb(line.colour))
    return {"label": label, "color": darker, "linewidth": 0.9, "linestyle": (0, line.dashes)}


def _plant_stroke(plant: str, plants: int) -> dict[str, Any]:
    """Dashes and the band only tell plants apart, so one alone is a plain line."""
    if plants == 1:
        return {"label": plant, "color": pen(plant).colour, "linewidth": 1.2}
    return _stroke(plant, pen(plant))


def _path(result: Result, columns: int) -> Figure:
    figure = Legible(figsize=(_WIDTHS[columns], 3.0 + columns / 2), layout="constrained")
    if result.robots:
        draw_paths(figure.subplots(), result)
        return figure
    runs = {plant: run for plant, run in result.runs.items() if "x" in run and "y" in run}
    if not runs:
        raise InputError("this robot has no x and y, so it has no path. Choose 'signals'.")
    axes, lead = figure.subplots(), next(iter(runs.values()))
    paths = {plant: drawable(np.column_stack([run["x"], run["y"]])) for plant, run in runs.items()}
    if "x_ref" in lead and "y_ref" in lead:
        axes.plot(lead["x_ref"], lead["y_ref"], **_stroke("reference", REFERENCE), zorder=3)
    for plant, points in paths.items():
        axes.plot(*points.T, **_plant_stroke(plant, len(result.runs)))
    limits, wild = readable_range(list(paths.values()), trusted=1)
    if wild:
        axes.ignore_existing_data_limits = True
        axes.update_datalim(limits)
        axes.autoscale_view()
    _say_off_scale(axes, [list(paths)[index] for index in wild])
    axes.set(xlabel="x [m]", ylabel="y [m]")
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def _over_time(result: Result, kind: str, signals: Sequence[str] | None, columns: int) -> Figure:
    lead = next(iter(result.runs.values()))
    known = [signal.name for signal in lead.signals[1:]]
    featured = [name for name in result.featured if name in lead] or known
    moving = [name for name in featured if np.ptp(lead[name]) > _STILL]
    usual = list(moving or featured)[: 2 + columns]
    if kind == "gaps":
        if not result.gaps:
            raise InputError("this result has one run and no gaps. Use one from `cosim compare`.")
        known, usual = list(next(iter(result.gaps.values()))), result.telling_gaps[: 2 * columns]
    elif kind == "inputs":
        inputs = next(iter(lead.robots.values()), lead).with_role("input")
        usual = [signal.name for signal in lead.with_role("input")][: len(inputs)]
    names = list(signals or usual)
    for name in names:
        if name not in known:
            raise unknown("signal", name, known)
    if not names:
        raise InputError(f"this robot has no {kind} to draw. Choose another figure.")
    across = min(columns, len(names))
    down = -(-len(names) // across)
    figure = Legible(figsize=(_WIDTHS[columns], 0.6 + 1.1 * down), layout="constrained")
    panels: list[Axes] = []
    for index, name in enumerate(names):
        axes = figure.add_subplot(down, across, index + 1, sharex=panels[0] if panels else None)
        panels.append(axes)
        if kind == "gaps":
            _gap_panel(axes, result, name)
        else:
            _signal_panel(axes, result.runs, name)
        at_foot = index >= len(names) - across
        axes.set_xlabel("t [s]" if at_foot else "")
        axes.tick_params(labelbottom=at_foot)
        axes.margins(x=0)
    figure.align_ylabels()
    return figure


def _label(name: str, unit: str) -> str:
    words = name.replace("_", " ")
    return f"{words}{chr(10) if len(words) > 14 else ' '}[{unit or '1'}]"


def _signal_panel(axes: Axes, runs: Mapping[str, Recording], name: str) -> None:
    plants = len(runs)
    runs = {plant: run for plant, run in runs.items() if name in run}
    lead = next(iter(runs.values()))
    curves: dict[str, tuple[Array, Array]] = {}
    if f"{name}_ref" in lead:
        curves["reference"] = lead.t, lead[f"{name}_ref"]
    trusted = len(curves) + 1
    curves |= {plant: (run.t, drawable(run[name])) for plant, run in runs.items()}
    limits, wild = readable_range([values[:, None] for _, values in curves.values()], trusted)
    si_unit = next(signal.unit for signal in lead.signals if signal.name == name)
    unit, factor = display_unit(si_unit, float(np.abs(limits).max()))
    for label, (t, values) in curves.items():
        line = _plant_stroke(label, plants)
        if label == "reference":  # over a plain line, which would hide it
            line = {**_stroke(label, REFERENCE), "zorder": 3 if plants == 1 else 2}
        axes.plot(*thinned(t, factor * values), **line)
    low, high = factor * limits[:, 0]
    margin = max(0.08 * (high - low), 1e-4 * abs(high)) or 1.0
    axes.set(ylim=(low - margin, high + margin), ylabel=_label(name, unit))
    _say_off_scale(axes, [list(curves)[index] for index in wild])


def _gap_panel(axes: Axes, result: Result, name: str) -> None:
    gaps = {model: found[name] for model, found in result.gaps.items() if name in found}
    least = min((gap.max for gap in gaps.values() if gap.max > 1e-13), default=1e-12)
    unit, factor = display_unit(next(iter(gaps.values())).unit, least)
    floor = factor * least / 100
    for model, gap in gaps.items():
        size = np.maximum(factor * np.abs(drawable(gap.values)), floor / 10)
        axes.plot(*thinned(gap.t, size), **_plant_stroke(model, len(result.gaps)))
    axes.set(yscale="log", ylabel=_label(f"gap in {name}", unit))
    axes.set_ylim(bottom=floor)
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
    axes.minorticks_off()


def _say_off_scale(axes: Axes, plants: Sequence[str]) -> None:
    if plants:
        axes.set_title(f"off the scale: {', '.join(plants)}", loc="right", size=6, weight="normal")


def _legend(figure: Figure, columns: int) -> None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    lines = {label: line for label, line in lines.items() if not label.startswith("_")}
    across = len(lines) if columns == 2 or len(lines) <= 4 else 3
    spacing: dict[str, Any] = {"handlelength": 2.4, "columnspacing": 0.9, "handletextpad": 0.4}
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=across, **spacing)
