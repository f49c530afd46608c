"""Splits a gap into causes, by the differences between neighbours on the ladder of plants.

The rungs are linear, published, exact with ideal contact, exact, a finer exact, the engine's limit
at a step of zero, and the engine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cosim.analysis.convergence import extrapolate
from cosim.analysis.events import Mask
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.explanation import Cause, Convergence, Split

# The runs that an explanation needs beside the plants' own. The scenario's `exact` has either ideal
# or Coulomb contact, and the other is run too if the robot has anything to touch.
HALF_STEP, QUARTER_STEP = "engine at half the step", "engine at a quarter of the step"
IDEAL, COULOMB = "exact with ideal contact", "exact with Coulomb contact"
MATCHED = "exact with the engine's parameters"
REFINED = "exact at a finer accuracy"
ENGINES = ("engine", HALF_STEP, QUARTER_STEP)

# The models that may be there, from the lowest up, each with what separates it from the next.
_RUNGS: dict[str, Cause] = {
    "linear": "linearisation",
    "published": "simplification",
    IDEAL: "contact",
    "exact": "parameters",
    COULOMB: "parameters",
    MATCHED: "integration",
}
# A gap stands out from the spread of the engine's runs, or from what went before, at this ratio.
_STANDS_OUT = 4.0
# The engine's runs close in on `exact` if a quarter of the step leaves this share of the distance.
_CLOSER = 0.6


class Contacts(NamedTuple):
    """Where contact bears on a comparison. A sample that never comes is the count of samples."""

    first: int  # the sample of the first slip, lift-off, touch or stop on either plant
    first_blow: int
    indeterminate: int  # the sample from which rigid bodies leave the motion open
    # By run, the samples at which either it or the engine has had a blow that the other awaits.
    out_of_step: Mapping[str, Mask]
    upset: int | None = None  # the sample at which it or a partner collided, or a partner stopped


@dataclass(frozen=True, eq=False)
class Ladder:
    """One signal from every plant, at the engine's times. A rung is NaN where it has no value."""

    t: Array
    rungs: Sequence[tuple[str, Array, Cause]]  # each with the cause up to the next
    engine: Array
    convergence: Convergence
    extrapolated: int  # the samples up to which the limit is more than the finest run
    spread: Array  # of the engine's three runs, the largest so far
    # The largest of each from `exact`, blows aligned, if that went on past a contact.
    distances: tuple[float, ...]
    contacts: Contacts
    mistimed: Mask  # where a blow has made the signal jump on only one of `exact` and the engine

    def split(self, model: str, unit: str) -> Split:
        rungs = self.rungs[[name for name, _, _ in self.rungs].index(model) :]
        gap = rungs[0][1] - self.engine
        count = int(np.isfinite(gap).all(axis=1).sum())
        size = np.linalg.norm(gap[:count], axis=1)
        along = gap[:count] / np.where(size > 0, size, 1.0)[:, None]
        before = float(size[: self.contacts.first].max(initial=0.0))
        series: dict[Cause, Array] = {}

        def add(cause: Cause, part: Array) -> None:
            series[cause] = series.get(cause, 0.0) + part

        # From each rung that has a value to the next that has one.
        lower, adjacent = rungs[0][1][:count], np.ones(count, dtype=bool)
        uppers = [*((name, values) for name, values, _ in rungs[1:]), ("engine", self.engine)]
        for (_, _, cause), (name, values) in zip(rungs, uppers, strict=True):
            known = np.asarray(np.isfinite(values[:count]).all(axis=1))
            part = np.where(known, ((lower - values[:count]) * along).sum(axis=1), 0.0)
            if cause == "engine_contact":
                for share, rows in self._remainder(count).items():
                    add(share, part * (adjacent & rows))
            else:
                add(cause, part * adjacent)
            # A model that has ended leaves a hole. What a contact opens across it is contact's.
            opened = self._opened(np.abs(part), before, name) & ~adjacent
            add("contact", part * opened)
            add("unresolved", part * ~(adjacent | opened))
            lower, adjacent = np.where(known[:, None], values[:count], lower), known
        # Where the motion magnifies every small error, none of them is to blame.
        scattered = self.scattered[:count]
        add("unresolved", series["integration"] * scattered)
        series["integration"] = series["integration"] * ~scattered
        if self.contacts.upset is not None:
            _blame_others(series, self.contacts.upset)
        return self._at_worst(series, size, unit, [values for _, values in uppers])

    def _at_worst(
        self, series: Mapping[Cause, Array], size: Array, unit: str, uppers: Sequence[Array]
    ) -> Split:
        count, worst = len(size), int(size.argmax())
        complete = np.all([np.isfinite(values[:count]).all(axis=1) for values in uppers], axis=0)
        rare = ("engine_contact", "timing", "indeterminate", "other_robot", "unresolved")
        series = {
            cause: part
            for cause, part in series.items()
            if part.any() or (complete.all() and cause not in rare)
        }
        parts = sorted(series.items(), key=lambda item: (-item[1][worst], item[0] == "contact"))
        at_worst = {cause: float(part[worst]) for cause, part in parts} or {"unresolved": 0.0}
        if not complete[worst]:
            # There, a zero means "not known".
            at_worst = {cause: part for cause, part in at_worst.items() if part} or at_worst
        return Split(unit, self.t[:count], series, float(self.t[worst]), at_worst)

    def _opened(self, size: Array, before: float, upper: str) -> Mask:
        """Where a gap up to this rung is far larger than it was `before` any contact."""
        floor = np.full(len(size), before)
        if upper in ("limit", "engine"):
            floor = np.maximum(floor, self.spread[: len(size)])
            # With `exact` at hand, it is the engine's limit that is missing.
            floor[np.isfinite(self.exact[: len(size)]).all(axis=1)] = np.inf
        opened: Mask = size > _STANDS_OUT * floor
        opened[: self.contacts.first] = False
        return opened

    def _remainder(self, count: int) -> dict[Cause, Mask]:
        """At each sample, what is to blame for the gap between `exact` and the engine's limit."""
        rows, contacts, mistimed = np.arange(count), self.contacts, self.mistimed[:count]
        left = _so_far(np.where(self.mistimed[:, None], 0.0, self.exact - self.limit))[:count]
        before = left[: contacts.first].max(initial=0.0)
        # A blow falls anywhere within a step, so the step's error after one is not smooth.
        noise = np.where(rows >= contacts.first_blow, self.spread[:count], 0.0)
        real = (rows >= contacts.first) & (left > np.maximum(noise, 2 * before)) & ~mistimed
        is_open = rows >= contacts.indeterminate
        is_open &= left > 2 * left[: contacts.indeterminate].max(initial=0.0)
        return {
            "timing": mistimed,
            "engine_contact": real & ~is_open,
            "indeterminate": real & is_open,
            "unresolved": ~(real | mistimed),
        }

    @property
    def limit(self) -> Array:
        return self.rungs[-1][1]

    @property
    def exact(self) -> Array:
        """The exact model's values, with the engine's parameters and at the finer accuracy."""
        return self.rungs[-2][1]

    @property
    def scattered(self) -> Mask:
        """Where, after a contact, the engine's runs lead neither to `exact` nor anywhere else."""
        lost = np.isnan(self.limit).any(axis=1) & np.isfinite(self.exact).all(axis=1)
        return lost & (np.arange(len(self.t)) >= self.contacts.first) & np.isfinite(self.spread)


