"""Convex hulls of meshes."""

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.shapes import Mesh

_MOST_POINTS = 60_000
_CELLS = 48  # along each edge of the cube of directions


def convex_hull(points: Array) -> Mesh | None:
    """The convex hull, with its faces turned outward; None if the points are coplanar."""
    # Imported late: SciPy is slow to load, and built-in robots read no meshes.
    from scipy.spatial import ConvexHull, QhullError

    points = _outermost(points) if len(points) > _MOST_POINTS else points
    try:
        convex = ConvexHull(points)
    except QhullError:
        return None
    a, b, c = points[convex.simplices].transpose(1, 0, 2)
    inward = np.sum(np.cross(b - a, c - a) * convex.equations[:, :3], axis=1) < 0
    triangles = np.where(inward[:, None], convex.simplices[:, ::-1], convex.simplices)
    used, faces = np.unique(triangles, return_inverse=True)
    return Mesh(points[used], faces.reshape(-1, 3).astype(np.int64))


def volume(mesh: Mesh) -> float:
    """The volume of a closed mesh; negative if it is inside out."""
    a, b, c = (mesh.vertices[corner] - mesh.vertices[0] for corner in mesh.faces.T)
    return float(np.einsum("ij,ij->", a, np.cross(b, c))) / 6


def _outermost(points: Array) -> Array:
    """The farthest point in each narrow cone from the middle, and the extremes along each axis."""
    extremes = [pick(column) for column in points.T for pick in (np.argmin, np.argmax)]
    sample = np.vstack([points[:: len(points) // 2000], points[extremes]])
    # The rough hull's corners give a middle and a spread that dense detail does not bias.
    if rough := convex_hull(sample):
        sample = rough.vertices
    spreads, axes = np.linalg.eigh(np.cov(sample.T))
    stretch = axes / np.sqrt(np.maximum(spreads, 1e-12 * spreads[-1]) + 1e-300)
    x, y, z = (stretch.T @ (points - sample.mean(axis=0)).T).astype(np.float32)
    reach = np.maximum(np.maximum(np.abs(x), np.abs(y)), np.abs(z)) + np.float32(1e-20)
    cell = np.zeros(len(points), np.int32)
    for along in (x, y, z):
        cell = cell * (_CELLS + 1) + np.rint((along / reach + 1) * (_CELLS / 2)).astype(np.int32)
    distance = x * x + y * y + z * z
    farthest = np.zeros((_CELLS + 1) ** 3, np.float32)
    np.maximum.at(farthest, cell, distance)
    winners = np.flatnonzero(distance == farthest[cell])
    winners = winners[np.unique(cell[winners], return_index=True)[1]]
    return np.vstack([points[winners], points[extremes]])
