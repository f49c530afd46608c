"""From series as they were logged to channels that a model can follow, saying what was dropped."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.logs.clock import is_coarse, last_of_each, spread
from cosim.logs.layout import Layout
from cosim.logs.log import Channel
from cosim.logs.series import Piece, Series
from cosim.logs.spikes import angle_spikes, is_wrapped, spikes
from cosim.logs.wording import counted, listed

_SLACK = 1e-9  # [s] by which rounding may move a time across the range's ends
_MOST_SPIKE_NOTES = 6


class Cleaner:
    def __init__(self, piece: Piece, inputs: Collection[str], row: str) -> None:
        """`row` is what the file's format calls one."""
        self._piece, self._inputs, self._row = dict(piece), inputs, row
        self.notes: list[str] = []

    def channels(
        self, layout: Layout, units: Mapping[str, str], smooth: Mapping[str, float]
    ) -> dict[str, Channel]:
        """Spikes are removed from the `smooth` signals."""
        copies = self._copies()
        self._drop_missing()
        self._order(copies)
        self._cut(layout.start, layout.end)
        if layout.remove_spikes:
            self._drop_spikes(units, smooth)
        found = {}
        for name, series in self._piece.items():
            values = series.values
            # A set-point may step by over half a turn, and mean it.
            if units[name] == "rad" and name not in self._inputs and is_wrapped(values):
                values = np.unwrap(values)
            found[name] = Channel(series.t, values)
        return found

    def _copies(self) -> set[str]:
        """The signals whose clock repeats because whole rows were written twice."""
        clocks: dict[int, list[str]] = {}
        for name, series in self._piece.items():
            clocks.setdefault(id(series.t), []).append(name)
        found: set[str] = set()
        for names in clocks.values():
            repeats = np.flatnonzero(np.diff(self._piece[names[0]].t) == 0)
            columns = (self._piece[name].values for name in names)
            differs = np.any([np.abs(v[repeats + 1] - v[repeats]) > 0 for v in columns], axis=0)
            found.update(names if differs.sum() <= 0.02 * len(repeats) else ())
        return found

    def _drop_missing(self) -> None:
        gaps, empty = [], []
        for name, series in list(self._piece.items()):
            known = ~np.isnan(series.t) & ~np.isnan(series.values)
            self._piece[name] = series.part(known)
            if not known.any():
                if name in self._inputs:
                    raise InputError(f"the input {name} has no values. Check its column.")
                empty.append(name)
                del self._piece[name]
            elif not known.all():
                gaps.append(f"{np.count_nonzero(~known)} of {len(known)} for {name}")
        if gaps:
            self.notes.append(f"Skipped {self._row}s with no value: {listed(gaps, 6, 80)}.")
        if empty:
            self.notes.append(f"Dropped {listed(empty)}, with no value in any {self._row}.")

    def _order(self, copies: Collection[str]) -> None:
        coarse, repeated = [], set()
        for name, series in self._piece.items():
            t = series.t
            for index in np.flatnonzero(np.diff(t) < 0)[:1]:
                raise InputError(
                    f"{self._row} {series.rows[index + 1]}: t runs backwards, by "
                    f"{t[index] - t[index + 1]:.6g} s, for {name}. Sort the {self._row}s, remove "
                    "that one, or split the log there."
                )
            if name not in copies and is_coarse(t):
                coarse.append(name)
                self._piece[name] = replace(series, t=spread(t))
            elif not (last := last_of_each(t)).all():
                repeated.update(series.rows[~last].tolist())
                self._piece[name] = series.part(last)
        if coarse:
            self.notes.append(
                f"Many {self._row}s of {listed(coarse, 4)} share a time stamp. They are taken as "
                "evenly spaced."
            )
        if repeated:
            self.notes.append(
                f"Dropped {counted(len(repeated), self._row)} whose time the next one repeats: "
                f"{listed(sorted(repeated))}."
            )

    def _cut(self, start: float, end: float) -> None:
        """Keep the range. Time counts from its first measurement at which every input is known."""
        piece = self._piece
        if all(name in self._inputs for name in piece):
            raise InputError("no measurement has a value. Check the columns.")
        first = min(series.t[0] for series in piece.values())
        span = max(series.t[-1] for series in piece.values()) - first
        inputs = [name for name in piece if name in self._inputs]
        asked, end = first + start, first + end + _SLACK
        known = max([asked, *(piece[name].t[0] for name in inputs)]) - _SLACK
        later = (s.t[s.t >= known] for name, s in piece.items() if name not in inputs)
        zero = min((times[0] for times in later if times.size), default=known)
        early, outside = False, []
        for name, series in list(piece.items()):
            kept = (series.t >= zero) & (series.t <= end)
            if name in inputs:
                held = max(0, int(series.t.searchsorted(zero + _SLACK, "right")) - 1)
                kept[:held], kept[held] = False, True
            else:
                early |= bool(((series.t >= asked) & (series.t < zero)).any())
            if kept.any():
                series = series.part(kept)
                piece[name] = replace(series, t=series.t - zero)
                piece[name].t[0] *= name not in inputs
            else:
                outside.append(name)
                del piece[name]
        if len(piece) == len(inputs):
            raise InputError(
                f"it spans {span:.6g} s, with no measurement in the range where every input is "
                "known. Check its times, and start and end in [log], which count from its first."
            )
        if early:
            self.notes.append(
                f"Dropped the first {known - asked:.3g} s, before every input has a value."
            )
        if outside:
            self.notes.append(f"Dropped {listed(outside)}, with no value in the time range.")
        last = max(series.t[-1] for series in piece.values())
        if ended := [name for name in inputs if _ends_early(piece[name], last)]:
            self.notes.append(f"The last value of {listed(ended)} is held long past its end.")

    def _drop_spikes(self, units: Mapping[str, str], smooth: Mapping[str, float]) -> None:
        found: dict[str, NDArray[np.int64]] = {}
        for name in [name for name in self._piece if name in smooth]:
            series = self._piece[name]
            t, x = series.t, series.values
            wild = angle_spikes(t, x) if units[name] == "rad" else spikes(t, x, smooth[name])
            if wild.any():
                found[name], self._piece[name] = series.rows[wild], series.part(~wild)
        for name, rows in list(found.items())[:_MOST_SPIKE_NOTES]:
            where = f"{self._row}{'s' * (len(rows) > 1)} {listed(rows)}"
            self.notes.append(f"Removed {counted(len(rows), 'spike')} from {name}, in {where}.")
        if others := list(found)[_MOST_SPIKE_NOTES:]:
            self.notes.append(f"Removed spikes from {listed(others)} too.")


def _ends_early(series: Series, last: float) -> bool:
    """Whether an input that was logged steadily stops long before the measurements do."""
    return len(series.t) > 10 and bool(last - series.t[-1] > 10 * np.diff(series.t).max())
