"""Perspective projection from points in the world to pixels."""

import math
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array

Box = tuple[int, int, int, int]  # left, top, right and bottom [pixels]


@dataclass(frozen=True, eq=False)
class Lens:
    """A pinhole camera. Pixels count from the top left corner of the picture."""

    view: Array  # from the world to a frame that looks down -z, with y up
    focal: float  # [pixels]
    size: tuple[int, int]
    distance: float  # to what it looks at [m]

    @classmethod
    def looking(
        cls, eye: Array, target: Array, up: Array, field: float, size: tuple[int, int]
    ) -> "Lens":
        """`field` is the angle of view [rad] across the shorter side."""
        distance = math.dist(eye, target)
        back = (eye - target) / distance
        right = np.cross(up, back)
        right /= np.linalg.norm(right)
        view = np.eye(4)
        view[:3, :3] = right, np.cross(back, right), back
        view[:3, 3] = -view[:3, :3] @ eye
        return cls(view, min(size) / (2 * math.tan(field / 2)), size, distance)

    @property
    def near(self) -> float:
        return self.distance / 30

    @property
    def matrix(self) -> Array:
        """Takes (x, y, z, 1) to (column, row, 1) times the depth."""
        (width, height), f = self.size, self.focal
        optics = np.array([[f, 0, -width / 2], [0, -f, -height / 2], [0, 0, -1]])
        return np.asarray(optics @ self.view[:3])

    def project(self, points: Array) -> Array:
        matrix = self.matrix
        return np.asarray(points @ matrix[:, :3].T + matrix[:, 3])

    def plane(self, height: float) -> Array:
        """Like `matrix`, for (x, y, 1) on a level plane."""
        x, y, z, one = self.matrix.T
        return np.column_stack([x, y, height * z + one])

    def box(self, points: Array) -> Box | None:
        """The bounding box [pixels] of these points' convex hull, or None if it is out of view."""
        seen = self.project(points)
        ahead = seen[:, 2] > self.near
        if not ahead.all():
            return (0, 0, *self.size) if ahead.any() else None
        pixels = seen[:, :2] / seen[:, 2:]
        left, top = np.clip(pixels.min(axis=0) - 1, 0, self.size).astype(int).tolist()
        right, bottom = np.clip(pixels.max(axis=0) + 2, 0, self.size).astype(int).tolist()
        return (left, top, right, bottom) if left < right and top < bottom else None

    def window(self, box: Box) -> tuple[float, float, float, float]:
        """A pixel box as a view frustum: its left, right, bottom and top at unit depth."""
        left, top, right, bottom = box
        x, y, f = self.size[0] / 2, self.size[1] / 2, self.focal
        return (left - x) / f, (right - x) / f, (y - bottom) / f, (y - top) / f
