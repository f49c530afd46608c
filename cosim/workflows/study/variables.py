"""`[variables]`: what a study varies."""

import re
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.python_objects import holds_objects, is_object, label, with_placeholders
from cosim.base.section import Section, bounded
from cosim.base.units import parse_unit

MOST_RUNS = 1_000_000
_SEARCH = ("tolerance", "scan", "probes")
_KINDS = {
    "values": (),
    "range": ("count",),
    "normal": (),
    "uniform": (),
    "highest": _SEARCH,
    "lowest": _SEARCH,
    "between": (),
}
_QUANTITY = re.compile(r"\s*[-+−]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*(.*?)\s*", re.DOTALL)
_FILE = re.compile(r".*\.[A-Za-z]{2,}\w*(:\w+)?")


@dataclass(frozen=True)
class Variable:
    """`values` are in `unit`: a grid's points, or else the two numbers that `kind` takes."""

    name: str
    kind: str  # grid, normal, uniform, highest, lowest or between
    keys: tuple[str, ...]
    unit: str
    values: tuple[Any, ...]
    tolerance: float = 0.0
    scan: int = 2
    probes: int = 0  # 0 leaves it to the study
    objects: tuple[Any, ...] = ()  # given from Python; `values` then holds their names

    @property
    def is_numeric(self) -> bool:
        return all(type(value) in (int, float) for value in self.values)

    def typed(self, value: Any) -> Any:
        """A value as a scenario file would hold it, so that the scenario checks its unit."""
        if self.objects:
            return self.objects[self.values.index(value)]
        return f"{value!r} {self.unit}" if self.unit else value

    def draws(self, seed: int, count: int) -> list[float]:
        """Random values from its own stream, unaffected by other variables or by `count`."""
        stream = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        return [tidy(x) for x in getattr(stream, self.kind)(*self.values, count)]


def tidy(value: float) -> float:
    """Round off the last digits that would turn 0.3 into 0.30000000000000004."""
    return float(f"{value:.12g}")


def si_factor(unit: str) -> float:
    return parse_unit(unit).factor if unit else 1.0


def read_variable(table: Section, name: str) -> Variable:
    table.only(["keys", "unit", *_KINDS, "count", *_SEARCH])
    kinds = [kind for kind in _KINDS if kind in table]
    if len(kinds) != 1:
        raise table.error(None, f"give exactly one of: {', '.join(_KINDS)}.")
    kind, keys = kinds[0], table.texts("keys", ())
    table.only(["keys", "unit", kind, *_KINDS[kind]], f"key beside {kind},")
    typed = table.raw(kind)
    if not isinstance(typed, list) or not typed or (kind != "values" and len(typed) != 2):
        wanted = "values" if kind == "values" else "two values"
        raise table.error(kind, f"expected {wanted} in brackets, not {typed!r}.")
    if kind == "values" and holds_objects(typed):
        return Variable(name, "grid", keys, "", _names(typed), objects=tuple(typed))
    if kind == "values" and "unit" not in table and not any(map(_is_quantity, typed)):
        return Variable(name, "grid", keys, "", tuple(_plain_value(table, v) for v in typed))

    matches = (_QUANTITY.fullmatch(value) for value in typed if isinstance(value, str))
    unit = table.text("unit", next((match[1] for match in matches if match and match[1]), ""))
    with table.at("unit" if "unit" in table else kind):
        bare = 1.0 if "unit" in table else 1 / si_factor(unit)
        si_factor(unit)

    def number(key: str, value: Any) -> float:
        match = _QUANTITY.fullmatch(value) if isinstance(value, str) else None
        with table.at(key):
            converted = tidy(bounded(value, unit or "1") * (1.0 if match and match[1] else bare))
        return value if type(value) is int and not unit else converted

    values = tuple(number(kind, value) for value in typed)
    if kind == "values":
        return Variable(name, "grid", keys, unit, values)
    low, high = map(float, values)
    if kind == "normal" and high <= 0:
        raise table.error(kind, "give the mean, then a standard deviation above zero.")
    if kind != "normal" and low >= high:
        raise table.error(kind, "give the lower end first, then a higher one.")
    if kind == "range":
        spaced = [tidy(x) for x in np.linspace(low, high, count(table, "count", None, 2))]
        whole = all(type(end) is int for end in values) and all(x.is_integer() for x in spaced)
        return Variable(name, "grid", keys, unit, tuple(map(int, spaced) if whole else spaced))
    # Any finer, and `tidy` would round a probe back onto its neighbours.
    least = 1e-9 * max(abs(low), abs(high))
    tolerance = max((high - low) / 100, least)
    if "tolerance" in table:
        tolerance = number("tolerance", table.raw("tolerance"))
        if tolerance < least:
            raise table.error("tolerance", f"it is too small. Give {least:.2g} or more.")
    probes = count(table, "probes", None, 1) if "probes" in table else 0
    scan = count(table, "scan", 2, 2)
    return Variable(name, kind, keys, unit, (low, high), tolerance, scan, probes)


def count(table: Section, name: str, default: int | None, least: int) -> int:
    if (value := table.integer(name, default, least)) > MOST_RUNS:
        raise table.error(name, f"a study may have {MOST_RUNS} runs. Ask for fewer.")
    return value


def _names(values: list[Any]) -> tuple[str, ...]:
    """Text for the results' column, numbered by position where two values would share it."""
    names = [label(v) if is_object(v) else str(with_placeholders(v)) for v in values]
    return tuple(f"{n} #{i}" if names.count(n) > 1 else n for i, n in enumerate(names, 1))


def _plain_value(table: Section, value: Any) -> Any:
    if type(value) not in (int, float):
        return value
    with table.at("values"):
        return value if bounded(value, "1") else type(value)(0)


def _is_quantity(value: Any) -> bool:
    match = _QUANTITY.fullmatch(value) if isinstance(value, str) else None
    if match is None:
        return False
    try:
        si_factor(match[1])
    except InputError:
        # "3 kgs" is a mistyped quantity, but "2024/arm.urdf" is a file.
        return not _FILE.fullmatch(value)
    return True
