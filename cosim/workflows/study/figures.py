"""A study's figures. Call these within `style.house_style()`."""

from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cosim.base.errors import InputError, unknown
from cosim.base.plotting import style
from cosim.base.plotting.choice import chosen
from cosim.base.plotting.curves import usual_range
from cosim.workflows.study.record import Row, StudyRecord, listed, shown

_MOST_PANELS, _MOST_MARKS = 12, 500
_LONGEST_NAME = 24  # [characters] on an axis
_BOUND: dict[str, Any] = {"color": style.MUTED, "linewidth": 1.0, "linestyle": (0, (4, 3))}
_MARKS: dict[str, dict[str, Any]] = {
    "success": {"color": "#0072b2", "marker": "o", "markersize": 4, "ls": ""},
    "failure": {"color": "#d55e00", "marker": "x", "markersize": 5, "ls": ""},
    "impossible": {"color": style.MUTED, "marker": "s", "markersize": 4, "ls": ""},
    "error": {"color": "#cc79a7", "marker": "D", "markersize": 4, "ls": ""},
}
_ANSWER: dict[str, Any] = {"color": style.INK, "marker": "o", "markersize": 8, "mfc": "none"}


def plot(result: StudyRecord, figure: str, outputs: Sequence[object]) -> Figure:
    figures = {"runs": run_figure, "answers": answer_figure}
    if not isinstance(figure, str) or figure not in figures:
        raise unknown("figure", str(figure), figures)
    with style.house_style():
        drawn = figures[figure](result, chosen(outputs, result.outputs, "output"))
    if drawn is None:
        raise InputError("this study has no searches or yields over a grid. Choose 'runs'.")
    return drawn


def answer_figure(result: StudyRecord, outputs: Sequence[str] = ()) -> Figure | None:
    """Each answer, or yield, against the grid's first variable: a line per value of the others."""
    grid = [name for name, kind in result.variables.items() if kind == "grid"]
    free = [name for name in result.variables if name not in grid]
    if not grid or not (result.answers or result.yields):
        return None
    across, others = grid[0], grid[1:]
    names = [*free, *result.outputs][:_MOST_PANELS] if result.answers else ["yield [%]"]
    names = list(outputs) if outputs and result.answers else names
    figure, panels = style.sheet(len(names), panel_height=2.4)
    for axes, name in zip(panels, names, strict=True):
        lines: dict[str, list[tuple[Any, float, float, float]]] = {}
        for found in result.yields:
            share = found.successes / found.samples
            point = (100 * share, 100 * (share - found.low), 100 * (found.high - share))
            label = listed({n: found.point[n] for n in others}, result.units)
            lines.setdefault(label, []).append((_position(found.point[across]), *point))
        for answer in result.answers:
            x, y = _position(answer.point[across]), float("nan")
            if answer.best and answer.status == "found":
                y = answer.best.values.get(name, y)
            gap = answer.failing[name] - y if answer.failing and name in free else 0.0
            label = listed({n: answer.point[n] for n in others}, result.units)
            lines.setdefault(label, []).append((x, y, max(-gap, 0.0), max(gap, 0.0)))
        for label, points in lines.items():
            texts = isinstance(points[0][0], str)
            xs, ys, *bars = zip(*(points if texts else sorted(points)), strict=True)
            axes.errorbar(xs, ys, bars, marker="o", ms=4, ls="" if texts else "-", label=label)
        axes.set(
            title=result.header(name) if result.answers else name, xlabel=result.header(across)
        )
        _name_ticks(axes)
        if result.answers:
            every = [point for line in lines.values() for point in line]
            _fit_scale(axes, [(x, y, True, style.INK) for x, y, *_ in every if y == y], [])
        if missing := sum(answer.status != "found" for answer in result.answers):
            style.remark(axes, f"{missing} without an answer")
    if others:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper left", ncols=4)
    return figure


