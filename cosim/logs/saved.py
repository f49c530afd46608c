"""What every format gives: named columns, as they were saved."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.signals import Array

MOST_BYTES = 500_000_000  # of a file, and of what it unpacks to
MOST_COLUMNS = 20_000
MOST_DEPTH = 12  # of structures within structures


@dataclass(frozen=True, eq=False)
class Column:
    """NaN is a missing value. `origin` is to be added: no float holds all of a long time stamp."""

    values: Array
    unit: str = ""  # if the file states one apart from the name
    origin: int = 0
    rows: NDArray[np.int64] | None = None  # the file's number for each value, if not 1, 2, 3…
    clock: "Column | None" = None  # in a format that stamps each value

    def row_numbers(self) -> NDArray[np.int64]:
        return np.arange(1, len(self.values) + 1) if self.rows is None else self.rows


class Saved(ABC):
    names: Sequence[str]  # of the columns, in the file's order
    row = "row"  # what the format calls one
    stamped = False  # whether each column comes with its clock
    hint = ""  # for a user who does not find a column

    def __init__(self) -> None:
        self.scalars: Mapping[str, float | str] = {}  # what the file states once
        self.notes: list[str] = []

    @property
    def main_names(self) -> Sequence[str]:
        """The first of `names`. Any others only give a part of one of these."""
        return self.names

    @abstractmethod
    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        """The pieces of the columns at these places among `names`. Some of them hold `times`."""


def from_numbers(values: NDArray[Any], is_time: bool, unit: str = "") -> Column:
    if is_time and values.dtype.kind in "iu" and values.size:
        return Column((values - values.min()).astype(float), unit, int(values.min()))
    with np.errstate(all="ignore"):
        return Column(values.astype(float), unit)


def check_width(count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"it has over {MOST_COLUMNS} columns. Save only those that you need.")


def too_large() -> InputError:
    return InputError(f"it unpacks to over the limit of {MOST_BYTES / 1e6:g} MB. Split it.")
