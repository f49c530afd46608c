"""What one robot believes of the board: where ink is left, and what stands in the way."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import label
from scipy.spatial import KDTree

from cosim.base.bitmap import Mask
from cosim.base.signals import Array
from cosim.control.camera import Camera, Frame


class Board:
    """Its masks have the camera's pixels. A hidden pixel keeps what was last known of it."""

    def __init__(self, camera: Camera, pad: float) -> None:
        self._x, self._y = camera.x, camera.y
        self.points = np.stack(np.meshgrid(camera.x, camera.y), axis=-1).reshape(-1, 2)
        shape = len(camera.y), len(camera.x)
        self.ink, self.seen, self._blocked = np.zeros((3, *shape), dtype=bool)
        # [m] a pixel is wholly under the pad if its middle is this near to the pad's.
        self.wipes = pad - camera.resolution / np.sqrt(2)
        self.obstacles: KDTree | None = None
        self.circles: list[tuple[Array, float]] = []  # the middle and radius of each obstacle
        self.sliding: list[tuple[Array, float]] = []  # those that are new, or have moved
        self._still = camera.resolution  # [m] between frames

    def update(self, frame: Frame, robots: Iterable[tuple[Array, float]]) -> None:
        """What hides the board outside the circles of the working `robots` is an obstacle."""
        self.ink = np.where(frame.hidden, self.ink, frame.ink)
        self.seen |= ~frame.hidden
        strange = frame.hidden.copy()
        for middle, radius in robots:
            self._clear(strange, middle, radius)
        blocked = strange | (self._blocked & frame.hidden)
        before = self.circles
        if (blocked != self._blocked).any():
            self._blocked = blocked
            self.obstacles = KDTree(self.points[blocked.ravel()]) if blocked.any() else None
            labels, count = label(blocked)
            blobs = [self.points[labels.ravel() == number + 1] for number in range(count)]
            middles = [(blob.min(axis=0) + blob.max(axis=0)) / 2 for blob in blobs]
            self.circles = [
                (middle, float(np.linalg.norm(blob - middle, axis=1).max()))
                for blob, middle in zip(blobs, middles, strict=True)
            ]
        self.sliding = [
            (middle, radius)
            for middle, radius in self.circles
            if all(np.linalg.norm(middle - was) > self._still for was, _ in before)
        ]

    def wipe(self, place: Array) -> None:
        self._clear(self.ink, place, self.wipes)

    def has_seen(self, place: Array, radius: float) -> bool:
        window, within = self._disc(place, radius)
        return bool(self.seen[window][within].all())

    def _clear(self, mask: Mask, middle: Array, radius: float) -> None:
        window, within = self._disc(middle, radius)
        mask[window] &= ~within

    def _disc(self, middle: Array, radius: float) -> tuple[tuple[slice, slice], Mask]:
        across, down = self._x - middle[0], middle[1] - self._y
        rows, columns = (slice(*np.searchsorted(v, [-radius, radius])) for v in (down, across))
        return (rows, columns), np.hypot(across[columns], down[rows, None]) <= radius
