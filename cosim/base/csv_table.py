"""Columns of numbers from a CSV file, as people and spreadsheets save it."""

import csv
import io
import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.base.signals import Array
from cosim.base.text import read_text
from cosim.base.units import conversion

_MOST_BYTES = 500_000_000
MOST_TITLE_ROWS = 100
DELIMITERS = ",;\t| "
_UNSTATED = ("", "-")  # as a unit
_ALIASES = {"time": "t", "timestamp": "t"}
_WITH_UNIT = re.compile(r"(.*?)\s*(?:\[(.*)\]|\((.*)\)|/(.*))")
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?")
# How a cell of numbers begins, however it shows a minus. "1/s" and "(1)" are units.
NO_UNIT = re.compile(r"(?:[-+−]|\((?!1\)))?[.,]?\d(?!/)")
_RAISED = re.compile(r"(?<=[0-9.,])(?=[⁰¹²³⁴⁵⁶⁷⁸⁹₀-₉])")
# Reads as a decimal, and equally as thousands.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

_Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` are in SI units. `rows` has the file's line number for each of their entries."""

    path: Path
    columns: dict[str, Array]
    rows: Sequence[int]
    ignored: tuple[str, ...]  # the headings that were not asked for

    def check_increasing(self, name: str) -> None:
        values = self.columns[name]
        for index in np.flatnonzero(np.diff(values) <= 0)[:1]:
            how = "repeats" if values[index + 1] == values[index] else "runs backwards"
            raise InputError(
                f"{self.path}, row {self.rows[index + 1]}: {name} {how}, from {values[index]:.10g} "
                f"to {values[index + 1]:.10g}. Sort the rows, or remove that one."
            )


def read_table(path: Path, units: Mapping[str, str], required: Sequence[str]) -> Table:
    """Read the columns named in `units`, in any letter case. One without a unit is SI."""
    text = read_text(path, _MOST_BYTES)
    try:
        delimiter, line, header = _find_header(text, units, required)
        body = (row for row in filled_rows(text, delimiter) if row[0] > line)
        return _read_body(path, unswallowed(body, delimiter), header, delimiter, units)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file ({error}). Export it as CSV.") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None


def filled_rows(text: str, delimiter: str) -> _Rows:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [plain(cell) for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def unswallowed(rows: _Rows, delimiter: str) -> _Rows:
    """A stray quotation mark takes the rows after it into one cell."""
    swallowed = re.compile(rf"[\r\n] *{_NUMBER.pattern} *{re.escape(delimiter)}")
    previous = 0
    for line, cells in rows:
        if line != previous + 1 and any(map(swallowed.search, cells)):
            first = line - sum(len(cell.splitlines()[1:]) for cell in cells)
            raise InputError(f"row {first}: a quotation mark here is not closed. Remove it.")
        previous = line
        yield line, cells


def plain(cell: str) -> str:
    """Fold typographic spellings, but never "10²" into "102"."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", _RAISED.sub("^", cell))
    return cell.strip(" \t\u200b\ufeff")


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip("#%'\": ")).casefold()


class Headings:
    """Finds the wanted signals, given with their units, among the headings of a file."""

    def __init__(self, units: Mapping[str, str]) -> None:
        self._units = units
        self._known = {alias: name for alias, name in _ALIASES.items() if name in units}
        self._known |= {folded(name): name for name in units}

    def read(self, cell: str) -> tuple[str, str] | None:
        """The signal that a heading names, and its stated unit: "X [mm]", "x/mm" or "x_mm"."""
        units, known = self._units, self._known
        if cell in units:
            return cell, ""
        if folded(cell) in known:
            return known[folded(cell)], ""
        if (match := _WITH_UNIT.fullmatch(cell)) and folded(match[1]) in known:
            name = match[1] if match[1] in units else known[folded(match[1])]
            return name, next(unit for unit in match.groups()[1:] if unit is not None)
        for gap in re.finditer(r"[\s_,]+(?:in\s+)?", cell):
            if stem := known.get(folded(cell[: gap.start()])):
                with suppress(InputError):
                    return stem, _checked_unit(cell[gap.end() :].replace("_", " "), units[stem])
        return None


def _checked_unit(stated: str, wanted: str) -> str:
    unit_factor(stated, wanted)
    return stated


def unit_factor(stated: str, wanted: str) -> float:
    if stated.strip() in _UNSTATED:
        return 1.0
    try:
        return conversion(stated, wanted)
    except InputError:
        # A heading in capitals has its unit in capitals too.
        if not stated.isupper():
            raise
        return conversion(re.sub(r"\bn", "N", stated.lower()), wanted)


def agreed_unit(
    heading: str, below: str, wanted: str, factor: Callable[[str, str], float] = unit_factor
) -> str:
    """A column's unit, from its heading and a row of units. A dash states none."""
    if below.strip() in _UNSTATED:
        return heading or below
    try:
        differ = not math.isclose(factor(heading, wanted), factor(below, wanted))
    except InputError:  # brackets in a heading may hold a remark
        return below
    if differ and heading.strip() not in _UNSTATED:
        raise InputError(
            f"its heading says {heading!r}, but the row of units says {below!r}. Correct one."
        )
    return below


def _find_header(
    text: str, units: Mapping[str, str], required: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The delimiter and row that name the most columns."""
    best: tuple[set[str], str, int, list[str]] = (set(), ",", 1, [])
    known = Headings(units)
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            for line, cells in islice(filled_rows(text[:200_000], delimiter), MOST_TITLE_ROWS):
                headings = (known.read(cell) for cell in cells if len(cell) < 200)
                names = {heading[0] for heading in headings if heading}
                if len(names) > len(best[0]):
                    best = (names, delimiter, line, cells)
    names, delimiter, line, cells = best
    if not names:
        raise InputError(f"row 1: no header found. Add a row that names {', '.join(required)}.")
    for name in required:
        if name not in names:
            hint = f"Add it, or rename one. {suggest(name, filter(None, cells))}"
            raise InputError(f"row {line}: the column {name!r} is missing. {hint}")
    return delimiter, line, cells


def _read_body(
    path: Path, body: _Rows, header: list[str], delimiter: str, units: Mapping[str, str]
) -> Table:
    places: dict[str, int] = {}
    stated: dict[str, str] = {}
    below: dict[str, str] = {}
    known = Headings(units)
    for place, cell in enumerate(header):
        if heading := known.read(cell):
            if heading[0] in places:
                raise InputError(f"header: two columns are named {heading[0]!r}. Rename one.")
            places[heading[0]], stated[heading[0]] = place, heading[1]
    values, lines, marks = {name: array("d") for name in places}, array("l"), DecimalMarks()
    for line, cells in body:
        if cells[0].startswith("#") and not cells[0].isupper():
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"row {line}: it has more cells than the header. With decimal commas, "
                "separate the columns by semicolons."
            )
        row = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
        if not lines and not any(NO_UNIT.match(cell) for cell in row.values()):
            below |= {name: cell.strip("[]()") for name, cell in row.items() if cell}
            continue
        for name, cell in row.items():
            values[name].append(marks.read(cell, line, name))
        lines.append(line)
    if not lines:
        raise InputError("below the header: there are no rows of numbers. Add some.")
    marks.check(delimiter)
    columns = {}
    for name, column in values.items():
        try:
            unit = agreed_unit(stated[name], below.get(name, ""), units[name])
            columns[name] = np.array(column) * unit_factor(unit, units[name])
        except InputError as error:
            raise InputError(f"column {name!r}: {error}") from None
    ignored = (cell for place, cell in enumerate(header) if cell and place not in places.values())
    return Table(path, columns, lines, tuple(ignored))


class DecimalMarks:
    """Reads numbers with a decimal point or comma, and refuses a file that leaves a doubt."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[int, str]] = {}
        self._certain = False

    def read(self, cell: str, line: int, name: str) -> float:
        cell = cell.replace("−", "-")
        if not _NUMBER.fullmatch(cell) or abs(value := float(cell.replace(",", "."))) > 1e100:
            found = f"{cell[:40]!r} is not a plain number" if cell else "the cell is empty"
            raise InputError(f"row {line}, column {name!r}: {found}. Correct or remove the row.")
        for mark in ".,":
            if mark in cell:
                self._first.setdefault(mark, (line, cell))
                self._certain = self._certain or not _GROUPED.fullmatch(cell)
        return value

    def knows(self, mark: str) -> bool:
        """Whether more numbers with this mark can tell nothing new."""
        return self._certain and mark in self._first

    def check(self, delimiter: str) -> None:
        if len(self._first) == 2:
            (line, cell), (other_line, other) = sorted(self._first.values(), reverse=True)
            raise InputError(
                f"row {line}: {cell!r} and {other!r} in row {other_line} use different marks. "
                "Use one decimal mark, and no digit grouping."
            )
        unusual = "." if delimiter == ";" else ","
        if unusual in self._first and not self._certain:
            line, cell = self._first[unusual]
            raise InputError(
                f"row {line}: {cell!r} could be a decimal or thousands. "
                "Save the file with commas between columns and decimal points."
            )
