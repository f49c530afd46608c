"""Text as numbers and as times."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np

from cosim.base.csv_table import DecimalMarks, plain
from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.logs.saved import Column
from cosim.logs.wording import clipped

_MISSING = ("", "nan", "-nan", "nan(ind)", "-nan(ind)", "na", "n/a", "#n/a", "<na>", "null", "none")
_WORDS = dict.fromkeys((*_MISSING, "inf", "+inf", "-inf", "infinity", "-infinity"), np.nan)
_WORDS |= {"true": 1.0, "false": 0.0}
_NOT_PLAIN = re.compile(r"[^-+0-9.,eE NnAa]")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d?:\d\d")
_TIME_OF_DAY = re.compile(r"\d+:\d\d:\d\d(?:[.,]\d+)?")
_LONG_STAMP = 1e8  # from here a float no longer resolves 10 ns
_DAY = 86_400 * 10**9  # [ns]


def is_value(cell: str) -> bool:
    """Whether it looks like a number or a time, and so like no heading."""
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[-+−\d.,:/eETZ ]*", cell)) or is_word(cell)


def is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() in _WORDS


def numbers(cells: Sequence[str], rows: Sequence[int], name: str, marks: DecimalMarks) -> Array:
    """All at once where they are plain, and else one by one, which also finds the faulty row."""
    whole = "".join(cells)
    if not _NOT_PLAIN.search(whole) and all(marks.knows(m) for m in ".," if m in whole):
        dotted = [cell.replace(",", ".") for cell in cells] if "," in whole else cells
        with suppress(ValueError):
            values = np.array([float(cell or "nan") for cell in dotted])
            if not (np.abs(values) > 1e100).any():
                return values
    name, values = clipped(name), np.empty(len(cells))
    for index, cell in enumerate(map(plain, cells)):
        word = _WORDS.get(cell.lower())
        values[index] = marks.read(cell, rows[index], name) if word is None else word
    return values


class Stamps:
    """Reads a column of times, part by part, and keeps all their digits."""

    def __init__(self, name: str, marks: DecimalMarks) -> None:
        self._name, self._marks = name, marks
        self._first = ""
        self._origin: int | None = None
        self._parts: list[Array] = []

    def add(self, cells: Sequence[str], rows: Sequence[int]) -> None:
        filled = (cell for cell in map(plain, cells) if cell.lower() not in _WORDS)
        self._first = self._first or next(filled, "")
        self._parts.append(self._dates(cells, rows) if self._dated else self._counts(cells, rows))

    def column(self) -> Column:
        values = np.concatenate([np.empty(0), *self._parts])
        if _TIME_OF_DAY.fullmatch(self._first):
            known = ~np.isnan(values)
            midnights = np.diff(values[known], prepend=values[known][:1]) < -0.9 * _DAY
            values[known] += _DAY * np.cumsum(midnights)
        return Column(values, "ns" if self._dated else "", self._origin or 0)

    @property
    def _dated(self) -> bool:
        return ":" in self._first

    def _counts(self, cells: Sequence[str], rows: Sequence[int]) -> Array:
        values = numbers(cells, rows, self._name, self._marks)
        known = np.flatnonzero(~np.isnan(values))
        if self._origin is None and known.size:
            self._origin = int(values[known[0]]) if abs(values[known[0]]) > _LONG_STAMP else 0
        if origin := self._origin:
            texts = (plain(cells[i]).replace(",", ".").replace("−", "-") for i in known.tolist())
            with suppress(ArithmeticError):
                values[known] = [float(Decimal(text) - origin) for text in texts]
                return values
            raise InputError(f"column {clipped(self._name)!r} mixes times and words. Correct it.")
        return values

    def _dates(self, cells: Sequence[str], rows: Sequence[int]) -> Array:
        import pandas as pd  # slow to load, and few logs need it

        texts = [plain(cell).replace(",", ".") for cell in cells]
        given = np.array([text.lower() not in _WORDS for text in texts])
        # A time of day is given a date. Other orders of day and month are ambiguous.
        dated = pd.Series([text if _DATE.match(text) else f"1970-01-01 {text}" for text in texts])
        read = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
        read = read.where(read.dt.year.between(1700, 2200))
        for index in np.flatnonzero(given & read.isna().to_numpy())[:1]:
            raise InputError(
                f"row {rows[index]}, column {clipped(self._name)!r}: {clipped(texts[index])!r} is "
                "not a time. Write seconds, or a stamp such as 2025-03-31T14:05:09.250."
            )
        counts = read.dt.tz_localize(None).to_numpy("datetime64[ns]").view(np.int64)
        if self._origin is None and given.any():
            self._origin = int(counts[given][0])
        return np.where(given, counts - (self._origin or 0), np.nan)
