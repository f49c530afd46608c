"""A force given at points, as a data sheet or a test rig gives it."""

from collections.abc import Iterator
from dataclasses import field
from itertools import pairwise
from typing import Any

import casadi as ca

from cosim.base.signals import Scalar

# Rows of (x, y), with x rising. Straight between them, and straight on past either end.
Curve = tuple[tuple[float, float], ...]


def curve(**columns: str) -> Any:
    """Declare an element's optional curve, by the name and the unit of its two columns."""
    return field(default=(), metadata={"columns": columns})


def value_at(rows: Curve, x: Scalar) -> Scalar:
    """Zero for a curve without rows."""
    if not rows:
        return 0.0
    return rows[0][1] + sum(slope * run for slope, run, _ in _pieces(rows, x))


def area_to(rows: Curve, x: Scalar) -> Scalar:
    """The integral from zero to `x`."""

    def from_first_row(end: Scalar) -> Scalar:
        rises = (slope * run * (run / 2 + beyond) for slope, run, beyond in _pieces(rows, end))
        return rows[0][1] * (end - rows[0][0]) + sum(rises)

    return from_first_row(x) - from_first_row(ca.SX(0)) if rows else 0.0


def _pieces(rows: Curve, x: Scalar) -> Iterator[tuple[float, Scalar, Scalar]]:
    """For each straight piece: its slope, how far along it `x` is, and how far past its end."""
    for index, ((x0, y0), (x1, y1)) in enumerate(pairwise(rows)):
        upper = ca.fmin(x, x1) if index < len(rows) - 2 else x
        yield (y1 - y0) / (x1 - x0), (ca.fmax(upper, x0) if index else upper) - x0, x - upper
