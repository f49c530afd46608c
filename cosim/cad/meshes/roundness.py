"""Recognises the sphere or cylinder that a faceted mesh approximates."""

import math
from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.cad.meshes.hulls import volume
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Cylinder, Mesh, Shape, Sphere

# As a fraction of the radius. A 12-sided polygon dips 3.4 % inside its circle, a 10-sided 4.9 %.
_DIP = 0.04
_OFF_CIRCLE = 0.005  # how far a corner may lie from its circle: more is a cam or an ellipse
_LEAST_FILL = 0.8  # of the cylinder: rounded shoulders pass, cones and domes do not
_OFF_MIDDLE = 0.01  # how far the tread's middle may lie from the cylinder's


class Rim(NamedTuple):
    centre: Array  # in the middle of the tread
    radius: float


def round_shape(hull: Mesh) -> Shape | None:
    """The primitive through the corners of a convex mesh, in the mesh's frame."""
    return _sphere(hull) or _cylinder(hull)


def rim(points: Array) -> Rim | None:
    """The circle that fits the points' outline as seen along z, if that outline is round."""
    # Imported late: SciPy is slow to load, and built-in robots read no meshes.
    from scipy.spatial import ConvexHull, QhullError

    try:
        outline = ConvexHull(points[:, :2])
    except QhullError:
        return None
    corners = points[outline.vertices, :2]
    centre, radii = _fitted(corners)
    # The end of a flat or of a tread block lies inside the circle, and would bias it.
    if (outer := radii >= np.median(radii) * (1 - 1e-4)).sum() >= 8:
        centre = _fitted(corners[outer])[0]
        radii = np.linalg.norm(corners - centre, axis=1)
    radius = float(radii.max())
    nearest = -(outline.equations @ [*centre, 1]).max()
    if nearest < (1 - _DIP) * radius or np.median(radii) < (1 - _OFF_CIRCLE) * radius:
        return None
    tread = points[np.linalg.norm(points[:, :2] - centre, axis=1) >= 0.99 * radius, 2]
    return Rim(np.append(centre, (tread.min() + tread.max()) / 2), radius)


def _fitted(points: Array) -> tuple[Array, Array]:
    """The centre of the nearest circle or sphere, and each point's distance from it."""
    middle = points.mean(axis=0)
    near = points - middle
    terms = np.column_stack([2 * near, np.ones(len(near))])
    centre = middle + np.linalg.lstsq(terms, np.sum(near**2, axis=1))[0][:-1]
    return centre, np.linalg.norm(points - centre, axis=1)


def _sphere(hull: Mesh) -> Shape | None:
    centre, radii = _fitted(hull.vertices)
    radius, normals = float(radii.max()), _normals(hull)
    heights = np.sum(normals * (hull.vertices[hull.faces[:, 0]] - centre), axis=1)
    dips = heights < (1 - _DIP) * radius * np.linalg.norm(normals, axis=1) - 1e-12 * radius**3
    if dips.any() or np.median(radii) < (1 - _OFF_CIRCLE) * radius:
        return None
    return Shape(Sphere(radius), Pose(vector(centre)))


def _cylinder(hull: Mesh) -> Shape | None:
    found = []
    for axis in _axes(hull):
        frame = Pose.along(vector(axis))
        points = hull.vertices @ frame.rotation
        if not (seen := rim(points)):
            continue
        low, high = float(points[:, 2].min()), float(points[:, 2].max())
        fill = volume(hull) / (math.pi * seen.radius**2 * (high - low))
        middle = (low + high) / 2
        if fill >= _LEAST_FILL and abs(seen.centre[2] - middle) <= _OFF_MIDDLE * seen.radius:
            pose = frame @ Pose((seen.centre[0], seen.centre[1], middle))
            found.append((fill, Shape(Cylinder(seen.radius, high - low), pose)))
    # Of axes that fit alike, the first: a coordinate axis is free of the file's rounding.
    best = max((fill for fill, _ in found), default=0.0)
    return next((shape for fill, shape in found if fill >= best - 1e-4), None)


def _axes(hull: Mesh) -> list[Array]:
    """The frame's axes, the surface's principal directions, and the largest facet's normal."""
    normals = _normals(hull)
    areas = np.linalg.norm(normals, axis=1)
    spread = (normals.T / np.maximum(areas, 1e-300)) @ normals
    # Where the end faces and the side balance, only the facets themselves show the axis.
    units = normals[areas > 0] / areas[areas > 0, None]
    group = np.unique(units.round(3) + 0.0, return_inverse=True, axis=0)[1]
    widest = np.bincount(group.ravel(), areas[areas > 0]).argmax()
    facet = normals[areas > 0][group.ravel() == widest].sum(axis=0)
    return [*np.eye(3), facet, *np.linalg.eigh(spread)[1].T]


def _normals(mesh: Mesh) -> Array:
    """The face normals, each as long as twice its triangle's area."""
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.cross(b - a, c - a)
