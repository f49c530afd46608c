"""Splits a gap into causes, by the differences between neighbours on the ladder of plants.

The rungs are linear, published, exact, a finer exact, the engine's limit at a step of zero, and the
engine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cosim.analysis.convergence import extrapolate
from cosim.analysis.events import first_contact, touches
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.explanation import Cause, Convergence, Split

# The runs that an explanation needs beside the plants' own.
HALF_STEP, QUARTER_STEP = "engine at half the step", "engine at a quarter of the step"
MATCHED = "exact with the engine's parameters"
REFINED = "exact at a finer accuracy"

# What separates each rung from the next one up.
_ABOVE: dict[str, Cause] = {"linear": "linearisation", "published": "simplification"}
# Without convergence, the finest run stands in for the limit only after a contact, and where the
# engine's runs agree among themselves to this share of their distance from `exact`.
_SETTLED = 0.25


@dataclass(frozen=True, eq=False)
class Ladder:
    """One signal from every plant, at the engine's times. A rung is NaN where it has no value."""

    t: Array
    rungs: Sequence[tuple[str, Array, Cause]]  # each with the cause up to the next
    engine: Array
    convergence: Convergence
    spread: Array  # of the engine's three runs
    first_contact: int  # the sample of the engine's first slip, lift-off, impact or stop

    def split(self, model: str, unit: str) -> Split:
        first = [name for name, _, _ in self.rungs].index(model)
        below = self.rungs[first][1]
        gap = below - self.engine
        count = int(np.isfinite(gap).all(axis=1).sum())
        size = np.linalg.norm(gap[:count], axis=1)
        along = gap[:count] / np.where(size > 0, size, 1.0)[:, None]
        series: dict[Cause, Array] = {}
        rungs = self.rungs[first:]
        uppers = [values for _, values, _ in rungs[1:]] + [self.engine]
        for (_, lower, cause), upper in zip(rungs, uppers, strict=True):
            series[cause] = np.nan_to_num(((lower - upper)[:count] * along).sum(axis=1), nan=0.0)
        # Until something touches, what is left between `exact` and the engine is not contact's.
        untouched = np.arange(count) < self.first_contact
        left = np.where(untouched, series["contact"], 0.0)
        series["contact"] = np.where(untouched, 0.0, series["contact"])
        if left.any():
            series["unresolved"] = left
        complete = np.all([np.isfinite(values[:count]).all(axis=1) for values in uppers], axis=0)
        if not complete.all():
            rest = np.where(complete, 0.0, size - sum(series.values()))
            # A gap that opens at a contact, and that every step shows alike, is the contact's.
            before = size[: self.first_contact].max(initial=0.0)
            opened = np.maximum(self.spread[:count], before) < _SETTLED * size
            opened &= ~untouched
            series["contact"] = series["contact"] + rest * opened
            series["unresolved"] = left + rest * ~opened
            series = {cause: part for cause, part in series.items() if part.any()}
        worst = int(size.argmax())
        parts = sorted(series.items(), key=lambda item: (-item[1][worst], item[0] == "contact"))
        at_worst = {cause: float(part[worst]) for cause, part in parts} or {"unresolved": 0.0}
        if not complete[worst]:
            # There, a zero means "not known".
            at_worst = {cause: part for cause, part in at_worst.items() if part} or at_worst
        return Split(unit, self.t[:count], series, float(self.t[worst]), at_worst)

    @property
    def limit(self) -> Array:
        return self.rungs[-1][1]

    @property
    def exact(self) -> Array:
        """The exact model's values, with the engine's parameters and at the finer accuracy."""
        return self.rungs[-2][1]


def ladder(
    runs: Mapping[str, Recording], gaps: Mapping[str, Mapping[str, Array]], columns: Sequence[str]
) -> Ladder:
    """The ladder of one signal, or of a position's axes, from each run's gap to the engine."""
    t, engine = runs["engine"].t, np.column_stack([runs["engine"][column] for column in columns])

    def values(name: str) -> Array:
        padded = np.full((len(t), len(columns)), np.nan)
        if gaps[name].keys() >= set(columns):
            own = np.column_stack([gaps[name][column] for column in columns])
            padded[: len(own)] = engine[: len(own)] + own
        return padded

    rungs = [(name, values(name), cause) for name, cause in _ABOVE.items() if name in runs]
    if MATCHED in runs:
        rungs.append(("exact", values("exact"), "parameters"))
    nearest = MATCHED if MATCHED in runs else "exact"
    solved, refined = values(nearest), values(REFINED)
    rungs.append((nearest, solved, "integration"))
    # The finer run may end a sample sooner or later.
    rungs.append((REFINED, np.where(np.isfinite(solved + refined), refined, solved), "contact"))
    engines = [values(name) for name in ("engine", HALF_STEP, QUARTER_STEP)]
    spread = np.maximum(*(np.linalg.norm(run - engines[2], axis=1) for run in engines[:2]))
    first = first_contact(runs["engine"])
    # A stop or a bounce may come and go between samples, and a gentle touch is no event.
    ended = runs[nearest].stop
    if ended.reason == "outside_model" and (touches(runs["engine"]) or "its stop" in ended.detail):
        first = min(first, len(runs[nearest].t))
    limit, convergence = _limit(engines, rungs[-1][1], spread, first)
    rungs.append(("limit", limit, "step_size"))
    return Ladder(t, rungs, engines[0], convergence, spread, first)


def _limit(
    engines: Sequence[Array], exact: Array, spread: Array, contact: int
) -> tuple[Array, Convergence]:
    """Extrapolate the engine's runs to a step of zero; NaN where that is not possible."""
    count = min(int(np.isfinite(values).all(axis=1).sum()) for values in engines)
    modelled = min(count, int(np.isfinite(exact).all(axis=1).sum()))
    limit = np.full_like(exact, np.nan)
    # An impact after `exact` has ended does not spoil the smooth motion before it.
    for span in dict.fromkeys((count, modelled)):
        found = extrapolate(*(values[:span] for values in engines))
        if found.converged and span > 1:
            limit[:span] = found.value
            apart = _largest(exact - limit) if modelled > 1 else None
            return limit, Convergence(found.order, True, _largest(engines[0] - limit), apart)
    finest = engines[2]
    settled = spread < _SETTLED * np.linalg.norm(exact - finest, axis=1)
    settled[:contact] = False
    limit[settled] = finest[settled]
    order = extrapolate(*(values[:count] for values in engines)).order
    return limit, Convergence(order, False, float(np.nanmax(spread)), None)


def _largest(differences: Array) -> float:
    return float(np.nanmax(np.linalg.norm(differences, axis=1)))
