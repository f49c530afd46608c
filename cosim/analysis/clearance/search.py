"""Branch and bound for the least distance between two links over a region of poses.

One measurement in a region, less the most that its joints can move the parts, bounds the distance
everywhere in it. So nothing slips between two measurements, however thin or fast.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from cosim.analysis.clearance.chain import Chain
from cosim.analysis.clearance.regions import Region
from cosim.analysis.clearance.solids import Solid
from cosim.base.signals import Array

TOLERANCE = 5e-5  # [m] of the search
_FINEST = 2e-6  # [m] of motion, within which a region is not halved


@dataclass(frozen=True)
class Probe:
    """Two parts at one pose."""

    parts: tuple[Solid, Solid]
    distance: float
    points: Array
    positions: Array
    time: float


@dataclass(frozen=True)
class _Cell:
    probe: Probe
    region: Region
    levers: Array
    reach: float
    bound: float


class Search:
    """`start` is a pose of the region. To get inside a part from there, another must cross it."""

    def __init__(
        self, chain: Chain, parts: Sequence[tuple[Solid, Solid]], region: Region, start: Array
    ) -> None:
        self._chain = chain
        self._floors = {pair: chain.floor(*pair) for pair in parts}
        self.best = min((probe(chain, pair, start) for pair in parts), key=lambda p: p.distance)
        self._whole = [self._cell(pair, region) for pair in parts] if self.best.distance else []
        self._cells = self._whole

    @property
    def at_least(self) -> float:
        return max(0.0, min([self.best.distance, *(cell.bound for cell in self._cells)]))

    def refine(self, halvings: int, enough: float = np.inf) -> None:
        """Go on until the least is known, or known to be over `enough`, or the effort is spent."""

        def is_open(cell: _Cell) -> bool:
            least = max(min(self.best.distance, enough) - TOLERANCE, 0.0)
            return bool(self.best.distance) and cell.bound <= least and cell.reach > _FINEST

        self._halve(halvings, is_open, lambda cell: cell.bound)
        # Where the proof is out of reach, the best pose so far is still worth improving.
        self._halve(
            min(halvings // 2, 60), is_open, lambda cell: cell.probe.distance - cell.reach / 20
        )

    def first_touch(self, halvings: int) -> Probe:
        """Of parts that are known to touch somewhere on a track."""
        order = count()
        heap = [(cell.region.earliest, next(order), cell) for cell in self._whole]
        for _ in range(halvings):
            if not heap or heap[0][0] > self.best.time:
                break
            cell = heapq.heappop(heap)[2]
            if cell.bound > 0:
                continue
            if cell.reach <= _FINEST:
                # The middle may be that of a later pass through the same pose.
                return replace(cell.probe, distance=0.0, time=cell.region.earliest)
            for half in self._halves(cell):
                heapq.heappush(heap, (half.region.earliest, next(order), half))
        return self.best

    def _halve(
        self, most: int, is_open: Callable[[_Cell], bool], rank: Callable[[_Cell], float]
    ) -> None:
        order, closed = count(), []
        heap = sorted((rank(cell), next(order), cell) for cell in self._cells)
        while heap and most:
            cell = heapq.heappop(heap)[2]
            if not is_open(cell):
                closed.append(cell)
                continue
            most -= 1
            for half in self._halves(cell):
                heapq.heappush(heap, (rank(half), next(order), half))
        self._cells = closed + [cell for _, _, cell in heap]

    def _halves(self, cell: _Cell) -> list[_Cell]:
        return [self._cell(cell.probe.parts, half) for half in cell.region.halves(cell.levers)]

    def _cell(self, parts: tuple[Solid, Solid], region: Region) -> _Cell:
        placed = self._chain.place(region.middle)
        found = Probe(parts, *parts[0].gap(parts[1], placed[0]), region.middle, region.time)
        if (found.distance + 1e-9 * bool(found.distance), found.time) < (
            self.best.distance,
            self.best.time,
        ):
            self.best = found
        levers = self._chain.levers(*parts, placed)
        reaches = region.reach(levers)
        reach, floor = float(reaches.min()), self._floors[parts]
        bound = max(found.distance - reach, floor if floor > 0 else -np.inf)
        return _Cell(found, region, levers[reaches.argmin()], reach, bound)


def probe(chain: Chain, parts: tuple[Solid, Solid], positions: Array) -> Probe:
    """With a distance of 0 also for one part inside the other."""
    (one, other), pose = parts, chain.place(positions)[0]
    distance, points = one.gap(other, pose)
    inner = one.buried(other, pose) if distance else next(iter(one.crossings(other, pose, 1)), None)
    if inner is not None:
        distance, points = 0.0, np.array([inner, inner])
    return Probe(parts, distance, points, positions, 0.0)
