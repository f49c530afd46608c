"""Where the engine's results lead as its step goes to zero."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.signals import Array

_ORDERS = (0.7, 2.5)  # the engine is of first order, and of second for some motions
_ALIGNED = 0.9  # the least cosine between the two changes
_ROUNDING = 1e-10  # of the values' size


class Limit(NamedTuple):
    """Unless `converged`, `value` is the finest result and `error` the spread of the three."""

    value: Array
    order: float | None  # None if the step changes nothing beyond rounding
    converged: bool
    error: float  # an estimate of the largest error left in `value`


def extrapolate(coarse: ArrayLike, middle: ArrayLike, fine: ArrayLike) -> Limit:
    """Remove the terms in h and h² from results at steps h, h/2 and h/4, if they converge."""
    x1, x2, x4 = (np.asarray(values) + 0.0 for values in (coarse, middle, fine))
    first, second = x1 - x2, x2 - x4
    spread = float(max(np.abs(first).max(), np.abs(second).max(), np.abs(x1 - x4).max()))
    if spread <= _ROUNDING * max(float(np.abs(x4).max()), 1e-2):
        return Limit(x4, None, True, spread)
    sizes = float(np.linalg.norm(first)), float(np.linalg.norm(second))
    if not (min(sizes) > 0 and math.isfinite(spread)):
        return Limit(x4, None, False, spread)
    order = math.log2(sizes[0] / sizes[1])
    aligned = np.vdot(first, second).real > _ALIGNED * sizes[0] * sizes[1]
    if not (aligned and _ORDERS[0] <= order <= _ORDERS[1]):
        return Limit(x4, order, False, spread)
    curvature = (first - 2 * second) / 3
    return Limit(x4 - second + curvature, order, True, float(np.abs(curvature).max()))
