"""Whether two pieces overlap, by FCL, which knows nothing of the sites that stand for them."""

from functools import lru_cache
from typing import Any

import fcl
import numpy as np
import scipy

from cosim.base.signals import Array
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Sphere
from cosim.plants.analytic.contact.pieces import Piece

_THINNEST = 1e-6  # [m]


class Overlaps:
    def __init__(self) -> None:
        self._made = lru_cache(None)(_made)

    def __call__(
        self, one: Piece, frame: Array, other: Piece, other_frame: Array, depth: float = 0.0
    ) -> bool:
        """By more than `depth` [m], which is taken off `other` unless that is a mesh."""
        placed = []
        for piece, at, inset in ((one, frame, 0.0), (other, other_frame, depth)):
            made, rotation = self._made(piece, inset), at[:, :3]
            position = rotation @ piece.pose.position + at[:, 3]
            made.setTransform(fcl.Transform(rotation @ piece.pose.rotation, position))
            placed.append(made)
        return bool(fcl.collide(*placed))


def _made(piece: Piece, inset: float) -> Any:
    def less(size: float, sides: int = 1) -> float:
        return max(size - sides * inset, _THINNEST)

    match piece.geometry:
        case _ if piece.wheel and piece.wheel.crown:
            shape = _convex(_tyre(piece.wheel.radius, piece.wheel.crown))
        case Sphere(radius):
            shape = fcl.Sphere(less(radius))
        case Box(size):
            shape = fcl.Box(*(less(side, 2) for side in size))
        case Cylinder(radius, length):
            shape = fcl.Cylinder(less(radius), less(length, 2))
        case Capsule(radius, length):
            shape = fcl.Capsule(less(radius), length)
        case Mesh(vertices):
            shape = _convex(vertices)
    return fcl.CollisionObject(shape)


def _tyre(radius: float, crown: float) -> Array:
    """Points on a torus about z, whose hull is within half a percent of its radius."""
    around, across = np.meshgrid(np.arange(48) * np.pi / 24, np.linspace(-np.pi / 2, np.pi / 2, 17))
    out = radius - crown + crown * np.cos(across)
    points = [out * np.cos(around), out * np.sin(around), crown * np.sin(across)]
    return np.reshape(points, (3, -1)).T


def _convex(vertices: Array) -> Any:
    points = np.unique(vertices, axis=0)
    if len(points) < 4:
        points = np.vstack([points + offset for offset in _THINNEST * np.eye(4, 3)])
    hull = scipy.spatial.ConvexHull(points, qhull_options="QJ")
    triangles = np.searchsorted(used := np.sort(hull.vertices), hull.simplices)
    faces = np.column_stack([np.full(len(triangles), 3), triangles])
    return fcl.Convex(points[used], len(faces), faces.ravel())
