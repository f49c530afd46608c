"""The impulses of one step, under bounds and Coulomb's law.

Newton's method on the projection equations of Alart and Curnier (1991), with proximal steps where
that alone does not converge.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from cosim.base.signals import Array

# Residuals, as shares of the impulses: what is sought, and what will do if that is not found.
_SOUGHT, _ENOUGH = 1e-10, 1e-6
_ITERATIONS, _ROUNDS = 8, 80


class Laws(NamedTuple):
    """First come rows whose impulses have bounds, then a normal and two tangents per contact."""

    bounds: Sequence[tuple[float, float]]
    frictions: Sequence[float]
    # Every row yields by this share of its mobility, so that redundant contacts share a load as
    # equally stiff ones would.
    compliance: float = 1e-8


class Unsolved(Exception):
    """No impulses were found that obey every law."""


def impulses(mobility: Array, free: Array, laws: Laws, guess: Array) -> Array:
    """Find p, where the rows' velocities are `mobility @ p + free`.

    A row's velocity is zero unless its impulse is at a bound, or on its cone of friction, and then
    the impulse opposes it.
    """
    size, first = len(free), len(laws.bounds)
    if not size:
        return free
    own = mobility.diagonal().copy()
    own += 1e-12 * own.max() + 1e-100
    yielding = laws.compliance * own
    if laws.frictions:
        yielding[first:] = yielding[first:].max()
        own[first + 1 :: 3] = own[first + 2 :: 3] = (own[first + 1 :: 3] + own[first + 2 :: 3]) / 2
        own += yielding
    # Each row is scaled to be an impulse.
    matrix, offset = mobility / own[:, None], free / own
    matrix.flat[:: size + 1] += yielding / own

    found, miss = _newton(matrix, offset, laws, guess, _ITERATIONS)
    if miss <= _SOUGHT:
        return found
    best, at, weight, identity = (miss, found), guess, 1.0, np.eye(size)
    for _ in range(_ROUNDS):
        shifted = matrix + weight * identity, offset - weight * at
        near, miss = _newton(*shifted, laws, at, 3 * _ITERATIONS, cautious=True)
        if miss > _ENOUGH:
            weight *= 5
            continue
        at, weight = near, weight / 8
        found, miss = _newton(matrix, offset, laws, at, 2)
        if miss <= _SOUGHT:
            return found
        best = min(best, (miss, found), key=lambda each: each[0])
    if best[0] <= _ENOUGH:
        return best[1]
    raise Unsolved


def _newton(
    matrix: Array, offset: Array, laws: Laws, at: Array, iterations: int, cautious: bool = False
) -> tuple[Array, float]:
    """The best impulses that it met, and their residual.

    Full steps are quickest, but can cycle. `cautious` shortens one that makes matters worse.
    """
    least, best, last, change = math.inf, at, math.inf, at
    floor = 1e-5 * math.sqrt(offset @ offset) + 1e-300
    for left in range(iterations, -1, -1):
        projected, slope = _project((at - matrix @ at - offset).tolist(), laws)
        residual = at - projected
        size = math.sqrt(residual @ residual)
        if (miss := size / (math.sqrt(at @ at) + floor)) < least:
            least, best = miss, at
        if miss <= _SOUGHT or not left:
            break
        if cautious and size >= last:
            change = change / 2
            at = at + change
            continue
        jacobian = slope @ matrix - slope
        jacobian.flat[:: len(at) + 1] += 1
        *_, change, singular = scipy.linalg.lapack.dgesv(jacobian, residual)
        if singular:
            break
        at, last = at - change, size
    return best, least


def _project(trial: list[float], laws: Laws) -> tuple[list[float], Array]:
    """The allowed impulses that are nearest to a trial, and their derivative by it."""
    slope = np.zeros((len(trial), len(trial)))
    for i, (low, high) in enumerate(laws.bounds):
        if low <= trial[i] <= high and low < high:
            slope[i, i] = 1.0
        else:
            trial[i] = low if trial[i] < low else high
    i = len(laws.bounds)
    for friction in laws.frictions:
        j, k = i + 1, i + 2
        normal, x, y = trial[i], trial[j], trial[k]
        limit, size = friction * normal, math.hypot(x, y)
        if normal <= 0:
            trial[i] = trial[j] = trial[k] = 0.0
        elif size < limit:
            slope[i, i] = slope[j, j] = slope[k, k] = 1.0
        else:
            slope[i, i] = 1.0
            if size:
                x, y, share = x / size, y / size, limit / size
                trial[j], trial[k] = limit * x, limit * y
                slope[j, i], slope[k, i] = friction * x, friction * y
                slope[j, j], slope[k, k] = share * y * y, share * x * x
                slope[j, k] = slope[k, j] = -share * x * y
        i += 3
    return trial, slope
