"""Least squares within bounds, and among the inertias that a body can have."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from cosim.base.signals import Array

ENTRIES = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
LEAST = np.array([0, -np.inf, -np.inf, 0, -np.inf, 0])  # so that rounding makes no moment negative
_PLACES = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
# For each entry, the matrix by which it adds to the body's spread of mass, the integral of r r'.
_TENSORS = np.array([index == _PLACES for index in range(6)], float)
_SPREADS = np.trace(_TENSORS, axis1=1, axis2=2)[:, None, None] / 2 * np.eye(3) - _TENSORS
_ROUNDING = 2e-10  # of the sum of a link's moments: less than a scenario allows
_ROUNDS, _SETTLED = 60, 1e-10


class Body(NamedTuple):
    """A link's `ENTRIES`, as `fixed + by @ values`. Its thinnest spread is at least `margin`."""

    fixed: Array
    by: Array
    margin: float = 0.0

    def cuts(self, values: Array) -> list[tuple[Array, float]]:
        """Each (row, least) says row @ values >= least: every possible body keeps to it."""
        entries = self.fixed + self.by @ values
        spreads, axes = np.linalg.eigh(np.tensordot(entries, _SPREADS, 1))
        thin = spreads < self.margin / 2 - _ROUNDING * abs(spreads.sum())
        rows = [_SPREADS @ axis @ axis for axis in axes.T[thin]]
        return [(row @ self.by, self.margin - row @ self.fixed) for row in rows]


def closest(
    misses: Callable[[Array], tuple[Array, Array]],
    start: Array,
    sizes: Array,
    bounds: tuple[Array, Array],
    bodies: Sequence[Body] = (),
) -> Array | None:
    """The values with the least sum of squared `misses`, which also gives their slopes.

    Possible inertias form a convex set, so planes that cut off impossible ones close in on the
    answer from outside. None if no values are allowed.
    """
    (low, high), values = bounds, np.array(start, float)
    limits = [(row, least) for row, least in zip(np.eye(len(low)), low, strict=True)]
    limits += [(-row, -most) for row, most in zip(np.eye(len(low)), high, strict=True)]
    limits = [(row, least) for row, least in limits if np.isfinite(least)]
    cuts: list[tuple[Array, float]] = []
    for _ in range(_ROUNDS):
        errors, slopes = misses(values)
        rows = np.reshape([row for row, _ in limits], (len(limits), len(values)))
        room = np.array([least for _, least in limits]) - rows @ values
        if (step := _limited_step(slopes * sizes, errors, rows * sizes, room)) is None:
            return None
        values = np.clip(values + sizes * step, low, high)
        cuts = [cut for body in bodies for cut in body.cuts(values)]
        if not cuts and np.abs(step).max(initial=0.0) < _SETTLED:
            break
        limits += cuts
    return None if cuts else values


def _limited_step(slopes: Array, errors: Array, rows: Array, room: Array) -> Array | None:
    """Minimise |errors + slopes @ step| with rows @ step >= room, as Lawson and Hanson do."""
    q, r = np.linalg.qr(slopes)
    free = np.asarray(solve_triangular(r, -q.T @ errors))
    lacking = room - rows @ free
    if not (lacking > 0).any():
        return free
    across = solve_triangular(r, rows.T, trans="T")
    lengths = np.linalg.norm(across, axis=0)
    if (lacking[lengths == 0] > 0).any():
        return None
    across, lacking = (each[..., lengths > 0] / lengths[lengths > 0] for each in (across, lacking))
    system, last = np.vstack([across, lacking / lacking.max()]), np.eye(len(free) + 1)[-1]
    left = system @ nnls(system, last, maxiter=100 * len(lacking))[0] - last
    if left[-1] > -1e-14:
        return None
    return np.asarray(free - solve_triangular(r, left[:-1] / left[-1]) * lacking.max())