def ladder(
    runs: Mapping[str, Recording],
    gaps: Mapping[str, Mapping[str, Array]],
    columns: Sequence[str],
    contacts: Contacts,
    jumps: bool,
) -> Ladder:
    """The ladder of one signal, or of a position's axes, from each run's gap to the engine.

    `jumps` says whether a blow can change the signal at once, as it does a velocity.
    """
    t, engine = runs["engine"].t, np.column_stack([runs["engine"][column] for column in columns])

    def values(name: str) -> Array:
        padded = np.full((len(t), len(columns)), np.nan)
        if gaps[name].keys() >= set(columns):
            own = np.column_stack([gaps[name][column] for column in columns])
            padded[: len(own)] = engine[: len(own)] + own
        return padded

    def in_step(found: Array, name: str) -> Array:
        """As if this run had had its blows when the engine did."""
        rows = contacts.out_of_step[name]
        return engine + _bridged(found - engine, rows) if jumps and rows.any() else found

    causes = {name: cause for name, cause in _RUNGS.items() if name in runs}
    if COULOMB in runs:
        causes["exact"] = "contact"
    causes[list(causes)[-1]] = "integration"
    rungs = [(name, values(name), cause) for name, cause in causes.items()]
    solved, refined = rungs[-1][1], values(REFINED)
    # The finer run may end a sample sooner or later.
    exact = np.where(np.isfinite(solved + refined), refined, solved)
    engines = [engine, *(in_step(values(name), name) for name in ENGINES[1:])]
    spread = np.maximum(*(_so_far(run - engines[2]) for run in engines[:2]))
    spread[np.isnan(sum(engines)).any(axis=1)] = np.nan
    aligned = in_step(exact, REFINED)
    limit, extrapolated, convergence = _limit(
        engines, aligned, spread, contacts.first, len(runs["exact"].t)
    )
    through = np.isfinite(exact[contacts.first + 1 :]).any()
    distances = tuple(float(_so_far(aligned - run)[-1]) for run in engines if through)
    mistimed = contacts.out_of_step[REFINED] & jumps
    limit[mistimed] = np.where(np.isnan(limit), engines[2], limit)[mistimed]
    rungs += [(REFINED, exact, "engine_contact"), ("limit", limit, "step_size")]
    return Ladder(
        t, rungs, engine, convergence, extrapolated, spread, distances, contacts, mistimed
    )


