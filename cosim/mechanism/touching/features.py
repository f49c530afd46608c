"""A shape as the balls, rims, edges and faces by which it can touch another."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy

from cosim.base.signals import Array
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Sphere
from cosim.mechanism.touching.hull import corners

# Of a rim's radius. Its studs are inside it, so that they never touch while it rolls.
_STUDS = 0.99
SLACK = 0.07  # [rad] by which an edge's normal may pass those of its faces


class Ball(NamedTuple):
    """A sphere, or with no radius a corner."""

    centre: Array
    radius: float


class Rim(NamedTuple):
    """A circle and all within `crown` of it."""

    centre: Array
    axes: Array  # as rows: two radial directions, then the axis, out of a cylinder
    radius: float
    crown: float = 0.0
    wheel: bool = False  # otherwise a cylinder's


class Edge(NamedTuple):
    """A straight line and all within `radius` of it."""

    centre: Array
    half: Array  # from the centre to one end
    radius: float
    outward: Array  # midway between the normals of the faces that meet at it; zero if it is round
    spread: float = -1.0  # the least cosine between `outward` and a normal of contact


class Face(NamedTuple):
    """A triangle."""

    centre: Array
    spokes: Array  # as rows, from the centre to its corners, anticlockwise from outside


class Solid(NamedTuple):
    """All within `radius` of a box or a cylinder, which may have no size."""

    centre: Array
    axes: Array  # as rows
    half: tuple[float, ...]  # its sizes along them
    radius: float = 0.0
    cylinder: bool = False


Feature = Ball | Rim | Edge | Face


def solid(geometry: Geometry, pose: Pose) -> Solid:
    """For a mesh, the box around it."""
    centre, axes = np.array(pose.position), pose.rotation.T
    match geometry:
        case Sphere(radius):
            return Solid(centre, axes, (0.0, 0.0, 0.0), radius)
        case Capsule(radius, length):
            return Solid(centre, axes, (0.0, 0.0, length / 2), radius)
        case Cylinder(radius, length):
            return Solid(centre, axes, (radius, radius, length / 2), cylinder=True)
        case Box(size):
            return Solid(centre, axes, tuple(side / 2 for side in size))
        case Mesh(vertices):
            low, high = vertices.min(axis=0), vertices.max(axis=0)
            return Solid(centre + (low + high) / 2 @ axes, axes, tuple((high - low) / 2))


def features(geometry: Geometry, pose: Pose) -> list[Feature]:
    """In the frame that `pose` is given in. A mesh has only its corners: see `facets`."""
    centre, axes, none = np.array(pose.position), pose.rotation.T, np.zeros(3)
    match geometry:
        case Sphere(radius):
            return [Ball(centre, radius)]
        case Capsule(radius, length):
            half = axes[2] * length / 2
            ends = [Ball(centre - half, radius), Ball(centre + half, radius)]
            return [*ends, Edge(centre, half, radius, none)] if length else [ends[0]]
        case Cylinder(radius, length):
            half = axes[2] * length / 2
            found: list[Feature] = [Edge(centre, half, radius, none)] if length else []
            for sign in (-1, 1):
                rim = Rim(centre + sign * half, axes * [[1], [sign], [sign]], radius)
                found += [rim, *studs(rim)]
            return found
        case Box(size):
            halves, spread = axes * np.divide(size, 2)[:, None], math.cos(math.pi / 4 + SLACK)
            found = []
            for signs in np.array(list(itertools.product((-1, 0, 1), repeat=3))):
                place, count = centre + signs @ halves, np.count_nonzero(signs)
                if count == 3:
                    found.append(Ball(place, 0.0))
                elif count == 2 and (half := halves[signs == 0][0]).any():
                    found.append(Edge(place, half, 0.0, signs @ axes / math.sqrt(2), spread))
            return found
        case Mesh(vertices):
            return [Ball(place, 0.0) for place in corners(vertices)[0] @ axes + centre]


def studs(rim: Rim) -> list[Ball]:
    """The points on which a rim lies flat."""
    spokes = _STUDS * rim.radius * rim.axes[:2]
    return [Ball(rim.centre + spoke, rim.crown) for spoke in (*spokes, *-spokes)]


def facets(points: Array) -> list[Feature]:
    """The faces and edges of the points' hull; none if it has no volume."""
    try:
        hull = scipy.spatial.ConvexHull(points)
    except scipy.spatial.QhullError:
        return []
    normals = hull.equations[:, :3]
    found: list[Feature] = []
    for index, triangle in enumerate(points[hull.simplices]):
        centre = triangle.mean(axis=0)
        spokes = triangle - centre
        if abs(turn := np.linalg.det([*spokes[:2], normals[index]])) > 1e-14:
            found.append(Face(centre, spokes if turn > 0 else spokes[::-1]))
        for opposite, other in enumerate(hull.neighbors[index]):
            cosine = min(normals[index] @ normals[other], 1.0)
            if other > index and cosine < 1 - 1e-12:
                one, two = triangle[opposite - 1], triangle[opposite - 2]
                outward = normals[index] + normals[other]
                outward /= np.linalg.norm(outward)
                spread = math.cos(math.acos(max(cosine, -1.0)) / 2 + SLACK)
                found.append(Edge((one + two) / 2, (one - two) / 2, 0.0, outward, spread))
    return found
