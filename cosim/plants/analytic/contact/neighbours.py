"""The broad phase: which parts of a robot are near which obstacles."""

from collections.abc import Sequence

import numpy as np

from cosim.base.signals import Array
from cosim.plants.analytic.contact.pieces import Piece

_SKIN = 0.05  # [m] how far the parts may move before every obstacle is looked at again


class Neighbours:
    """A part is taken as the sphere around it, and an obstacle as a rounded box."""

    def __init__(self, radii: Array, obstacles: Sequence[Piece]) -> None:
        solids = [obstacle.solid for obstacle in obstacles]
        self._radii = radii
        self._axes = np.array([solid.axes for solid in solids])
        self._centres = np.array([solid.axes @ solid.centre for solid in solids])
        self._halves = np.array([solid.half for solid in solids])
        self._rounding = np.array([solid.radius for solid in solids])
        self._seen_from, self._range = np.zeros((len(radii), 3)), -np.inf

    def pairs(self, centres: Array, reach: Array) -> list[list[int]]:
        """The indices of a part and an obstacle, for all that are within the part's reach."""
        moved = np.abs(centres - self._seen_from).max() * 1.74
        if not moved + (furthest := reach.max()) <= self._range:
            self._survey(centres, furthest + _SKIN)
        if not len(self._listed):
            return []
        part, axes, middles, halves, radii = self._shortlist
        local = np.einsum("ijk,ik->ij", axes, centres[part]) - middles
        beyond = np.maximum(np.abs(local) - halves, 0)
        close = np.einsum("ij,ij->i", beyond, beyond) <= (radii + reach[part]) ** 2
        return self._listed[close].tolist()  # type: ignore[no-any-return]

    def _survey(self, centres: Array, reach: float) -> None:
        local = (centres @ self._axes.reshape(-1, 3).T).reshape(len(centres), -1, 3) - self._centres
        beyond = np.maximum(np.abs(local) - self._halves, 0)
        radii = self._radii[:, None] + self._rounding
        self._listed = np.argwhere(np.einsum("ijk,ijk->ij", beyond, beyond) <= (radii + reach) ** 2)
        part, k = self._listed.T
        self._shortlist = part, self._axes[k], self._centres[k], self._halves[k], radii[part, k]
        # An unusually long reach must not leave a long list in use.
        self._seen_from, self._range = centres, reach if reach < 10 * _SKIN else -np.inf