def run_figure(result: StudyRecord, outputs: Sequence[str] = ()) -> Figure | None:
    """Where designs succeed, then each output against each variable."""
    names = list(result.variables)
    pairs = [(names[0], name) for name in names[1:2] if not outputs]
    # What is judged comes first, in case there is no room for all.
    ordered = outputs or sorted(result.outputs, key=lambda name: name not in result.bounds)
    pairs += [(name, output) for output in ordered for name in names]
    pairs = (pairs if outputs else pairs[:_MOST_PANELS]) or [(names[0], "outcome")]
    figure, panels = style.sheet(len(pairs), panel_height=2.2)
    best = [a.best for a in result.answers if a.best and a.status == "found"]
    marks = {outcome: mark for outcome, mark in _MARKS.items() if outcome in result.counts}
    marks |= {"answer": _ANSWER | {"ls": ""}} if best else {}
    for axes, (x, y) in zip(panels, pairs, strict=True):
        rows = [row for row in result.rows if y in row.values or y == "outcome"]
        remarks = [f"{len(result.rows) - len(rows)} without a value"] * (
            len(rows) < len(result.rows)
        )
        drawn = 0
        for outcome, mark in _MARKS.items():
            # Each outcome is thinned by itself, so that a rare one is never lost.
            own = [row for row in rows if row.outcome == outcome]
            own = own[:: len(own) // (_MOST_MARKS + 1) + 1]
            drawn += len(own)
            _scatter(axes, own, x, y, mark)
        remarks += [f"{drawn} of {len(rows)} drawn"] * (drawn < len(rows))
        _scatter(axes, best, x, y, _ANSWER | {"ls": ""})
        axes.set(xlabel=result.header(x), title=result.header(y) if y in result.units else y)
        _name_ticks(axes)
        if all(type(row[x]) is int for row in rows):
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if y in result.outputs:
            ends = (result.bounds[y].low, result.bounds[y].high) if y in result.bounds else ()
            for bound in (bounds := [end for end in ends if end is not None]):
                axes.axhline(bound, **_BOUND)
                marks["bound of success"] = _BOUND
            points = [
                (_position(r[x]), r[y], r.succeeded, _MARKS[r.outcome]["color"]) for r in rows
            ]
            if off := _fit_scale(axes, points, bounds):
                remarks.append(f"{off} off the scale")
        if remarks:
            style.remark(axes, "; ".join(remarks))
    handles = [Line2D([], [], **mark) for mark in marks.values()]
    figure.legend(handles, list(marks), loc="upper left", bbox_to_anchor=(0.068, 1.0), ncols=6)
    return figure


def _scatter(axes: Axes, rows: Sequence[Row], x: str, y: str, mark: dict[str, Any]) -> None:
    values = [{**row.values, "outcome": row.outcome} for row in rows]
    if points := [(_position(v[x]), _position(v[y])) for v in values if y in v]:
        axes.plot(*zip(*points, strict=True), **mark)


def _fit_scale(
    axes: Axes, points: Sequence[tuple[Any, Any, bool, str]], bounds: Sequence[float]
) -> int:
    """Leave wild values off the scale, mark them at its edge, and return how many they are.

    Each point has its x and y, whether it is trusted to set the scale, and its colour.
    """
    if not points or any(isinstance(y, str) for _, y, _, _ in points):
        return 0
    ys, trusted = (np.array([point[n] for point in points]) for n in (1, 2))
    low, high = usual_range(ys[trusted], ys[~trusted], bounds)
    off = [point for point in points if not low <= point[1] <= high]
    span = max(high - low, 1e-3 * abs(high))
    if off or 0 < high - low < span:  # nor is rounding noise magnified
        room = [0.22 if beyond else 0.07 for beyond in (ys.min() < low, ys.max() > high)]
        spare = (span - (high - low)) / 2
        axes.set_ylim(low - spare - room[0] * span, high + spare + room[1] * span)
    edge: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
    for above, level, marker in ((True, 1.0, "^"), (False, 0.0, "v")):
        beyond = sorted((p for p in off if (p[1] > high) == above), key=lambda p: -abs(p[1] - low))
        beyond = beyond[:_MOST_MARKS]
        for colour in dict.fromkeys(point[3] for point in beyond):
            xs = [point[0] for point in beyond if point[3] == colour]
            axes.plot(xs, [level] * len(xs), marker, color=colour, gid="off-scale", **edge)
        left, right = axes.get_xlim()
        taken: list[float] = []
        for x, y, _, colour in beyond:
            # Where values would overlap, that of the furthest point is written.
            place = axes.xaxis.convert_units(x)  # type: ignore[no-untyped-call]
            share = (float(place) - left) / (right - left)
            if all(abs(share - other) > 0.13 for other in taken):
                taken.append(share)
                text, at = shown(float(f"{y:.4g}"), digits=6), (share, abs(level - 0.075))
                axes.text(
                    *at, text, transform=axes.transAxes, ha="center", va="center", size=8, c=colour
                )
    # Those just beyond would also be drawn in the margin that the values are written in.
    for line in (line for line in axes.lines if off and line.get_transform() is axes.transData):
        values = np.asarray(line.get_ydata(), float)
        line.set_ydata(np.where((low <= values) & (values <= high), values, np.nan))
    return len(off)


def _name_ticks(axes: Axes) -> None:
    """Shorten long names, such as paths, to the part in which they differ."""
    for axis in (axis for axis in (axes.xaxis, axes.yaxis) if axis.have_units()):
        places = axis.get_majorticklocs()
        names = axis.get_major_formatter().format_ticks(list(places))
        if max(map(len, names), default=0) > _LONGEST_NAME:
            skipped = max(0, len(commonprefix(names)) - 4)  # noqa: RUF071
            short = ["…" * (skipped > 0) + name[skipped:] for name in names]
            short = [n[:_LONGEST_NAME] + "…" * (len(n) > _LONGEST_NAME) for n in short]
            alike = len(set(short)) < len(short)
            axis.set_ticks(places, [f"{i}: " * alike + n for i, n in enumerate(short, 1)])


def _position(value: Any) -> Any:
    return value if type(value) in (int, float) else str(value)
