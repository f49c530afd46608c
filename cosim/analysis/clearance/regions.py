"""Sets of joint positions that can be halved: the joints' ranges, or the path of a run."""

import math
from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array


class Region(Protocol):
    middle: Array  # a pose in it
    time: float  # [s] of that pose
    earliest: float  # [s] of any pose in it

    def reach(self, levers: Array) -> Array:
        """For each row of levers, the most that a distance differs from that at the middle."""

    def halves(self, levers: Array) -> Iterator[Self]: ...


class Ranges:
    """A box of free coordinates x, which give the joints' positions `gears` @ x + `offsets`."""

    time = earliest = 0.0

    def __init__(self, low: Array, high: Array, gears: Array, offsets: Array) -> None:
        self._low, self._high, self._gears, self._offsets = low, high, gears, offsets
        self.middle = gears @ (low + high) / 2 + offsets

    def reach(self, levers: Array) -> Array:
        return np.asarray(levers @ np.abs(self._gears) @ (self._high - self._low) / 2)

    def halves(self, levers: Array) -> Iterator["Ranges"]:
        low, high = self._low, self._high
        cut = np.arange(len(low)) == (levers @ np.abs(self._gears) * (high - low)).argmax()
        yield Ranges(low, np.where(cut, (low + high) / 2, high), self._gears, self._offsets)
        yield Ranges(np.where(cut, (low + high) / 2, low), high, self._gears, self._offsets)


class Track:
    """Straight pieces of a path. `ends` is by end, by piece, and by joint with the time last.

    It is halved by position, not by time, so a motion that repeats is searched only once.
    """

    def __init__(self, ends: Array, levers: Array) -> None:
        self._ends = ends
        self._low, self._high = ends.min(axis=(0, 1)), ends.max(axis=(0, 1))
        scale = np.append(levers, 0.0)
        step, aim = (ends[1] - ends[0]) * scale, ((self._low + self._high) / 2 - ends[0]) * scale
        share = np.clip((aim * step).sum(axis=1) / ((step**2).sum(axis=1) + 1e-300), 0, 1)
        piece = ((aim - share[:, None] * step) ** 2).sum(axis=1).argmin()
        chosen = ends[0, piece] + share[piece] * (ends[1, piece] - ends[0, piece])
        self.middle, self.time, self.earliest = chosen[:-1], float(chosen[-1]), float(self._low[-1])

    @classmethod
    def through(cls, t: Array, positions: Array, turns: NDArray[np.bool_]) -> "Track":
        """Whole turns are taken out, so that each of a rotor's falls on the one before."""
        rows = np.column_stack([positions, t])
        rows = rows if len(rows) > 1 else np.vstack([rows, rows])
        turns = np.append(turns, False)
        swings = np.abs(np.diff(rows, axis=0) * turns).max(axis=1)
        counts = np.append(0, np.cumsum(swings // 1.0 + 1))
        rows = np.column_stack([np.interp(np.arange(counts[-1] + 1), counts, c) for c in rows.T])
        whole = math.tau * np.round((rows[:-1] - rows[0]) / math.tau) * turns
        return cls(np.stack([rows[:-1] - whole, rows[1:] - whole]), np.ones(positions.shape[1]))

    def reach(self, levers: Array) -> Array:
        return np.asarray((np.abs(self._ends[..., :-1] - self.middle) @ levers.T).max(axis=(0, 1)))

    def halves(self, levers: Array) -> Iterator["Track"]:
        joint = (levers * (self._high - self._low)[:-1]).argmax()
        beyond = self._ends[..., joint] - (self._low[joint] + self._high[joint]) / 2
        for inside in (beyond <= 0, beyond >= 0):
            kept = inside.any(axis=0)
            ends, (first, last) = self._ends[:, kept], beyond[:, kept]
            share = first / np.where(first == last, 1.0, first - last)
            cut = ends[0] + share[:, None] * (ends[1] - ends[0])
            yield Track(np.where(inside[:, kept, None], ends, cut), levers)
