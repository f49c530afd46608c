"""From a file, and what a scenario says of it, to logs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.base.section import PlacedError
from cosim.logs.attitude import QUATERNION, Attitude, angles
from cosim.logs.cleaning import Cleaner
from cosim.logs.csv_file import CsvFile
from cosim.logs.draft import draft
from cosim.logs.formats import load, open_log
from cosim.logs.layout import Entry, Layout
from cosim.logs.log import Channel, Log
from cosim.logs.matching import Match, Matcher, MismatchError, Names
from cosim.logs.saved import Saved
from cosim.logs.series import Converter, Piece, joined
from cosim.logs.wording import clipped, listed


@dataclass(frozen=True)
class Wanted:
    """The signals that a log may hold, with their SI units."""

    inputs: Mapping[str, str]  # it must hold them all
    measured: Mapping[str, str]  # and one of these
    usual: Sequence[str]  # those of `measured` that a draft shows
    smooth: Mapping[str, float]  # those that lose their spikes, from this share of their range up
    # Called only if the log has a quaternion. Without it, none is looked for.
    attitude: Callable[[], Attitude] | None = None

    @property
    def units(self) -> dict[str, str]:
        quaternion = dict.fromkeys(QUATERNION if self.attitude else (), "1")
        return {"t": "s", **quaternion, **self.measured, **self.inputs}


def read_file(path: Path, wanted: Wanted, layout: Layout) -> list[Log]:
    units = wanted.units
    for name, table in layout.places.items():
        if name not in units:
            hint = suggest(name, units)
            hint = hint if hint.startswith("Did") else f"Choose from: {listed(units, 30)}."
            raise table.error(name, f"the robot has no such signal. Write ours = theirs. {hint}")
    names, (suffix, raw) = Names(units, layout), load(path)
    try:
        saved = open_log(path, suffix, raw, names.signal)
        del raw
        try:
            with np.errstate(all="ignore"):
                return _logs(str(path), saved, names, wanted)
        except MismatchError as error:
            table_ = draft(saved, units, list(wanted.inputs), wanted.usual, layout)
            raise InputError(f"{error} {table_}") from None
    except PlacedError:
        raise
    except InputError as error:
        placed = str(error).startswith(("row ", "column ", "line ", "record ", "sample ", "mess"))
        raise InputError(f"{path}{',' if placed else ':'} {error}") from None


def _logs(source: str, saved: Saved, names: Names, wanted: Wanted) -> list[Log]:
    layout, units = names.layout, wanted.units
    matcher = Matcher(saved, names, nested=not isinstance(saved, CsvFile))
    signals, constants = matcher.signals(), _constants(layout, wanted)
    attitude = _attitude(signals, wanted)
    for name in wanted.inputs:
        if name not in signals and name not in constants:
            raise MismatchError(
                f"the column {name!r} is missing. An input that was constant may be given as "
                "{ value = 0 }."
            )
    if all(name in wanted.inputs for name in signals):
        raise MismatchError("no column is a measurement.")
    times = {name: matcher.time(match) for name, match in signals.items()}
    clocks = {match.place for match in times.values() if match}
    settings = _Settings(saved, matcher, layout)
    places = {match.place for match in signals.values()} | clocks | settings.places
    columns = saved.read(sorted(places), clocks)
    notes = [*layout.notes, *saved.notes]
    pieces = joined(Converter(units, layout.rate, notes).pieces(columns, signals, times))
    # What the scenario's own table leaves out is no surprise.
    ignored = [n for p, n in enumerate(saved.main_names) if n and p not in places]
    if ignored and not layout.columns:
        notes.append(f"Ignored columns: {listed(ignored)}.")
    stated = settings.values({place: columns[place][0].values for place in settings.places})

    logs = []
    for number, piece in enumerate(pieces, 1):
        cleaner = Cleaner(_with_angles(piece, attitude), wanted.inputs, saved.row)
        channels = cleaner.channels(layout, units, wanted.smooth) | constants
        logs.append(
            Log(
                source if len(pieces) == 1 else f"{source} (piece {number})",
                {name: channels[name] for name in wanted.inputs},
                {name: channels[name] for name in wanted.measured if name in channels},
                stated,
                tuple(dict.fromkeys([*notes * (number == 1), *cleaner.notes])),
            )
        )
    return logs


def _constants(layout: Layout, wanted: Wanted) -> dict[str, Channel]:
    found = {}
    for name, entry in layout.columns.items():
        if entry and entry.column is None:
            if name not in wanted.inputs:
                raise layout.places[name].error(name, "only an input can be given a value.")
            value = entry.quantity("value", wanted.inputs[name])
            found[name] = Channel(np.zeros(1), np.array([value]))
    return found


def _attitude(signals: dict[str, Match], wanted: Wanted) -> Attitude | None:
    """Settle whether the angles come from a quaternion, and drop what then goes unused.

    A column that the scenario names comes before one that is found by its own name.
    """
    parts = [name for name in QUATERNION if name in signals]
    if not parts or wanted.attitude is None:
        return None
    is_named = any(signals[name].entry.column is not None for name in parts)
    if is_named and (lacking := [name for name in QUATERNION if name not in parts]):
        raise InputError(f"the quaternion lacks {listed(lacking)}. Add it to [log.columns].")
    attitude = wanted.attitude() if len(parts) == 4 else None
    for name in attitude.signals if attitude and is_named else ():
        if name in signals and signals[name].entry.column is None:
            del signals[name]
    if attitude and not all(name in signals for name in attitude.signals):
        return attitude
    for name in parts:
        del signals[name]
    return None


def _with_angles(piece: Piece, attitude: Attitude | None) -> Piece:
    if attitude is None:
        return piece
    parts = [piece[name] for name in QUATERNION]
    if any(part.t is not parts[0].t for part in parts):
        raise InputError("qx, qy, qz and qw have different times. Take them from one message.")
    turns = angles(np.column_stack([part.values for part in parts]), attitude.axes)
    found = {n: replace(parts[0], values=v) for n, v in zip(attitude.signals, turns.T, strict=True)}
    return found | {name: series for name, series in piece.items() if name not in QUATERNION}


class _Settings:
    """`[log.settings]`, with what it takes from the file's scalars or its constant columns."""

    def __init__(self, saved: Saved, matcher: Matcher, layout: Layout) -> None:
        self._saved, self._stated = saved, layout.settings
        self._matches: dict[Entry, Match] = {}
        for key, value in layout.settings.items():
            for entry in _entries(value):
                if entry.column not in saved.scalars:
                    try:
                        self._matches[entry] = matcher.find(entry, key)
                    except MismatchError as error:
                        own = f" It states {listed(saved.scalars)}." if saved.scalars else ""
                        raise InputError(f"{error}{own} Correct [log.settings].") from None
        self.places = {match.place for match in self._matches.values()}

    def values(self, columns: Mapping[int, Any]) -> dict[str, object]:
        def resolved(value: Any) -> Any:
            if isinstance(value, list):
                return [resolved(item) for item in value]
            return self._value(value, columns) if isinstance(value, Entry) else value

        return {key: resolved(value) for key, value in self._stated.items()}

    def _value(self, entry: Entry, columns: Mapping[int, Any]) -> float | str:
        name, unit = clipped(entry.column), entry.unit
        if match := self._matches.get(entry):
            values = np.unique(columns[match.place][np.isfinite(columns[match.place])])
            if len(values) != 1:
                raise InputError(f"{name!r} is not one constant, as [log.settings] needs.")
            number, unit = float(values[0]), match.unit if unit is None else unit
        else:
            stated = self._saved.scalars[str(entry.column)]
            # Text could name a file of code, and a log is only data.
            if isinstance(stated, str) or not abs(stated) < 1e30:
                raise InputError(f"{name!r} is not a usable number, as [log.settings] needs.")
            number = float(stated)
        number = number * entry.scale + entry.quantity("offset", unit or "1")
        return f"{number!r} {unit}" if unit else number


def _entries(value: Any) -> list[Entry]:
    if isinstance(value, list):
        return [entry for item in value for entry in _entries(item)]
    return [value] if isinstance(value, Entry) else []
