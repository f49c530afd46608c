"""A study's numbers as people read them: each metric in one unit, wherever it appears."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median_low

from cosim.base.units import conversion, display_unit
from cosim.scenario.scenario import Bounds
from cosim.workflows.study.record import Row, Sensitivity, StudyRecord


def units_shown(
    metrics: Mapping[str, str], sizes: Mapping[str, float], rows: Sequence[Row]
) -> dict[str, str]:
    """The unit that suits a metric's size, if that is settled, or else its usual value."""
    trusted = [row for row in rows if row.succeeded] or rows

    def usual(name: str) -> float:
        return float(median_low([abs(row[name]) for row in trusted if name in row.values] or [0]))

    return {n: display_unit(unit, sizes.get(n, usual(n)))[0] for n, unit in metrics.items()}


def as_shown(result: StudyRecord) -> StudyRecord:
    """The same study, with every number in the unit of `shown_in`."""
    factors = {
        name: conversion(result.units[name], unit)
        for name, unit in result.shown_in.items()
        if unit != result.units[name]
    }

    def row(old: Row) -> Row:
        changed = {name: old[name] * k for name, k in factors.items() if name in old.values}
        return replace(old, values={**old.values, **changed})

    def slope(old: Sensitivity) -> Sensitivity:
        k, error = factors.get(old.output, 1.0), old.standard_error
        return replace(old, slope=k * old.slope, standard_error=error and k * error)

    def bounds(old: Bounds, k: float) -> Bounds:
        return Bounds(old.low and k * old.low, old.high and k * old.high)

    return replace(
        result,
        units={**result.units, **result.shown_in},
        rows=tuple(map(row, result.rows)),
        answers=tuple(
            replace(a, best=a.best and row(a.best), failing=a.failing and row(a.failing))
            for a in result.answers
        ),
        sensitivities=tuple(map(slope, result.sensitivities)),
        bounds={name: bounds(ends, factors.get(name, 1.0)) for name, ends in result.bounds.items()},
    )
