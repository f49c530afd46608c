"""A fit's tables, as the terminal and the report both give them. The first row is the header."""

import math

from cosim.base.units import show
from cosim.workflows.fit.result import Fit

Rows = list[tuple[str, ...]]
_ROUNDING = 1e-9  # in SI units


def parameter_rows(found: Fit) -> Rows:
    holds = all(each.holds or not each.determined for each in found.parameters.values())
    interval = f"{found.confidence * 100:g} % interval" if holds else "rough range"
    rows = [
        (
            name,
            f"{p.start:.6g}",
            *p.written(),
            "" if p.engine is None else f"{p.engine:.6g}",
            "" if p.unit == "1" else p.unit,
        )
        for name, p in found.parameters.items()
    ]
    return _filled([("", "start", "fitted", interval, "engine", ""), *rows])


def telling(found: Fit) -> list[str]:
    """The signals, those that have a tolerance or are missed first, and idle ones last."""
    judged = {check.key.rpartition(".")[-1] for check in found.checks if check.stated}

    def rank(name: str) -> tuple[bool, bool, bool]:
        gap = found.gaps[name]
        return name not in judged, not gap.missed, max(gap.before, gap.after) < _ROUNDING

    return sorted(found.gaps, key=rank)


def gap_rows(found: Fit, most: int | None = None) -> Rows:
    shown = telling(found)[:most]
    rows = [
        (
            name,
            *(_size(size, gap.unit) for size in (gap.before, gap.after, gap.holding, gap.noise)),
            ("above noise" if gap.noise else "missed") if gap.missed else "",
        )
        for name, gap in found.gaps.items()
        if name in shown
    ]
    return _filled([("", "before", "after", "velocities held", "noise", ""), *rows])


def gap_title(found: Fit) -> str:
    where = "of the test logs" if found.held_out == "test logs" else "that the fit did not use"
    count = found.held_out_windows
    return f"RMS gap over {count} window{'s' * (count != 1)} {where}"


def warnings(found: Fit) -> list[str]:
    """Without the logs' notes, which have a place of their own."""
    notes = tuple(text for texts in found.notes.values() for text in texts)
    return [warning for warning in found.warnings if not warning.endswith(notes)]


def subject(found: Fit) -> str:
    return f"The {found.model} model, fitted to {found.fitted_windows} windows of {found.source}."


def _size(size: float | None, unit: str) -> str:
    if size is None or math.isnan(size):
        return ""
    return show(size, unit) if math.isfinite(size) else "diverges"


def _filled(rows: Rows) -> Rows:
    """Without the columns that are empty."""
    kept = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return list(zip(*kept, strict=True)) or [()]
