"""Building blocks for a robot's looks, and conversion between shapes and trimesh."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from trimesh import Trimesh, creation

from cosim.mechanism.pose import ORIGIN, Pose, Vector
from cosim.mechanism.shapes import Box, Capsule, Colour, Cylinder, Geometry, Mesh, Shape, Sphere


def to_shape(name: str, colour: Colour, *parts: Trimesh) -> Shape:
    """Join parts of one colour into one mesh."""
    vertices, faces = trimesh.util.append_faces(
        [part.vertices for part in parts], [part.faces for part in parts]
    )
    return Shape(Mesh(np.array(vertices), faces.astype(np.int64)), colour=colour, name=name)


def to_trimesh(geometry: Geometry) -> Trimesh:
    """Triangulate a geometry in its own frame."""
    match geometry:
        case Mesh(vertices, faces):
            return Trimesh(vertices.copy(), faces.copy(), process=False)
        case Box(size):
            return block(size)
        case Sphere(radius):
            ball: Trimesh = creation.icosphere(subdivisions=3, radius=radius)
            return ball
        case Cylinder(radius, length):
            return rod((0, 0, -length / 2), (0, 0, length / 2), radius, sections=48)
        case Capsule(radius, length):
            arc = np.linspace(0, np.pi / 2, 9)
            top = np.column_stack([radius * np.sin(arc), length / 2 + radius * np.cos(arc)])
            return turned(np.vstack([top * (1, -1), top[::-1]]), (0, 0, 1))


def placed(mesh: Trimesh, pose: Pose) -> Trimesh:
    """Return a moved copy."""
    return Trimesh(mesh.vertices @ pose.rotation.T + pose.position, mesh.faces, process=False)


def block(size: Vector, centre: Vector = ORIGIN) -> Trimesh:
    return placed(creation.box(extents=size), Pose(centre))


def rod(start: Vector, end: Vector, radius: float, sections: int = 12) -> Trimesh:
    """A cylinder between two distinct points."""
    x, y, z = np.subtract(end, start)
    length = float(np.linalg.norm((x, y, z)))
    outline = [(0, 0), (radius, 0), (radius, length), (0, length)]
    return turned(outline, (x, y, z), start, sections)


def rods(corners: Sequence[Vector], radius: float, sections: int = 8) -> list[Trimesh]:
    """A bent bar through the corners."""
    return [rod(start, end, radius, sections) for start, end in pairwise(corners)]


def turned(
    outline: ArrayLike, axis: Vector, centre: Vector = ORIGIN, sections: int = 32
) -> Trimesh:
    """A solid as a lathe makes it, from points (radius, distance along `axis` from `centre`).

    The outline runs anticlockwise. It is closed, or else starts and ends on the axis.
    """
    points = np.asarray(outline, dtype=float)
    # trimesh drops and merges by absolute tolerances, which would hole a small part.
    size = np.abs(points).max()
    unit = creation.revolve(points / size, sections=sections)
    return placed(Trimesh(unit.vertices * size, unit.faces), Pose.along(axis, centre))


def ring(
    inner: float,
    outer: float,
    width: float,
    axis: Vector,
    centre: Vector = ORIGIN,
    sections: int = 32,
) -> Trimesh:
    """A ring of rectangular cross-section between two radii."""
    half = width / 2
    outline = [(inner, -half), (outer, -half), (outer, half), (inner, half), (inner, -half)]
    return turned(outline, axis, centre, sections)
