"""The matched columns of a file in SI units, each with its times, before any is cleaned."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from cosim.base.csv_table import agreed_unit, unit_factor
from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.logs.clock import epoch_unit
from cosim.logs.layout import Entry
from cosim.logs.matching import Match
from cosim.logs.saved import Column
from cosim.logs.wording import clipped

_STANDARD_GRAVITY = 9.80665  # [m/s^2]


@dataclass(frozen=True, eq=False)
class Series:
    """NaN is a missing time or value. Signals of one clock share the very same `t`."""

    t: Array  # [s]
    values: Array
    rows: NDArray[np.int64]

    def part(self, kept: NDArray[np.bool_]) -> "Series":
        return self if kept.all() else Series(self.t[kept], self.values[kept], self.rows[kept])


Piece = dict[str, Series]


class Converter:
    def __init__(self, units: Mapping[str, str], rate: float, notes: list[str]) -> None:
        self._units, self._rate, self._notes = units, rate, notes
        self._origin: Fraction | None = None  # [s] that is taken from every clock
        self._seconds: dict[Column | int, Array] = {}

    def pieces(
        self,
        columns: Mapping[int, list[Column]],
        signals: Mapping[str, Match],
        times: Mapping[str, Match | None],
    ) -> list[Piece]:
        counts = {name: len(columns[match.place]) for name, match in signals.items()}
        most = max(counts, key=counts.__getitem__)
        pieces: list[Piece] = [{} for _ in range(counts[most])]
        for name, match in signals.items():
            time = times[name]
            clocks = columns[time.place] if time else [c.clock for c in columns[match.place]]
            if counts[name] != counts[most] or len(clocks) not in (1, counts[most]):
                raise InputError(
                    f"{most} is in {counts[most]} pieces, {name} in {counts[name]} and its times "
                    f"in {len(clocks)}. Name columns that belong together."
                )
            for index, column in enumerate(columns[match.place]):
                t = self._times(clocks[index % len(clocks)], time, len(column.values))
                if len(t) != len(column.values):
                    raise InputError(
                        f"{name} has {len(column.values)} values for {len(t)} times. Name its own "
                        f'times: {name} = {{ column = "...", time = "..." }} in [log.columns].'
                    )
                pieces[index][name] = Series(t, self._si(name, column, match), column.row_numbers())
        return pieces

    def _si(self, name: str, column: Column, match: Match) -> Array:
        unit, entry = self._units[name], match.entry
        factor = self._factor(name, _stated(name, match, unit, column.unit), entry)
        values = (column.values + column.origin) * factor + entry.quantity("offset", unit)
        return np.where(np.abs(values) < 1e150, values, np.nan)

    def _factor(self, name: str, stated: str, entry: Entry) -> float:
        """A unit in the scenario replaces the file's. So does a scale, if the file's is no use."""
        unit = self._units[name]
        if entry.table and entry.unit is not None:
            with entry.table.at("unit"):
                return entry.scale * _conversion(entry.unit, unit)
        try:
            factor = _conversion(stated[:100], unit)
        except InputError as error:
            if entry.scale != 1:
                return entry.scale
            remedy = "Or give its unit in [log.columns], or false to leave it out."
            raise InputError(f"column {name!r}: {clipped(error, 200)} {remedy}") from None
        if factor != 1 and abs(entry.scale) != 1:
            self._notes.append(f"{name} is converted from {clipped(stated)}, and also scaled.")
        return entry.scale * factor

    def _times(self, clock: Column | None, match: Match | None, count: int) -> Array:
        if clock is None:
            return self._seconds.setdefault(count, np.arange(count) / self._rate)
        if clock not in self._seconds:
            values = np.where(np.abs(clock.values) < 1e30, clock.values, np.nan)
            known = values[~np.isnan(values)]
            first = float(known[0]) if known.size else 0.0
            entry = match.entry if match else Entry()
            stated = (
                _stated("t", match, "s", clock.unit) if match and clock.unit != "ns" else clock.unit
            )
            if clock.unit == "ns":  # dates, or a recorder's stamps
                entry = replace(entry, scale=1.0, unit=None)
            elif not stated and entry.unit is None and entry.scale == 1:
                stated = epoch_unit(clock.origin + first)
            factor = self._factor("t", stated, entry)
            origin = (clock.origin + Fraction(first)) * Fraction(repr(factor))
            self._origin = origin if self._origin is None else self._origin
            self._seconds[clock] = (values - first) * factor + float(origin - self._origin)
        return self._seconds[clock]


def _stated(name: str, match: Match, wanted: str, below: str) -> str:
    """A name's ending is its unit if it can be, unless a scale already converts it."""
    if below.strip(" -") and match.entry.unit is None:
        try:
            return agreed_unit(match.unit, below[:100], wanted, _conversion)
        except InputError as error:
            raise InputError(f"column {name!r}: {error} Or give it in [log.columns].") from None
    if match.ending and not match.unit and abs(match.entry.scale) == 1:
        with suppress(InputError):
            _conversion(match.ending, wanted)
            return match.ending
    return match.unit


def _conversion(stated: str, wanted: str) -> float:
    if wanted == "m/s^2" and stated.strip() in ("g", "G", "mg"):
        return _STANDARD_GRAVITY / (1000 if "m" in stated else 1)
    return unit_factor(stated, wanted)


def joined(pieces: list[Piece]) -> list[Piece]:
    """A piece whose times carry on from the last, by one step, is the same record."""
    groups = [[pieces[0]]]
    for piece in pieces[1:]:
        if all(_continues(groups[-1][-1][name].t, piece[name].t) for name in piece):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return [group[0] if len(group) == 1 else _as_one(group) for group in groups]


def _continues(before: Array, after: Array) -> bool:
    return len(before) > 1 and bool(0 < after[0] - before[-1] < 1.5 * np.median(np.diff(before)))


def _as_one(group: list[Piece]) -> Piece:
    whole, clocks = {}, {}
    for name, first in group[0].items():
        if id(first.t) not in clocks:
            clocks[id(first.t)] = np.concatenate([piece[name].t for piece in group])
        values = np.concatenate([piece[name].values for piece in group])
        whole[name] = Series(clocks[id(first.t)], values, np.arange(1, len(values) + 1))
    return whole
