"""An element's curve: rows in the scenario, or the name of a CSV file."""

from collections.abc import Mapping
from itertools import pairwise

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError
from cosim.base.section import Section, bounded
from cosim.mechanism.curve import Curve

# Every row adds a term to the equations.
_MOST_ROWS = 500


def read_curve(table: Section, name: str, columns: Mapping[str, str]) -> Curve:
    """`columns` has the unit of each of the two. The first may rise or fall, but not both."""
    (x, x_unit), (y, y_unit) = columns.items()
    typed = table.raw(name)
    with table.at(name):
        if isinstance(typed, str):
            found = read_table(table.file(name), columns, [x, y])
            rows = list(zip(found.columns[x].tolist(), found.columns[y].tolist(), strict=True))
            places = [f"{found.path}, row {line}" for line in found.rows]
        elif isinstance(typed, list) and all(isinstance(r, list) and len(r) == 2 for r in typed):
            rows = [(bounded(a, x_unit), bounded(b, y_unit)) for a, b in typed]
            places = [f"row {n + 1}" for n in range(len(rows))]
        else:
            raise InputError(
                f"give rows of [{x}, {y}], such as [[0, 0], [0.01, 20]], or a CSV file's name."
            )
        if not 2 <= len(rows) <= _MOST_ROWS:
            raise InputError(f"a table needs from 2 to {_MOST_ROWS} rows, not {len(rows)}.")
        sign = 1 if rows[1][0] > rows[0][0] else -1
        for place, ((before, _), (after, _)) in zip(places[1:], pairwise(rows), strict=True):
            if sign * (after - before) <= 0:
                raise InputError(
                    f"{place}: {x} {'repeats' if after == before else 'turns back'}, from "
                    f"{before:g} to {after:g}. Sort the rows, and give one {y} for each {x}."
                )
    return tuple(rows[::sign])
