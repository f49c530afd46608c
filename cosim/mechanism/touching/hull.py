"""The few vertices that stand for a mesh's convex hull."""

from functools import lru_cache

import numpy as np
import scipy

from cosim.base.signals import Array

TOLERANCE = 5e-5  # [m]
FLAT = 1e-6  # [m] points this near to a plane are in it
# Askew, so that the furthest vertex along each is a corner, and not one of many on a flat face.
_SEEDS = np.linalg.qr([[3.0, 1.1, 0.7], [-0.9, 2.9, 1.3], [0.4, -1.2, 3.1]])[0]


def corners(vertices: Array) -> tuple[Array, float]:
    """Some of the vertices, and how far any other lies outside a face of their hull [m]."""
    return _corners(np.asarray(vertices, float).tobytes())


@lru_cache(64)
def _corners(coordinates: bytes) -> tuple[Array, float]:
    """Cached by value, since a robot's legs are copies of the same meshes."""
    points = np.unique(np.frombuffer(coordinates).reshape(-1, 3), axis=0)
    if len(points) <= 4:
        return points, 0.0
    # Joggling lets a flat mesh have a hull.
    points = points[scipy.spatial.ConvexHull(points, qhull_options="QJ").vertices]
    along = points @ _SEEDS
    kept = {*along.argmin(axis=0).tolist(), *along.argmax(axis=0).tolist()}
    kept.update(
        [index for index in range(len(points)) if index not in kept][: max(4 - len(kept), 0)]
    )
    while True:
        faces = scipy.spatial.ConvexHull(points[sorted(kept)], qhull_options="QJ").equations
        outside = faces[:, :3] @ points.T
        outside -= outside[:, sorted(kept)].max(axis=1, keepdims=True)
        furthest, excess = outside.argmax(axis=1), outside.max(axis=1)
        if excess.max() <= TOLERANCE:
            return points[sorted(kept)], float(excess.max())
        kept.update(furthest[excess > max(TOLERANCE, excess.max() / 4)].tolist())


def flats(points: Array, most: int = 8) -> list[tuple[set[int], set[int]]]:
    """Each flat face of their hull that has over `most` points: those, and the outermost `most`."""
    if len(points) <= most:
        return []
    normals = scipy.spatial.ConvexHull(points, qhull_options="QJ").equations[:, :3]
    heights = normals @ points.T
    level = heights > heights.max(axis=1, keepdims=True) - FLAT
    faces = {tuple(np.flatnonzero(row).tolist()) for row in level[level.sum(axis=1) > most]}
    angles = 0.1 + np.arange(most) * 2 * np.pi / most
    found: list[tuple[set[int], set[int]]] = []
    for face in sorted(faces, key=lambda face: (-len(face), face)):
        if not any(members.issuperset(face) for members, _ in found):
            spread = points[list(face)] - points[list(face)].mean(axis=0)
            # Whitened, so that a long face keeps its width.
            plane = np.linalg.svd(spread, full_matrices=False)[0][:, :2]
            outermost = (plane @ [np.cos(angles), np.sin(angles)]).argmax(axis=0)
            found.append((set(face), {face[index] for index in outermost}))
    return found
