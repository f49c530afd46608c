"""A log in CSV, with or without a header."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cosim.base.csv_table import (
    DELIMITERS,
    MOST_TITLE_ROWS,
    NO_UNIT,
    DecimalMarks,
    filled_rows,
    plain,
    unswallowed,
)
from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.logs.cells import Stamps, is_value, is_word, numbers
from cosim.logs.saved import Column, Saved, check_width

_HEAD = 1_000_000  # characters in which the header is looked for
_BATCH = 20_000  # rows that are held as text at once


class _Header(NamedTuple):
    delimiter: str
    line: int  # the last before the body
    cells: list[str]  # all empty, if the file has no header


class CsvFile(Saved):
    def __init__(self, text: str, wanted: Callable[[str], str | None]) -> None:
        """`wanted` gives the signal that a heading stands for, by which the header is known."""
        super().__init__()
        self._text = text
        self._header = _find_header(text[:_HEAD], wanted)
        self.names = self._header.cells
        check_width(len(self.names))

    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        order, marks, lines = list(places), DecimalMarks(), array("q")
        labels = {place: self.names[place] or str(place + 1) for place in order}
        stamps = {place: Stamps(labels[place], marks) for place in times}
        parts: dict[int, list[Array]] = {place: [] for place in order}
        units = dict.fromkeys(order, "")
        try:
            for rows, cells in self._batches(order, units):
                lines.extend(rows)
                for index, place in enumerate(order):
                    own = cells[index :: len(order)]
                    if place in stamps:
                        stamps[place].add(own, rows)
                    else:
                        parts[place].append(numbers(own, rows, labels[place], marks))
        except csv.Error as error:
            raise InputError(f"it is not a CSV file ({error}). Export it as CSV.") from None
        if not lines:
            raise InputError("below the header, there are no rows of numbers. Add some.")
        marks.check(self._header.delimiter)
        found, numbered = {}, np.array(lines)
        for place in order:
            read = stamps[place].column() if place in times else Column(np.hstack(parts[place]))
            found[place] = [replace(read, unit=read.unit or units[place], rows=numbered)]
        return found

    def _batches(
        self, order: list[int], units: dict[int, str]
    ) -> Iterator[tuple[list[int], list[str]]]:
        """Line numbers, and the wanted cells row after row. A row of units goes into `units`."""
        delimiter, header_line, header = self._header
        width, begun = len(header), False
        reader = csv.reader(self._lines(), delimiter=delimiter, skipinitialspace=True)
        rows: list[int] = []
        picked: list[str] = []
        for line, cells in unswallowed(((reader.line_num, row) for row in reader), delimiter):
            if not (begun and len(cells) == width and cells[0][:1].isdigit()):
                cells = [plain(cell) for cell in cells] + [""] * (width - len(cells))
                is_comment = cells[0].startswith("#") and not cells[0].isupper()
                if line <= header_line or is_comment or not any(cells):
                    continue
                if any(cells[width:]):
                    raise InputError(
                        f"row {line}: it has more cells than the header. With decimal commas, "
                        "separate the columns by semicolons."
                    )
                if not (begun or any(NO_UNIT.match(cells[p]) or is_word(cells[p]) for p in order)):
                    units |= {place: cells[place].strip("[]()") for place in order if cells[place]}
                    continue
                begun = True
            rows.append(line)
            picked += [cells[place] for place in order]
            if len(rows) == _BATCH:
                yield rows, picked
                rows, picked = [], []
        if rows:
            yield rows, picked

    def _lines(self) -> Iterator[str]:
        """In parts, since a StringIO of the whole would take four times its memory."""
        text, start, end = self._text, 0, len(self._text)
        if _ends_cut(text[-_HEAD:], self._header.delimiter):
            end = text.rfind("\n") + 1
            line = text.count("\n") + 1
            self.notes.append(f"Dropped the last row, {line}, which is cut short.")
        while start < end:
            stop = text.find("\n", start + _HEAD, end) + 1 or end
            yield from io.StringIO(text[start:stop])
            start = stop


def _ends_cut(tail: str, delimiter: str) -> bool:
    """Whether an unended last line lacks cells, or digits that the lines before it all have."""
    *before, last = (
        [cell.strip() for cell in line.strip(" ").split(delimiter) if cell or delimiter != " "]
        for line in tail.rsplit("\n", 21)[-21:]
    )
    before = [cells for cells in before if cells and any(map(is_value, cells[:3]))]
    if not before or not any(last) or last[0].startswith("#"):
        return False
    if len(last) < min(map(len, before)):
        return True
    if len(last) > len(before[-1]) or not all(is_value(cells[-1]) for cells in before):
        return False
    if not re.fullmatch(r".*\d", last[-1]) and not is_word(last[-1]):
        return not all(cells[-1].endswith(".") for cells in before)
    *usual, final = (len(re.sub(r"^[^.,]*", "", cells[-1])) for cells in (*before, last))
    return len(usual) == 20 and len(set(usual)) == 1 and final < usual[0]


def _find_header(head: str, wanted: Callable[[str], str | None]) -> _Header:
    """The row that names the most signals, or else the fullest above the rows of numbers."""
    named: list[tuple[int, _Header]] = []
    shaped: list[tuple[tuple[float, int], _Header]] = []
    for delimiter in DELIMITERS:
        rows: list[tuple[int, list[str]]] = []
        with suppress(csv.Error):
            rows.extend(islice(filled_rows(head, delimiter), MOST_TITLE_ROWS + 20))
        for line, cells in rows[:MOST_TITLE_ROWS]:
            check_width(len(cells) if delimiter != " " else 0)
            words = {cell for cell in cells if cell and not NO_UNIT.match(cell)}
            named.append((len(set(map(wanted, words)) - {None}), _Header(delimiter, line, cells)))
        if rows and (found := _by_shape(rows, delimiter)):
            shaped.append(found)
    count, header = max(named, key=lambda each: each[0], default=(0, None))
    if count < 2 and shaped:
        return max(shaped, key=lambda each: each[0])[1]
    if header is None or not count:
        raise InputError("no header or rows of numbers were found. Save the log as CSV.")
    return header


def _by_shape(
    rows: list[tuple[int, list[str]]], delimiter: str
) -> tuple[tuple[float, int], _Header] | None:
    """How cleanly this delimiter parts the rows into numbers, and the header that it gives."""
    values = [sum(map(is_value, cells[:50])) for _, cells in rows]
    filled = [sum(map(bool, cells[:50])) for _, cells in rows]
    body = [i for i, count in enumerate(values) if count >= 2 and 2 * count >= filled[i]]
    if not body:
        return None
    width = max(len(rows[index][1]) for index in body)
    usual = len(rows[body[len(body) // 2]][1])
    first = next(index for index in body if len(rows[index][1]) >= usual)
    least = usual - (not rows[first][1][-1])  # a logger may end each row with a delimiter
    above = [row for row in rows[:first] if len(row[1]) >= least and sum(map(bool, row[1])) > 1]
    header = _Header(delimiter, rows[first][0] - 1, [""] * width)
    if above:
        exact = [row for row in above if len(row[1]) == usual] or above
        header = _Header(delimiter, *max(exact, key=lambda row: sum(map(bool, row[1]))))
    share = sum(values[first:]) / sum(filled[first:])
    # Decimal commas between spaces or tabs also part at the commas, but leave numbers in pairs.
    paired = any(re.search(r"\d \s*-?\d+$", cell) for cell in rows[first][1][:50])
    return (round(share, 1) - paired, -DELIMITERS.index(delimiter)), header
