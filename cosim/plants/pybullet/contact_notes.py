"""Writes the rows of a ContactLog. It only reads what the engine reports."""

import math
from array import array
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from cosim.base.contact_log import RATE, WIDTH, ContactLog
from cosim.plants.pybullet.contacts import Step, Touch


class ContactNotes:
    def __init__(self, surfaces: Mapping[int, str], period: float, step: float) -> None:
        self._links = tuple(dict.fromkeys(surfaces.values()))
        self._numbers = {key: self._links.index(name) for key, name in surfaces.items()}
        self._period, self._step = period, step
        self._stride = math.ceil(1 / (RATE * period) - 1e-9)
        self._rows = array("f")
        self._sample = 0

    @property
    def wants_next(self) -> bool:
        return not self._sample or not (self._sample + 1) % self._stride

    def take(self, steps: Sequence[Step] | None, scale: float, others: Sequence[Touch]) -> None:
        """Count a sample and, given its last `steps`, note their mean forces times `scale`.

        `others` are the last step's contacts with other robots.
        """
        self._sample += 1
        if steps is None:
            return
        # Each sum is of the pressure, the pressure times the age and the point, and the forces.
        sums: dict[tuple[int, Hashable], list[float]] = {}
        share = scale / max(1, len(steps))
        # The engine finds its points before it moves.
        for age, (points, corrections) in enumerate(reversed(steps), start=1):
            pressing = [point for point in points if point[9] > 0]
            for _, _, body, link, part, at, _, n, _, size, one, u, two, v in pressing:
                normal = size * n[0], size * n[1], size * n[2]
                along = one * u[0] + two * v[0], one * u[1] + two * v[1], one * u[2] + two * v[2]
                _add(sums, (self._numbers[link], (body, part)), share, size, age, at, normal, along)
            for link, at, force in corrections:
                if own := [(math.dist(p[5], at), p[2], p[4]) for p in pressing if p[3] == link]:
                    key = self._numbers[link], min(own)[1:]
                    _add(sums, key, share, 0.0, age, at, (0.0, 0.0, 0.0), force)
        for name, at, normal, along, other in others:
            if name in self._links and (size := math.hypot(*normal)):
                _add(sums, (self._links.index(name), other), 1.0, size, 1, at, normal, along)
        for (link, _), (size, aged, x, y, z, *forces) in sums.items():
            if size:
                place = self._step * aged / size, x / size, y / size, z / size
                self._rows.extend((self._sample, link, *place, *forces))

    def forget(self) -> None:
        del self._rows[:]

    def log(self) -> ContactLog:
        rows = np.array(self._rows).reshape(-1, WIDTH)
        return ContactLog(self._links, self._period, self._stride, rows)


def _add(
    sums: dict[Any, list[float]],
    key: Hashable,
    share: float,
    size: float,
    age: int,
    at: Sequence[float],
    normal: Sequence[float],
    friction: Sequence[float],
) -> None:
    new = size, size * age, size * at[0], size * at[1], size * at[2], *normal, *friction
    before = sums.get(key) or (0.0,) * len(new)
    sums[key] = [old + share * value for old, value in zip(before, new, strict=True)]
