"""The distances between many pairs of convex shapes at once, by the GJK algorithm.

`solids.py` measures any shape, but one pose at a time, and takes 2 ms for two wheels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Sphere

_PRECISION = 1e-7  # [m]
_MOST_STEPS = 100
_EDGES = np.array([[0, 1], [0, 2], [1, 2]])


class Convex(NamedTuple):
    """The hull of some points, swept by a disc in the xy plane and then by a ball."""

    points: Array
    disc: float = 0.0  # [m] its radius
    ball: float = 0.0

    @classmethod
    def of(cls, geometry: Geometry) -> "Convex":
        ends = np.array([[0, 0, -0.5], [0, 0, 0.5]])
        match geometry:
            case Sphere(radius):
                return cls(np.zeros((1, 3)), ball=radius)
            case Capsule(radius, length):
                return cls(ends * length, ball=radius)
            case Cylinder(radius, length):
                return cls(ends * length, disc=radius)
            case Box(size):
                return cls((np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size)
            case Mesh(vertices):
                return cls(vertices)

    def furthest(self, directions: Array) -> Array:
        """Its furthest point along each direction, without the ball."""
        found = self.points[(directions @ self.points.T).argmax(axis=1)]
        if self.disc:
            flat = directions[:, :2]
            found[:, :2] += self.disc * flat / np.maximum(_norm(flat), 1e-300)[:, None]
        return np.asarray(found)


class Placed(NamedTuple):
    """One shape in each row: its number among some shapes, and its pose in the world."""

    shape: NDArray[np.intp]
    rotation: Array
    position: Array

    def furthest(self, shapes: Sequence[Convex], rows: NDArray[np.intp], along: Array) -> Array:
        rotation, numbers = self.rotation[rows], self.shape[rows]
        local = np.einsum("nji,nj->ni", rotation, along)
        for number in np.unique(numbers):
            local[numbers == number] = shapes[number].furthest(local[numbers == number])
        return np.asarray(np.einsum("nij,nj->ni", rotation, local) + self.position[rows])


def distances(shapes: Sequence[Convex], one: Placed, other: Placed) -> Array:
    """[m] between the two shapes of each row, which is 0 where they overlap."""
    balls = np.array([shape.ball for shape in shapes])
    rounding, rows = balls[one.shape] + balls[other.shape], np.arange(len(one.shape))

    def support(along: Array) -> Array:
        return one.furthest(shapes, rows, along) - other.furthest(shapes, rows, -along)

    # The distance is that of the origin from all differences between a point of each shape.
    nearest = support(other.position - one.position)
    simplex, found = np.repeat(nearest[:, None], 3, axis=1), _norm(nearest)
    for _ in range(_MOST_STEPS):
        new, size = support(-nearest), found[rows]
        unsure = size * (size - _PRECISION) > (nearest * new).sum(axis=1)
        unsure &= size > rounding[rows] + _PRECISION
        if not len(rows := rows[unsure]):
            break
        nearest, simplex = _nearest(simplex[unsure], new[unsure])
        found[rows] = _norm(nearest)
    return np.asarray(np.maximum(found - rounding, 0.0))


def _nearest(old: Array, new: Array) -> tuple[Array, Array]:
    """The point nearest the origin among three old points and a new one, and three that hold it."""
    sides, count = old - new[:, None], len(new)
    dots, aims = sides @ sides.transpose(0, 2, 1), -np.einsum("nij,nj->ni", sides, new)
    lengths = np.einsum("nii->ni", dots)
    # The weights of the old points: on each edge and each face from the new one, and inside.
    weights, (i, j), each = np.zeros((count, 7, 3)), _EDGES.T, np.arange(3)
    with np.errstate(all="ignore"):
        weights[:, each, each] = np.clip(np.nan_to_num(aims / lengths), 0, 1)
        areas = lengths[:, i] * lengths[:, j] - dots[:, i, j] ** 2
        weights[:, 3 + each, i] = (aims[:, i] * lengths[:, j] - aims[:, j] * dots[:, i, j]) / areas
        weights[:, 3 + each, j] = (aims[:, j] * lengths[:, i] - aims[:, i] * dots[:, i, j]) / areas
        normals = np.cross(sides[:, [1, 2, 0]], sides[:, [2, 0, 1]])
        volumes = (normals[:, 0] * sides[:, 0]).sum(axis=1, keepdims=True)
        weights[:, 6] = -np.einsum("nij,nj->ni", normals, new) / volumes
        points = new[:, None] + weights @ sides
        within = (weights >= 0).all(axis=2) & (weights.sum(axis=2) <= 1)
        sizes = np.where(within, _norm(points), np.inf)
    sizes[sizes[:, 6] > _PRECISION, 6] = np.inf  # a flat tetrahedron holds nothing
    rows, best = np.arange(count), sizes.argmin(axis=1)
    kept = old.copy()
    kept[rows, weights[rows, best].argmin(axis=1)] = new
    return points[rows, best], kept


def _norm(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)))
