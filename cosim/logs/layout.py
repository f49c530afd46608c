"""The scenario's `[log]`: where a file keeps our signals, and which part of it to use."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from cosim.base.document import join_key, split_key
from cosim.base.section import Section

_KEYS = ("columns", "offsets", "settings", "start", "end", "rate", "remove_spikes")


@dataclass(frozen=True)
class Entry:
    """One signal, which is `column` × `scale` in `unit`, plus `offset`; or else a constant."""

    column: str | int | None = None  # a name, or a place counted from 1
    time: str | int | None = None  # its own column of times
    scale: float = 1.0
    unit: str | None = None
    # Where it was typed. The offset and the constant are read once the signal's unit is known.
    table: Section | None = None

    def quantity(self, key: str, unit: str) -> float:
        return self.table.number(key, unit, 0.0) if self.table else 0.0


@dataclass
class Layout:
    columns: dict[str, Entry | None] = field(default_factory=dict)  # None leaves a signal out
    places: dict[str, Section] = field(default_factory=dict)  # the table of each of `columns`
    settings: dict[str, Any] = field(default_factory=dict)  # an Entry stands for the file's value
    # Tables of what the log reads above the truth, by signal. They add up.
    offsets: list[Section] = field(default_factory=list)
    start: float = 0.0  # [s] from the file's first time
    end: float = math.inf
    rate: float = 0.0  # [Hz] of the rows, in place of a column of times
    remove_spikes: bool = True
    notes: tuple[str, ...] = ()


def check_layouts(top: Section) -> None:
    """Refuse the mistakes that show without a file."""
    log = top.table("log")
    log.only([*_KEYS, "test", "files"])
    _update(Layout(), log)
    for table in (log.table("test"), *map(log.table("files").table, log.table("files"))):
        table.only(_KEYS)
        _update(Layout(), table)


def read_layout(top: Section, path: Path, test: bool) -> Layout:
    """`[log]`, under `[log.test]` for a test log, under each `[log.files.PATTERN]` that fits."""
    check_layouts(top)
    log, layout = top.table("log"), Layout()
    files, whole = log.table("files"), path.absolute().as_posix()
    own = [
        files.table(name)
        for name in files
        if f"/{whole}".endswith(f"/{name}") or fnmatchcase(f"/{whole}", f"*/{name}")
    ]
    for table in (log, *[log.table("test")] * test, *own):
        _update(layout, table)
    if layout.end <= layout.start:
        raise log.error(None, f"the range of {path.name} ends before it starts. Correct it.")
    if files and not own:  # a misspelt name would otherwise pass unnoticed
        layout.notes = ("No table of [log.files] fits this file's name.",)
    return layout


def _update(layout: Layout, table: Section) -> None:
    layout.start = table.number("start", "s", layout.start, "non-negative")
    if "end" in table:
        layout.end = table.number("end", "s", sign="positive")
    if "rate" in table:
        layout.rate = table.number("rate", "Hz", sign="positive")
    layout.remove_spikes = table.flag("remove_spikes", layout.remove_spikes)
    columns = table.table("columns")
    for name in columns:
        layout.columns[name], layout.places[name] = _column(columns, name), columns
    layout.offsets.append(table.table("offsets"))
    layout.settings |= _settings(table.table("settings"), "")


def _column(columns: Section, name: str) -> Entry | None:
    if columns.values[name] is False:
        return None
    if not isinstance(columns.values[name], dict):
        return Entry(_name_or_place(columns, name))
    table = columns.table(name)
    if name == "t":
        return _entry(table, "scale", "unit")
    if "value" in table:
        table.only(["value"])
        return Entry(table=table)
    return _entry(table, "scale", "offset", "unit", "time")


def _entry(table: Section, *keys: str) -> Entry:
    table.only(["column", *keys])
    if not (scale := table.number("scale", "1", 1.0)):
        raise table.error("scale", "a scale of zero leaves nothing. Correct it.")
    return Entry(
        _name_or_place(table, "column"),
        _name_or_place(table, "time") if "time" in table else None,
        scale,
        table.text("unit") if "unit" in table else None,
        table,
    )


def _name_or_place(table: Section, key: str) -> str | int:
    value = table.raw(key)
    if (type(value) is int and value > 0) or (isinstance(value, str) and value):
        return value
    raise table.error(key, "give a column's name in quotes, or its number, counting from 1.")


def _settings(table: Section, prefix: str) -> Iterator[tuple[str, Any]]:
    """By dotted key, whether that was typed in quotes or not."""
    for name in table:
        with table.at(name):
            key, value = prefix + join_key(split_key(name)), table.values[name]
        if isinstance(value, dict) and "column" not in value:
            yield from _settings(table.table(name), f"{key}.")
        else:
            yield key, _setting(table, name, value)


def _setting(table: Section, name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_setting(table, name, item) for item in value]
    if isinstance(value, Mapping) and "column" in value:
        return _entry(Section(table.document, (*table.key, name), value), "scale", "offset", "unit")
    return value
