"""`[tolerance]` and `[expect]`."""

from collections.abc import Mapping, Sequence
from typing import get_args

from cosim.base.errors import unknown
from cosim.base.recording import LOG, StopReason
from cosim.base.section import Section
from cosim.base.units import to_si
from cosim.scenario.scenario import ENGINE, Bounds, Expectation

_MARGINS = ("_gain_margin", "_phase_margin", "_delay_margin", "_disk_margin")
_RATIOS = ("_gain_margin", "_sensitivity_peak")  # of amplitudes, which may be typed in dB


def read_tolerances(
    table: Section, models: Sequence[str], units: Mapping[str, str]
) -> dict[str, dict[str, float]]:
    table.only([*models, LOG, "fit"], "model")
    tolerances = {}
    for model in (name for name in table if name in models):
        section = table.table(model)
        section.only(units, "signal")
        tolerances[model] = {n: section.number(n, units[n], sign="positive") for n in section}
    return tolerances


def read_fit_tolerances(table: Section, units: Mapping[str, str]) -> dict[str, float]:
    table.only(units, "signal")
    return {name: table.number(name, units[name], sign="positive") for name in table}


def read_log_tolerances(
    table: Section, models: Sequence[str], units: Mapping[str, str]
) -> dict[str, dict[str, float]]:
    """`[tolerance.log]` holds for the engine and `exact`, and `[tolerance.log.PLANT]` for one."""
    plants = [name for name in table if isinstance(table.raw(name), dict)]
    table.only([*units, ENGINE, *models], "signal")
    shared = {}
    for name in (name for name in table if name not in plants):
        if name not in units:
            raise table.error(name, "give this plant a table of signals and their tolerances.")
        shared[name] = table.number(name, units[name], sign="positive")
    found = {plant: dict(shared) for plant in (ENGINE, "exact") if shared}
    for plant in plants:
        if plant not in (ENGINE, *models):
            raise table.error(plant, "give the largest gap allowed, as one value.")
        own = table.table(plant)
        own.only(units, "signal")
        found.setdefault(plant, {}).update(
            {n: own.number(n, units[n], sign="positive") for n in own}
        )
    return found


def read_expectations(
    table: Section, models: Sequence[str], judged: Sequence[str], units: Mapping[str, str]
) -> dict[str, Expectation]:
    """The engine and every model with a tolerance are expected to finish, unless told otherwise."""
    table.only([ENGINE, *models], "plant")
    return {
        plant: read_expectation(table.table(plant), units) for plant in (ENGINE, *judged, *table)
    }


def read_expectation(section: Section, units: Mapping[str, str]) -> Expectation:
    section.only(["stop", *units], "metric")
    reasons: dict[str, StopReason] = {reason: reason for reason in get_args(StopReason)}
    stated = "stop" in section
    stops = section.texts("stop", ["finished"])
    for stop in stops or [""]:
        if stop not in reasons:
            raise section.error("stop", str(unknown("stop reason", stop, reasons)))
    metrics = {name: read_bounds(section, name, units[name]) for name in section if name != "stop"}
    return Expectation(tuple(reasons[stop] for stop in stops), metrics, stated)


def read_bounds(section: Section, name: str, unit: str) -> Bounds:
    """A value alone is an upper bound, and "any" asks for the metric without judging it."""
    if section.raw(name) == "any":
        return Bounds(None, None)
    if not isinstance(section.raw(name), dict):
        if name.endswith(_MARGINS) and not name.endswith("_lower_gain_margin"):
            raise section.error(
                name, "a value alone is an upper bound. For the least margin, write { min = … }."
            )
        return Bounds(None, _bound(section, name, name, unit))
    table = section.table(name)
    table.only(["min", "max"])
    low, high = (_bound(table, end, name, unit) if end in table else None for end in ("min", "max"))
    if not table or (low is not None and high is not None and low > high):
        raise section.error(name, "give min, max or both, with min the smaller.")
    return Bounds(low, high)


def _bound(section: Section, key: str, metric: str, unit: str) -> float:
    typed = section.raw(key)
    if metric.endswith(_RATIOS) and isinstance(typed, str) and typed.strip().endswith("dB"):
        with section.at(key):
            decibels = to_si(typed.strip().removesuffix("dB"), "1")
        return float(10 ** (min(decibels, 1000) / 20))
    value = section.number(key, unit)
    if metric.endswith("_overshoot") and value >= 1 and "%" not in str(typed):
        raise section.error(key, f'this means {100 * value:g} %. For per cent, write "{typed} %".')
    return value


def read_ideal_contact(exact: Section, expectations: Mapping[str, Expectation]) -> bool:
    """Contact is ideal by default if `exact` is expected to end at a touch, or to lack grip."""
    expected = expectations.get("exact", Expectation((), {}))
    lacks_grip = any(
        name.rpartition("_")[0].endswith(("_grip", "_normal_force")) and (bounds.high or 0) < 0
        for name, bounds in expected.metrics.items()
    )
    usual = "ideal" if "outside_model" in expected.stops or lacks_grip else "coulomb"
    return exact.choice("contact", ("coulomb", "ideal"), usual) == "ideal"
