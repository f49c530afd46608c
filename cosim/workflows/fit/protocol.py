"""`[fit]`: how the data is cut into windows, how each starts, and which signals count."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cosim.base.section import Section
from cosim.base.signals import Array
from cosim.base.spec import to_document
from cosim.scenario.scenario import BuiltScenario

Start: TypeAlias = Literal["fitted", "logged", "rest"]
_STARTS: tuple[Start, ...] = ("fitted", "logged", "rest")


@dataclass(frozen=True)
class Length:
    amount: float
    in_rows: bool = False  # and otherwise in seconds

    def rows(self, t: Array, first: int) -> int:
        """How many rows it takes from `first` on, as if they went on past the end of `t`."""
        if self.in_rows:
            return int(self.amount)
        period = (t[-1] - t[0]) / max(len(t) - 1, 1) or 1.0
        end = t[min(first, len(t) - 1)] + self.amount
        beyond = max(round((end - t[-1]) / period) - 1, 0)
        return max(int(t.searchsorted(end - period / 2)) + beyond - first, 1)


@dataclass(frozen=True)
class Protocol:
    table: Section  # for errors that only the data reveals
    window: Length | None
    start: Start
    horizon: Length | None
    lead_in: Length | None
    test_start: Start
    signals: tuple[str, ...]  # if none, all that are logged


def read_protocol(scenario: BuiltScenario, window: float | None, of_engine: bool) -> Protocol:
    """`window` is the option's, which wins. The engine's state is known, so tests start from it."""
    table = Section(to_document(scenario.spec)).table("fit")
    start = table.choice("start", _STARTS, "fitted")
    test_start = table.choice("test_start", _STARTS, "logged" if of_engine else start)
    if test_start == "rest" and "lead_in" in table:
        raise table.error("lead_in", "a test that starts at rest has no lead-in. Remove it.")
    if of_engine and "rest" in (start, test_start):
        raise table.error(None, 'a start at "rest" is for logs. Give --log, or remove it.')
    return Protocol(
        table,
        Length(window) if window else _length(table, "window"),
        start,
        _length(table, "horizon"),
        _length(table, "lead_in"),
        test_start,
        tuple(dict.fromkeys(table.texts("signals", ()))),
    )


def _length(table: Section, key: str) -> Length | None:
    if key not in table:
        return None
    if rows := re.fullmatch(r"\s*([1-9][0-9]{0,11})\s*rows?\s*", str(table.raw(key))):
        return Length(int(rows[1]), in_rows=True)
    return Length(table.number(key, "s", sign="positive"))
