"""From inked points to each robot's route: cover them with spots, split those, and order them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cosim.base.signals import Array

Indices = NDArray[np.intp]

_BIN = 0.02  # [m] to which the lanes' edges are chosen
_IMPOSSIBLE = 1e3  # [m] of work
_RINGS = [(0.0, 1), (0.35, 6), (0.7, 12), (0.98, 18)]  # where a spot's middle is tried
_OFFSETS = np.array(
    [
        (share * math.cos(math.tau * i / count), share * math.sin(math.tau * i / count))
        for share, count in _RINGS
        for i in range(count)
    ]
)


def cover(
    points: Array, radius: float, bounds: Array, obstacles: KDTree | None, room: float
) -> tuple[Array, list[Indices]]:
    """The middles of discs that hold the points, and the points of each.

    A middle is within ±`bounds`, and has `room` from the obstacles. A point that no such disc
    holds is left out.
    """
    middles, held = [], []
    tree, left = KDTree(points), np.ones(len(points), dtype=bool)
    for first in np.lexsort(points.T[::-1]):
        if not left[first]:
            continue
        near = np.array(tree.query_ball_point(points[first], 2 * radius))
        near = near[left[near]]
        tried = np.clip(points[first] + radius * _OFFSETS, -bounds, bounds)
        inside = np.linalg.norm(tried[:, None] - points[near], axis=2) <= radius
        usable = inside[:, near == first][:, 0]
        if obstacles:
            usable &= obstacles.query(tried)[0] >= room
        if usable.any():
            best = np.argmax(inside.sum(axis=1) * usable)
            middles.append(tried[best])
            held.append(near[inside[best]])
            left[held[-1]] = False
    return np.reshape(middles, (-1, 2)), held


def lanes(spots: Array, places: Sequence[float], edge: float, gap: float) -> Indices:
    """Which robot takes each spot, so that upright lanes take about equally long.

    The robots are at x = `places`, from left to right. They stay `gap` apart and within ±`edge`.
    """
    if len(spots) == 0:
        return np.zeros(0, dtype=np.intp)
    # A tour comes to a spot from one of its nearest neighbours, and leaves for another.
    steps = KDTree(spots).query(spots, k=[2, 3])[0].clip(max=gap).mean(axis=1)
    numbers, bins = np.unique(np.floor(spots[:, 0] / _BIN), return_inverse=True)
    before = np.append(0.0, np.cumsum(np.bincount(bins, steps)))
    # By the first bin of a lane, down the rows, and the first bin after it, along them.
    low, high = np.append(numbers, 0)[:, None] * _BIN, np.append(0, numbers + 1) * _BIN
    work = before - before[:, None]
    # Nobody can work beside a lane that is narrower than the gap, until it is done.
    work[:, :-1] *= np.where(high - low < gap, 2.0, 1.0)[:, :-1]
    least, choices = np.append(0.0, np.full(len(numbers), np.inf)), []
    for rank, place in enumerate(places):
        beyond = low + _BIN < rank * gap - edge
        beyond = beyond | (high - _BIN > edge - (len(places) - 1 - rank) * gap)
        length = np.where(work > 0, work + np.abs(place - low) + _IMPOSSIBLE * beyond, np.inf)
        np.fill_diagonal(length, 0.0)
        # The longest lane dominates a sum of high powers, and the others still count.
        total = least[:, None] + length**6
        least = total.min(axis=0)
        choices.append(total.argmin(axis=0))
    owners, end = np.zeros(len(numbers), dtype=np.intp), len(numbers)
    for rank in reversed(range(len(places))):
        start = choices[rank][end]
        owners[start:end], end = rank, start
    return owners[bins]


def route(spots: Array, start: Array, band: float) -> list[int]:
    """An order that crosses the lane from left to right, in upright bands of about this width."""
    if len(spots) == 0:
        return []
    x, order = spots[:, 0], list[int]()
    count = max(1, round(np.ptp(x) / band))
    bands = np.minimum((x - x.min()) / (np.ptp(x) or 1.0) * count, count - 1).astype(int)
    for number in np.unique(bands):
        own = np.flatnonzero(bands == number)
        order += own[_tour(spots[own], spots[order[-1]] if order else start)].tolist()
    return order


def _tour(spots: Array, start: Array) -> Indices:
    """Nearest first, and then reverse any stretch whose reversal shortens it (2-opt)."""
    points = np.vstack([start, spots])
    # A last point that is at no distance from any lets the tour end anywhere.
    apart = np.pad(np.linalg.norm(points[:, None] - points, axis=2), (0, 1))
    visited, left = [0], list(range(1, len(points)))
    while left:
        visited.append(left.pop(int(apart[visited[-1], left].argmin())))
    tour = np.array([*visited, len(points)])
    while True:
        here, there = tour[:-1], tour[1:]
        legs = apart[here, there]
        saved = legs[:, None] + legs - apart[np.ix_(here, here)] - apart[np.ix_(there, there)]
        first, last = divmod(int(np.triu(saved, 2).argmax()), len(legs))
        if last < first + 2 or saved[first, last] < 1e-9:
            return np.asarray(tour[1:-1] - 1)
        tour[first + 1 : last + 1] = tour[last:first:-1]
