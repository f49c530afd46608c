"""A shape as the balls, rims and edges by which it can touch another."""

import itertools
from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Sphere
from cosim.mechanism.touching.hull import corners

# Of a cylinder's radius. Its studs are inside its rims, so that they never touch while it rolls.
_STUDS = 0.99


class Ball(NamedTuple):
    """A sphere, or with no radius a corner."""

    centre: Array
    radius: float
    stud: bool = False  # one of the points on which a cylinder's end lies flat


class Rim(NamedTuple):
    """A circle and all within `crown` of it."""

    centre: Array
    axes: Array  # as rows: two radial directions, then the axis
    radius: float
    crown: float = 0.0
    wheel: bool = False  # otherwise a cylinder's


class Edge(NamedTuple):
    """A straight line and all within `radius` of it."""

    centre: Array
    half: Array  # from the centre to one end
    radius: float
    outward: Array  # midway between the faces that meet at it; zero if it is round
    capped: bool = True  # otherwise a cylinder's side, which ends flat


Feature = Ball | Rim | Edge


def features(geometry: Geometry, pose: Pose) -> list[Feature]:
    """In the frame that `pose` is given in. A mesh has only its corners."""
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
            found: list[Feature] = [Edge(centre, half, radius, none, False)] if length else []
            for end in (centre - half, centre + half):
                found.append(Rim(end, axes, radius))
                found += [
                    Ball(end + _STUDS * radius * s, 0.0, True) for s in (*axes[:2], *-axes[:2])
                ]
            return found
        case Box(size):
            halves = axes * np.divide(size, 2)[:, None]
            found = []
            for signs in np.array(list(itertools.product((-1, 0, 1), repeat=3))):
                place, count = centre + signs @ halves, np.count_nonzero(signs)
                if count == 3:
                    found.append(Ball(place, 0.0))
                elif count == 2:
                    found.append(Edge(place, halves[signs == 0][0], 0.0, signs @ axes / 2**0.5))
            return found
        case Mesh(vertices):
            return [Ball(place, 0.0) for place in corners(vertices)[0] @ axes + centre]
