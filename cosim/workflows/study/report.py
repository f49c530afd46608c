"""A study's plots, its page, and its card in a notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cosim.base.errors import InputError, unknown
from cosim.base.markup import Html, folded, note, section, table, tag
from cosim.base.notebook import card, image
from cosim.base.plotting import style
from cosim.base.plotting.choice import chosen
from cosim.display.report.document import banner, document
from cosim.workflows.study.record import Row, StudyRecord, listed, shown

_MOST_PANELS, _MOST_MARKS, _MOST_ROWS = 12, 500, 300
_MARKS: dict[str, dict[str, Any]] = {
    "success": {"color": "#0072b2", "marker": "o", "markersize": 4, "ls": ""},
    "failure": {"color": "#d55e00", "marker": "x", "markersize": 5, "ls": ""},
    "impossible": {"color": style.MUTED, "marker": "s", "markersize": 4, "ls": ""},
    "error": {"color": "#cc79a7", "marker": "D", "markersize": 4, "ls": ""},
}
_ANSWER: dict[str, Any] = {"color": style.INK, "marker": "o", "markersize": 8, "mfc": "none"}


def plots(result: StudyRecord) -> dict[str, str]:
    """SVG by name."""
    with style.house_style():
        drawn = {"answers": _answer_figure(result), "runs": _run_figure(result)}
        return {name: style.svg(figure) for name, figure in drawn.items() if figure}


def plot(result: StudyRecord, figure: str, outputs: Sequence[object]) -> Figure:
    figures = {"runs": _run_figure, "answers": _answer_figure}
    if not isinstance(figure, str) or figure not in figures:
        raise unknown("figure", str(figure), figures)
    with style.house_style():
        drawn = figures[figure](result, chosen(outputs, result.outputs, "output"))
    if drawn is None:
        raise InputError("this study has no searches or yields over a grid. Choose 'runs'.")
    return drawn


def notebook_card(result: StudyRecord) -> Html:
    terms = note(f"{result.scenario} on {result.plant}. Success: {result.criteria}.")
    return card(
        "STUDY" if result.passed else "INCOMPLETE",
        None if result.passed else False,
        result.study,
        tag("div", *(tag("p", text) for text in result.sentences[:_MOST_PANELS]), terms),
        *(image(svg, name) for name, svg in plots(result).items()),
        _runs(result, "to_pandas()"),
        _sensitivities(result),
        warnings=result.warnings,
    )


def render_study(result: StudyRecord, drawn: Mapping[str, str]) -> str:
    figures = {name: tag("figure", Html(svg)) for name, svg in drawn.items()}
    several = len(result.sentences) > 1
    return document(
        result.study,
        _header(result),
        section(
            "Answers",
            figures.get("answers", ""),
            tag("ul", *(tag("li", text) for text in result.sentences)) if several else "",
        ),
        section("Runs", figures.get("runs", ""), _runs(result)),
        _sensitivities(result),
        section("Versions", table((), result.versions.items())),
        folded("The study", tag("pre", result.resolved_study)),
    )


def _header(result: StudyRecord) -> Html:
    state, badge = ("unjudged", "Study") if result.passed else ("failed", "Incomplete")
    found = sum(answer.status == "found" for answer in result.answers)
    title = f"{found} of {len(result.answers)} searches have an answer."
    if len(result.sentences) == 1:
        title = result.sentences[0]
    elif not result.answers:
        title = f"{result.counts.get('success', 0)} of {len(result.rows)} designs succeed."
    terms = note(f"{result.scenario} on {result.plant}. Success: {result.criteria}.")
    return banner(
        state, badge, title, result.study, result.description, terms, warnings=result.warnings
    )


def _runs(result: StudyRecord, whole: str = "runs.csv") -> Html:
    rows = (
        (
            row.plant,
            *(shown(row.values.get(n)) for n in result.units),
            row.outcome,
            row.finding.detail,
        )
        for row in result.rows[:_MOST_ROWS]
    )
    header = ("plant", *map(result.header, result.units), "outcome", "detail")
    count = len(result.rows)
    title = f"All {count} runs"
    if count > _MOST_ROWS:
        title = f"The first {_MOST_ROWS} of {count} runs; {whole} has them all"
    return folded(title, table(header, rows))


def _sensitivities(result: StudyRecord) -> Html:
    rows = [
        (
            *(result.header(s.output), result.header(s.variable)),
            *(shown(value, "", 3) for value in (s.slope, s.standard_error, s.scaled, s.r_squared)),
            str(s.points),
        )
        for s in result.sensitivities
    ]
    header = ("Of", "To", "Slope", "Standard error", "Scaled", "R²", "Points")
    about = (
        "Slopes of a least-squares plane over the whole range. A scaled slope is in standard "
        "deviations of both. Where R² is low, read the plots instead."
    )
    return section("Sensitivities", note(about), table(header, rows)) if rows else Html()


def _answer_figure(result: StudyRecord, outputs: Sequence[str] = ()) -> Figure | None:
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
        if missing := sum(answer.status != "found" for answer in result.answers):
            style.remark(axes, f"{missing} without an answer")
    if others:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper left", ncols=4)
    return figure


def _run_figure(result: StudyRecord, outputs: Sequence[str] = ()) -> Figure | None:
    """Where designs succeed, then each output against each variable."""
    names = list(result.variables)
    pairs = [(names[0], name) for name in names[1:2] if not outputs]
    pairs += [(name, output) for output in outputs or result.outputs for name in names]
    rows = result.rows[:: -(-len(result.rows) // _MOST_MARKS)]
    pairs = (pairs if outputs else pairs[:_MOST_PANELS]) or [(names[0], "outcome")]
    figure, panels = style.sheet(len(pairs), panel_height=2.2)
    best = [a.best for a in result.answers if a.best and a.status == "found"]
    for axes, (x, y) in zip(panels, pairs, strict=True):
        for outcome, mark in _MARKS.items():
            _scatter(axes, [row for row in rows if row.outcome == outcome], x, y, mark)
        _scatter(axes, best, x, y, _ANSWER | {"ls": ""})
        axes.set(xlabel=result.header(x), title=result.header(y) if y in result.units else y)
        if len(rows) < len(result.rows):
            style.remark(axes, f"{len(rows)} of {len(result.rows)} runs")
    marks = {outcome: mark for outcome, mark in _MARKS.items() if outcome in result.counts}
    marks |= {"answer": _ANSWER | {"ls": ""}} if best else {}
    handles = [Line2D([], [], **mark) for mark in marks.values()]
    figure.legend(handles, list(marks), loc="upper left", bbox_to_anchor=(0.068, 1.0), ncols=5)
    return figure


def _scatter(axes: Axes, rows: Sequence[Row], x: str, y: str, mark: Mapping[str, Any]) -> None:
    values = [{**row.values, "outcome": row.outcome} for row in rows]
    if points := [(_position(v[x]), _position(v[y])) for v in values if y in v]:
        axes.plot(*zip(*points, strict=True), **mark)


def _position(value: Any) -> Any:
    return value if type(value) in (int, float) else str(value)
