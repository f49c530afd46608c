"""What was different about the making of two results: keys, parameters, files and versions."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from cosim.base.document import Key, join_key
from cosim.base.errors import InputError
from cosim.base.units import to_si
from cosim.mechanism import changes as revisions
from cosim.results.result import Result

ABSENT = "–"
_SI_BASES = (
    *("1", "s", "m", "rad", "kg", "Hz", "m/s", "rad/s", "m/s^2", "rad/s^2", "N", "N m", "N/m"),
    *("N s/m", "N m s", "kg m", "kg m^2", "kg/m^3", "V", "A", "A s", "W", "ohm", "H", "K"),
)
# Of the keys that every saved scenario holds as bare numbers.
_UNITS = {("duration",): "s", ("engine", "step"): "s", ("controller", "rate"): "Hz"}


class Row(NamedTuple):
    """As text, with units. `share` is the change in percent, where that means something."""

    name: str
    old: str
    new: str
    share: str = ""


class _Number(NamedTuple):
    value: float
    unit: str


def keys(old: Result, new: Result) -> list[Row]:
    """The scenario's keys, apart from the parameters. "6 mm" and 0.006 are the same."""
    before, after = (dict(_leaves(tomllib.loads(r.resolved_scenario))) for r in (old, new))
    rows = []
    for key in {**before, **after}:
        own = key[2:] if key[0] == "robots" else key
        if "parameters" in own[:2] and own[0] in ("parameters", "engine"):
            continue
        values = before.get(key), after.get(key)
        unit = _unit(key, old) or _unit(key, new) or _typed_unit(values)
        numbers = [_si(value, unit) for value in values]
        if values[0] == values[1] or _are_equal(*numbers):
            continue
        is_single = all(len(each) == 1 for each in numbers)
        share = percent(numbers[0][0], numbers[1][0]) if is_single and own != ("seed",) else ""
        rows.append(Row(join_key(key), _typed(values[0], unit), _typed(values[1], unit), share))
    return rows


def parameters(old: Result, new: Result) -> list[Row]:
    """Those that the engine alone was given are listed apart."""
    shared = [{p.name: _Number(p.value, p.unit) for p in r.parameters} for r in (old, new)]
    alone = [{p.name: _Number(p.value, p.unit) for p in r.engine_parameters} for r in (old, new)]
    in_engine = (
        {f"{name}, in the engine": whole[name] for name in (*alone[0], *alone[1]) if name in whole}
        for whole in (shared[0] | alone[0], shared[1] | alone[1])
    )
    return [*_numbers(*shared), *_numbers(*in_engine)]


def gains(old: Result, new: Result) -> list[Row]:
    def listed(result: Result) -> dict[str, _Number]:
        return {
            f"{robot}{'.' * bool(robot)}{name} from {signal}": _Number(value, unit)
            for robot, own in (result.robots or {"": result}).items()
            for name, signal, value, unit in (own.gains.entries() if own.gains else ())
        }

    return list(_numbers(listed(old), listed(new)))


def mechanism(old: Result, new: Result) -> list[Row]:
    """As `cosim diff` finds it, in the mechanisms that the results hold."""
    rows = []
    before, after = (result.robots or {"": result} for result in (old, new))
    for robot in (robot for robot in before if robot in after):
        pair, whose = (before[robot].mechanism, after[robot].mechanism), f"{robot}: " * bool(robot)
        had, has = map(revisions.parts, pair)
        rows += [Row(whose + part, "present", ABSENT) for part in had if part not in has]
        rows += [Row(whose + part, ABSENT, "present") for part in has if part not in had]
        for change in revisions.changes(*map(revisions.quantities, pair)):
            subject, quantity, *values = change.row()
            rows.append(Row(f"{whose}{subject}, {quantity}", *values))
    return rows


