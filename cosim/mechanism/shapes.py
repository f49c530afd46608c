"""Geometry that is drawn or collides."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.mechanism.pose import Pose, Vector

Colour = tuple[float, float, float, float]  # red, green, blue and opacity, from 0 to 1


@dataclass(frozen=True)
class Box:
    """A box centred on the origin, with sides of `size` along x, y and z."""

    size: Vector


@dataclass(frozen=True)
class Sphere:
    """A sphere centred on the origin."""

    radius: float


@dataclass(frozen=True)
class Cylinder:
    """A cylinder along z, centred on the origin."""

    radius: float
    length: float


@dataclass(frozen=True)
class Capsule:
    """A capsule along z, centred on the origin. `length` leaves out its two round ends."""

    radius: float
    length: float


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface of triangles, in metres. It collides as its convex hull."""

    vertices: Array
    faces: NDArray[np.int64]


Geometry = Box | Sphere | Cylinder | Capsule | Mesh


@dataclass(frozen=True, eq=False)
class Shape:
    """A geometry placed in a link's frame, or in the world."""

    geometry: Geometry
    pose: Pose = field(default_factory=Pose)
    colour: Colour = (0.7, 0.7, 0.72, 1.0)
    name: str = ""

    def moved(self, by: Pose) -> "Shape":
        return replace(self, pose=by @ self.pose)
