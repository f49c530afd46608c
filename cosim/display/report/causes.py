"""The report's explanation: words, a stacked plot, paired events and the engine's convergence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.base.markup import Html, folded, note, section, table, tag
from cosim.base.plotting import style
from cosim.base.units import display_unit, show
from cosim.results.explanation import Cause, Explanation, Split
from cosim.results.result import Result

_COLOURS: dict[Cause, str] = {
    "linearisation": "#cc79a7",
    "simplification": "#009e73",
    "parameters": "#d55e00",
    "integration": "#0072b2",
    "contact": "#e69f00",
    "engine_contact": "#8c510a",
    "timing": "#f0e442",
    "indeterminate": "#6a51a3",
    "other_robot": "#a50f15",
    "step_size": "#56b4e9",
    "unresolved": "#aab2bd",
}
_MOST_POINTS, _FIRST_EVENTS = 500, 8


def cause_section(result: Result) -> Html:
    explanation = result.explanation
    if explanation is None:
        return Html()
    with style.house_style():
        figure = Html(style.svg(cause_figure(result, explanation)))
    return section(
        "Why they differ",
        *(tag("p", sentence) for sentence in explanation.sentences),
        tag("figure", figure),
        note("The bands sum to the gap. One below zero hides part of the others."),
        *_events(explanation),
        folded("Each gap at its largest, by cause", _parts(result, explanation)),
        folded("The engine's convergence", _convergence(result, explanation)),
    )


def cause_figure(result: Result, explanation: Explanation) -> Figure:
    figure, panels = style.sheet(len(explanation.leading), panel_height=1.9)
    shown: set[Cause] = set()
    for axes, (model, signal) in zip(panels, explanation.leading.items(), strict=True):
        split = explanation.splits[model][signal]
        _stack(axes, split)
        axes.set_title(f"{model}: {signal}")
        style.time_axis(axes, {plant: result.runs[plant] for plant in ("engine", model)})
        shown |= set(split.series)
    keys = {
        cause.replace("_", " "): {"color": colour, "linewidth": 7}
        for cause, colour in _COLOURS.items()
        if cause in shown
    }
    style.legend(figure, [], result.runs, more={"gap": {"color": style.INK}, **keys})
    return figure


def _stack(axes: Axes, split: Split) -> None:
    kept = np.linspace(0, len(split.t) - 1, _MOST_POINTS).astype(int)
    kept = np.unique(np.append(kept, split.t.searchsorted(split.time)))
    # A gap of timing lasts a sample or two, so thinning would drop it.
    spikes = np.flatnonzero(split.series.get("timing", []))[:_MOST_POINTS, None]
    kept = np.union1d(kept, np.clip(np.add(spikes, [-1, 0, 1]), 0, len(split.t) - 1))
    unit, factor = display_unit(split.unit, max(map(abs, split.parts.values())))
    t, above, below = split.t[kept], np.zeros(len(kept)), np.zeros(len(kept))
    for cause, part in split.series.items():
        for edge, side in ((above, np.maximum), (below, np.minimum)):
            band = side(factor * part[kept], 0)
            axes.fill_between(t, edge, edge + band, color=_COLOURS[cause], linewidth=0, alpha=0.85)
            edge += band
    axes.plot(t, above + below, color=style.INK, linewidth=1)
    axes.set_ylabel(f"[{unit or '1'}]")


def _events(explanation: Explanation) -> list[Html]:
    heading, *rows = explanation.event_rows()
    if not rows:
        return []
    meaning = note(
        "The engine's times are counted from those of exact. Each plant's state is taken one "
        "sample after its own event: the rate that changed most, and the rate that differs most."
    )
    shown, more = rows[:_FIRST_EVENTS], rows[_FIRST_EVENTS:]
    return [table(heading, shown), meaning, folded("Later events", table(heading, more))]


def _parts(result: Result, explanation: Explanation) -> Html:
    splits = [
        (model, name, found[name])
        for model, found in explanation.splits.items()
        for name in result.telling_gaps
        if name in found
    ]
    causes = [c for c in _COLOURS if any(c in split.parts for _, _, split in splits)]
    rows = [
        (
            model,
            tag("code", name),
            *(show(split.parts[c], split.unit) if c in split.parts else "–" for c in causes),
        )
        for model, name, split in splits
    ]
    return table(("Model", "Signal", *(cause.replace("_", " ") for cause in causes)), rows)


def _convergence(result: Result, explanation: Explanation) -> Html:
    units = {name: gap.unit for model in result.gaps.values() for name, gap in model.items()}
    rows = []
    for name in result.telling_gaps:
        found, unit = explanation.convergence[name], units[name]
        order = "–" if found.order is None else f"{found.order:.2f}"
        left = "not compared" if found.converged else "not extrapolated"
        if found.from_exact is not None:
            left = show(found.from_exact, unit)
        rows.append((tag("code", name), order, show(found.step_error, unit), left))
    return table(("Signal", "Order", "The step's error", "Extrapolated, from exact"), rows)
