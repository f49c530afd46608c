"""The report's section on models that were given the engine's inputs."""

from collections.abc import Mapping
from dataclasses import replace

from cosim.base.markup import Html, note, section, table, tag
from cosim.base.plotting import style
from cosim.results import figures, tables
from cosim.results.horizon import Horizon, Stretch
from cosim.results.result import Result

_ABOUT = (
    "Each model is given the {0}'s inputs and is restarted from the {0}'s state at every "
    "interval, so feedback cannot hide its errors."
)
_HEADER = ("Model", "Tolerance of", "Median", "Shortest", "Ended when", "Restarts that fell short")


def horizon_section(horizons: Mapping[str, Horizon], result: Result) -> Html:
    if not horizons:
        return Html()
    gaps = {model: horizon.gaps for model, horizon in horizons.items() if horizon.gaps}
    # The models' own stops and events belong to their closed-loop runs.
    engine = dict(list(result.runs.items())[:1])
    replayed = replace(result, gaps=gaps, runs=engine)
    with style.house_style():
        figure = figures.gap_figure(replayed, replayed.telling_gaps)
        plot = Html() if figure is None else tag("figure", Html(style.svg(figure)))
    return section(
        "How long each model holds",
        note(_ABOUT.format(next(iter(horizons.values())).against)),
        *(tag("p", horizon.sentence) for horizon in horizons.values()),
        table(_HEADER, map(_row, horizons.values())),
        plot,
    )


def _row(horizon: Horizon) -> tuple[str, ...]:
    shortest, short = horizon.shortest, sum(stretch.ended for stretch in horizon.stretches)
    return (
        horizon.model,
        horizon.tolerances_of or "–",
        _held(horizon.median),
        _held(shortest),
        (shortest and shortest.cause) or "–",
        f"{short} of {len(horizon.stretches)}",
    )


def _held(stretch: Stretch | None) -> str:
    if stretch is None:
        return "–"
    return ("" if stretch.ended else "at least ") + tables.seconds(stretch.held)
