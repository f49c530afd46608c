"""The few vertices that stand for a mesh's convex hull."""

import numpy as np
from scipy.spatial import ConvexHull

from cosim.base.signals import Array
from cosim.symbolic.tape import numeric

TOLERANCE = 5e-5  # [m]
# Askew, so that the furthest vertex along each is a corner, and not one of many on a flat face.
_SEEDS = np.linalg.qr([[3.0, 1.1, 0.7], [-0.9, 2.9, 1.3], [0.4, -1.2, 3.1]])[0]


@numeric
def corners(vertices: Array) -> tuple[Array, float]:
    """Some of the vertices, and how far any other lies outside a face of their hull [m]."""
    points = np.unique(vertices, axis=0)
    if len(points) <= 4:
        return points, 0.0
    # Joggling lets a flat mesh have a hull.
    points = points[ConvexHull(points, qhull_options="QJ").vertices]
    along = points @ _SEEDS
    kept = {*along.argmin(axis=0).tolist(), *along.argmax(axis=0).tolist()}
    kept.update(
        [index for index in range(len(points)) if index not in kept][: max(4 - len(kept), 0)]
    )
    while True:
        faces = ConvexHull(points[sorted(kept)], qhull_options="QJ").equations
        outside = faces[:, :3] @ points.T
        outside -= outside[:, sorted(kept)].max(axis=1, keepdims=True)
        furthest, excess = outside.argmax(axis=1), outside.max(axis=1)
        if excess.max() <= TOLERANCE:
            return points[sorted(kept)], float(excess.max())
        kept.update(furthest[excess > max(TOLERANCE, excess.max() / 4)].tolist())
