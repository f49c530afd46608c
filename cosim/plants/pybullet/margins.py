"""Collision margins that keep a shape the size it is.

PyBullet rounds every shape by 1 mm. That lies outside a mesh's hull, so a body placed on its
vertices starts buried, and it is more than a thin box or cylinder has room for. Only the
base link and obstacles take another margin; other links' hulls are made smaller by it.
"""

from dataclasses import replace

import numpy as np

from cosim.mechanism.shapes import Box, Cylinder, Mesh, Shape

DEFAULT_MARGIN = 0.001  # [m]
_HULL_MARGIN = 1e-5  # of the hull's size; at zero, contact with an obstacle has no clear normal


def fitting_margin(shape: Shape) -> float:
    """The margin [m] that leaves a shape as it is."""
    match shape.geometry:
        case Mesh(vertices):
            return _HULL_MARGIN * float(np.ptp(vertices, axis=0).max())
        case Box(size):
            thickness = min(size)
        case Cylinder(radius, length):
            thickness = min(2 * radius, length)
        case _:
            return DEFAULT_MARGIN
    return min(thickness / 4, DEFAULT_MARGIN)


def inset(shape: Shape) -> Shape:
    """A hull with its faces moved in by the default margin, as far as its thickness allows."""
    if not isinstance(shape.geometry, Mesh):
        return shape
    # Imported late: it is slow to load, and most robots collide as primitives.
    from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError

    vertices = shape.geometry.vertices
    try:
        hull = ConvexHull(vertices)
        middle, planes = vertices[hull.vertices].mean(axis=0), hull.equations.copy()
        depths = -(planes[:, :3] @ middle + planes[:, 3])
        planes[:, 3] += np.minimum(DEFAULT_MARGIN, 0.9 * depths)
        inner = ConvexHull(HalfspaceIntersection(planes, middle).intersections)
    except QhullError:  # it is flat
        return shape
    return replace(shape, geometry=Mesh(inner.points, inner.simplices.astype(np.int64)))
