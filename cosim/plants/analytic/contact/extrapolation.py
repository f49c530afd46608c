"""One step of high order, extrapolated from one, two, three and more Euler steps."""

from collections.abc import Callable

import numpy as np

from cosim.base.signals import Array
from cosim.plants.analytic.plant import RELATIVE

_ORDERS = 6
_HOPE = 0.4
_LEAST_GROWTH = {2: 3.0, 3: 2.0, 4: 1.5, 5: 1.0, 6: 0.5}  # so that the higher orders come into use


def extrapolated(
    euler: Callable[[float, int], Array], step: float, tolerance: float
) -> tuple[Array | None, float]:
    """The state, or None if its error is too large; and the factor for the next step's length.

    `euler(length, count)` takes that many steps. Where a contact slips, sticks or opens within the
    step, the orders do not converge. So the step shrinks onto each such change.
    """
    table, last = [euler(step, 1)], np.inf
    scale = 1 / (tolerance * (1 + RELATIVE * np.abs(table[0])))
    for order in range(2, _ORDERS + 1):
        row = [euler(step / order, order)]
        for depth, coarser in enumerate(table, 1):
            row.append(row[-1] + (row[-1] - coarser) * (order / depth - 1))
        ratio = float(np.abs((row[-1] - table[-1]) * scale).max())
        if ratio <= 1:
            growth = 0.9 * (ratio + 1e-30) ** (-1 / order)
            return row[-1], min(8.0, max(growth, _LEAST_GROWTH[order]))
        # Give up once the orders that remain cannot be expected to suffice. They gain ever more.
        if order > 2 and not ratio * min(1.0, _HOPE * ratio / last) ** (_ORDERS - order) <= 1:
            break
        table, last = row, ratio
    return None, 0.3
