"""The report's section on models that were given the engine's inputs."""

from dataclasses import replace

from cosim.base.markup import Html, folded, note, section, table, tag
from cosim.display.workbench.targets import Links
from cosim.results import tables
from cosim.results.horizon import Horizon, Stretch
from cosim.results.result import Result

_ABOUT = (
    "Each model is given the {0}'s inputs and is restarted from the {0}'s state at every "
    "interval, so feedback cannot hide its errors."
)
_HEADER = ("Model", "Tolerance of", "Median", "Shortest", "Ended when", "Restarts that fell short")


def horizon_section(result: Result, links: Links) -> Html:
    if not (horizons := result.horizons):
        return Html()
    gaps = {model: horizon.gaps for model, horizon in horizons.items() if horizon.gaps}
    replayed = replace(result, gaps=gaps)
    return section(
        "How long each model holds",
        note(_ABOUT.format(next(iter(horizons.values())).against)),
        *(tag("p", horizon.sentence) for horizon in horizons.values()),
        table(_HEADER, map(_row, horizons.values())),
        folded("Their largest gaps", tables.gaps(replayed, replayed.telling_gaps, links)),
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