def _blame_others(series: dict[Cause, Array], upset: int) -> None:
    """Once it stands out after an upset, no gap from `exact` up to the engine is split."""
    between_models = ("linearisation", "simplification", "parameters")
    causes = [cause for cause in series if cause not in between_models]
    whole = np.sum([series[cause] for cause in causes], axis=0)
    rows = np.maximum.accumulate(np.abs(whole)) > 2 * np.abs(whole[:upset]).max(initial=0.0)
    series |= {cause: series[cause] * ~rows for cause in causes}
    series["other_robot"] = whole * rows


def _limit(
    engines: Sequence[Array], exact: Array, spread: Array, contact: int, compared: int
) -> tuple[Array, int, Convergence]:
    """The engine's runs at a step of zero, NaN where unknown, and how many are extrapolated."""
    count = int(np.isfinite(spread).sum())
    modelled = min(count, compared, int(np.isfinite(exact).all(axis=1).sum()))
    limit, extrapolated = np.full_like(exact, np.nan), 0
    # An impact does not spoil the smooth motion before it.
    for span in dict.fromkeys((count, modelled, min(contact, modelled))):
        if span > 1 and (found := extrapolate(*(run[:span] for run in engines))).converged:
            limit[:span], extrapolated = found.value, span
            if span >= modelled:
                apart = _largest((exact - limit)[:modelled]) if modelled > 1 else None
                error = _largest(engines[0] - limit)
                return limit, span, Convergence(found.order, True, error, apart)
    # After a contact the finest run stands in, if the runs agree or close in on `exact`.
    coarse, finest = (_so_far(exact - run) for run in (engines[0], engines[2]))
    usable = (_STANDS_OUT * spread < finest) | (finest <= _CLOSER * coarse)
    usable[:contact] = False
    limit[usable] = engines[2][usable]
    order = extrapolate(*(run[:count] for run in engines)).order
    return limit, extrapolated, Convergence(order, False, float(np.nanmax(spread)), None)


def _bridged(values: Array, rows: Mask) -> Array:
    """In these rows, the values of the next row that is not one of them."""
    kept = np.flatnonzero(~rows)
    return values[kept[np.minimum(kept.searchsorted(np.arange(len(rows))), len(kept) - 1)]]


def _so_far(differences: Array) -> Array:
    """At each sample, the largest size up to it. A gap that passes through zero has not closed."""
    return np.fmax.accumulate(np.nan_to_num(np.linalg.norm(differences, axis=1)))


def _largest(differences: Array) -> float:
    return float(np.nanmax(np.linalg.norm(differences, axis=1)))