def files(old: Result, new: Result) -> list[Row] | None:
    """Those whose content differs, or None if a result does not say what it was made from."""
    if old.sources is None or new.sources is None:
        return None
    before, after = _by_name(old.sources, new.sources), _by_name(new.sources, old.sources)
    return _texts(*({name: digest[:8] for name, digest in d.items()} for d in (before, after)))


def versions(old: Result, new: Result) -> list[Row]:
    return _texts(old.versions, new.versions)


def percent(old: float, new: float) -> str:
    is_known = old != new and old != 0 and math.isfinite(old) and math.isfinite(new)
    share = 100 * (new - old) / abs(old) if is_known else 0.0
    return f"{share:+{'.0f' if 999 < abs(share) < 1e9 else '.3g'}} %" if is_known else ""


def _by_name(own: Mapping[str, str], other: Mapping[str, str]) -> dict[str, str]:
    """A file that was copied to another folder is the same file, unless its name is ambiguous."""
    names = [[PurePath(path).name for path in each] for each in (own, other)]
    return {
        name if max(each.count(name) for each in names) == 1 else path: digest
        for name, (path, digest) in zip(names[0], own.items(), strict=True)
    }


def _texts(old: Mapping[str, str], new: Mapping[str, str]) -> list[Row]:
    rows = (Row(name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in {**old, **new})
    return [row for row in rows if row.old != row.new]


def _numbers(old: Mapping[str, _Number], new: Mapping[str, _Number]) -> Iterator[Row]:
    def shown(number: _Number | None, digits: int) -> str:
        return _with_unit(f"{number.value:.{digits}g}", number.unit) if number else ABSENT

    for name in {**old, **new}:
        was, now = old.get(name), new.get(name)
        if digits := next((n for n in range(6, 13) if shown(was, n) != shown(now, n)), 0):
            share = percent(was.value, now.value) if was and now else ""
            yield Row(name, shown(was, digits), shown(now, digits), share)


def _leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    """A vector is one value, but each table of a list has its own keys."""
    if isinstance(value, dict) and (value or not key):
        for name, item in value.items():
            yield from _leaves(item, (*key, name))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for place, item in enumerate(value):
            yield from _leaves(item, (*key, place))
    else:
        yield key, value


def _unit(key: Key, result: Result) -> str:
    """The SI unit of a key, if the result tells it."""
    if key[0] == "robots" and key[1] in result.robots:
        key, result = key[2:], result.robots[str(key[1])]
    signals = {s.name: s.unit for s in next(iter(result.runs.values())).signals}
    match key:
        case ("initial" | "trim" | "fall_limit", str(name), *_) | ("tolerance", _, str(name)):
            return ({"position": "m"} | signals).get(name, "")
        case ("expect", _, str(name), *_):
            return result.metric_units.get(name, "")
    return next((unit for known, unit in _UNITS.items() if known == key), "")


def _typed_unit(values: tuple[Any, ...]) -> str:
    """The SI unit that fits what either scenario typed, such as "m" for "6 mm"."""
    texts = [leaf for value in values for leaf in _flat(value) if isinstance(leaf, str)]
    fitting = [unit for unit in _SI_BASES if texts and _si(texts, unit)]
    return fitting[0] if len(fitting) == 1 else ""


def _flat(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, list) else [value]


def _si(value: Any, unit: str) -> list[float]:
    """Nothing, unless it is all numbers."""
    try:
        return [to_si(leaf, unit or "1") for leaf in _flat(value)]
    except InputError:
        return []


def _are_equal(old: list[float], new: list[float]) -> bool:
    pairs = zip(old, new, strict=False)
    return 0 < len(old) == len(new) and all(math.isclose(*pair, rel_tol=1e-12) for pair in pairs)


def _typed(value: Any, unit: str) -> str:
    if value is None:
        return ABSENT
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(_typed(item, unit) for item in value)}]"
    return (
        _with_unit(str(value).removesuffix(".0"), unit)
        if isinstance(value, float | int)
        else str(value)
    )


def _with_unit(number: str, unit: str) -> str:
    return number if unit in ("", "1") else f"{number} {unit}"
