"""How much of the inked rectangle the eraser has wiped."""

import math

import numpy as np

from cosim.base.signals import Array
from cosim.models.wallbot.forces import FELT
from cosim.models.wallbot.parameters import WallbotParameters

_CELLS = 250  # along each side of the rectangle


def erased_share(p: WallbotParameters, x: Array, y: Array, z: Array) -> Array:
    """The share of the ink that is gone at each sample of the eraser's track."""
    size = np.array([p.ink_width, p.ink_height])
    cell, radius = size / _CELLS, p.eraser_width / 2
    # One speck of ink somewhere in each cell. On a regular grid, a level stroke would take or
    # miss a whole row at once.
    scatter = np.random.default_rng(0).random((2, _CELLS, _CELLS))
    specks_x, specks_y = (np.indices((_CELLS, _CELLS)) + scatter) * cell[:, None, None]
    inked = np.ones((_CELLS, _CELLS), dtype=bool)

    ends = np.column_stack([x - p.ink_x, y - p.ink_y]) + size / 2
    starts = np.vstack([ends[:1], ends[:-1]])
    down = np.abs(z) < FELT
    down[1:] &= down[:-1].copy()
    low = np.clip(np.floor((np.minimum(starts, ends) - radius) / cell), 0, _CELLS)
    high = np.clip(np.ceil((np.maximum(starts, ends) + radius) / cell), 0, _CELLS)
    wiped = np.zeros(len(ends))
    for i in np.flatnonzero(down & (high > low).all(axis=1)):
        near = np.s_[int(low[i, 0]) : int(high[i, 0]), int(low[i, 1]) : int(high[i, 1])]
        left = inked[near]
        dx, dy = specks_x[near][left] - starts[i, 0], specks_y[near][left] - starts[i, 1]
        step_x, step_y = ends[i] - starts[i]
        along = np.clip((dx * step_x + dy * step_y) / (step_x**2 + step_y**2 or math.inf), 0, 1)
        missed = np.hypot(dx - along * step_x, dy - along * step_y) > radius
        wiped[i] = missed.size - np.count_nonzero(missed)
        left[left.copy()] = missed
    return np.cumsum(wiped) / inked.size
