"""A log in JSON: lists of records or of numbers, or one record on each line."""

import json
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

import numpy as np

from cosim.base.csv_table import DecimalMarks
from cosim.base.errors import InputError
from cosim.logs.cells import Stamps, numbers
from cosim.logs.saved import MOST_DEPTH, Column, Saved, check_width, from_numbers

_Route: TypeAlias = tuple[str | int, ...]


class JsonFile(Saved):
    row = "record"

    def __init__(self, text: str) -> None:
        super().__init__()
        self._columns: list[tuple[list[Any], _Route]] = []
        names, scalars = [], {}
        for route, value in _leaves(_parsed(text), (), into_lists=False):
            if not isinstance(value, list):
                scalars[_name(route)] = value
                continue
            for inner in _fields(value):
                names.append(_name(route + inner))
                self._columns.append((value, inner))
            check_width(len(names))
        self.names, self.scalars = names, scalars

    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        return {place: [self._column(place, place in times)] for place in places}

    def _column(self, place: int, is_time: bool) -> Column:
        values, route = self._columns[place]
        for step in route:
            if isinstance(step, str):
                values = [v.get(step) if type(v) is dict else None for v in values]
            else:
                values = [v[step] if type(v) is list and step < len(v) else None for v in values]
        if set(map(type, values)) <= {int, float, bool}:
            read = np.array(values)
            if read.dtype != object:
                return from_numbers(read, is_time)
        cells, rows, name = list(map(str, values)), range(1, len(values) + 1), self.names[place]
        if not is_time:
            return Column(numbers(cells, rows, name, DecimalMarks()))
        stamps = Stamps(name, DecimalMarks())
        stamps.add(cells, rows)
        return stamps.column()


def _parsed(text: str) -> Any:
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        # One on each line: the commas keep every line's number.
        lines = (line and f"{line}," for line in map(str.strip, text.split("\n")))
        return json.loads("[" + "\n".join(lines).rstrip().removesuffix(",") + "]")
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}). Correct it.") from None
    except (ValueError, RecursionError):
        raise InputError("it is nested too deeply, or has an endless number. Correct it.") from None


def without_cut_line(text: str) -> tuple[str, list[str]]:
    """A file with a record on each line, less a last one that its writer did not finish."""
    before, _, last = text.rpartition("\n")
    first = text[: text.find("\n")].strip()
    if before and first[:1] + first[-1:] == "{}" and last.lstrip().startswith("{"):
        try:
            json.loads(last)
        except (ValueError, RecursionError):
            return before, ["Dropped the last record, which is cut short."]
    return text, []


def _leaves(value: Any, route: _Route, into_lists: bool) -> Iterator[tuple[_Route, Any]]:
    if isinstance(value, dict) or (into_lists and isinstance(value, list)):
        if len(route) < MOST_DEPTH:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from _leaves(item, (*route, key), into_lists)
    elif value is not None:
        yield route, value


def _fields(records: list[Any]) -> list[_Route]:
    routes: dict[_Route, None] = {}
    flat: set[str | int] = set()
    for record in records:
        if record.keys() <= flat if type(record) is dict else () in routes:
            continue
        for route, _ in _leaves(record, (), into_lists=True):
            routes[route] = None
            flat.update(route if len(route) == 1 else ())
        check_width(len(routes))
    return list(routes)


def _name(route: _Route) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in route).lstrip(
        "."
    )
