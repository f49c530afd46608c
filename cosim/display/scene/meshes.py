"""Shapes as triangles that are ready to draw."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import trimesh
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.mechanism.decor import Propeller
from cosim.mechanism.description import Mechanism
from cosim.mechanism.meshing import to_trimesh
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Box, Colour, Cylinder, Geometry, Mesh, Shape, Sphere

FACE_BUDGET = 100_000  # per robot: about 2 MB of a report
_CREASE = math.radians(35)


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one colour. Vertices are split along creases, so shade them smoothly."""

    vertices: Array
    faces: NDArray[np.int64]
    colour: Colour


def quadrilaterals(vertices: Array, colour: Colour) -> Part:
    """Return two triangles for every four vertices, which go round a quadrilateral."""
    faces = np.arange(0, len(vertices), 4)[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])
    return Part(vertices, faces.reshape(-1, 3), colour)


def link_parts(mechanism: Mechanism) -> dict[str, tuple[Part, ...]]:
    """Return what to draw for each link, in its frame. A robot without shapes is a stick figure."""
    shapes = {link.name: link.visuals or _contacts(mechanism, link) for link in mechanism.links}
    if not any(shapes.values()):
        shapes = {link.name: _sticks(mechanism, link) for link in mechanism.links}
    parts = iter(triangulate(shape for group in shapes.values() for shape in group))
    return {name: tuple(next(parts) for _ in group) for name, group in shapes.items()}


def triangulate(shapes: Iterable[Shape]) -> tuple[Part, ...]:
    """Return one part per shape, coarsened where together they would exceed FACE_BUDGET."""
    meshes = [(shape, _mesh(shape.geometry)) for shape in shapes]
    share = FACE_BUDGET / max(1, sum(len(mesh.faces) for _, mesh in meshes))
    parts = []
    for shape, mesh in meshes:
        vertices, faces = _creased(_coarsened(mesh, max(200, int(share * len(mesh.faces)))))
        placed = vertices @ shape.pose.rotation.T + shape.pose.position
        parts.append(Part(placed, faces, shape.colour))
    return tuple(parts)


def spin_mark(link: Link) -> tuple[Part, ...]:
    """Return a stripe across each plain cylinder, which would otherwise look still as it spins."""
    return triangulate(
        replace(
            shape,
            geometry=Box((2.01 * drum.radius, 0.2 * drum.radius, drum.length + 0.01 * drum.radius)),
            colour=(0.1, 0.1, 0.1, 1.0) if sum(shape.colour[:3]) > 1 else (0.9, 0.9, 0.9, 1.0),
        )
        for shape in link.visuals or link.collisions
        if isinstance(drum := shape.geometry, Cylinder)
    )


def blades(propeller: Propeller) -> tuple[Part, ...]:
    """Return two flattened ellipsoids, end to end across the z axis."""
    ball, half = trimesh.creation.icosphere(2), propeller.diameter / 4
    blade = ball.vertices * half * np.array([1.0, 0.22, 0.04])
    vertices = np.vstack([blade + np.array([side * half, 0.0, 0.0]) for side in (1, -1)])
    faces = np.vstack([ball.faces, ball.faces + len(blade)])
    return triangulate([Shape(Mesh(vertices, faces), colour=propeller.colour)])


def _contacts(mechanism: Mechanism, link: Link) -> tuple[Shape, ...]:
    return link.collisions or tuple(
        Shape(Cylinder(wheel.radius, 0.1 * wheel.radius), Pose.along(wheel.axis, wheel.centre))
        for wheel in mechanism.wheels
        if wheel.link == link.name
    )


def _sticks(mechanism: Mechanism, link: Link) -> tuple[Shape, ...]:
    """Rods from the link's origin to its centre of mass and to its joints."""
    reaches = [joint.origin.position for joint in mechanism.joints]
    reaches += [other.inertia.com for other in mechanism.links]
    radius = 0.04 * (max(math.hypot(*reach) for reach in reaches) or 1.0)
    ends = [joint.origin.position for joint in mechanism.joints if joint.parent == link.name]
    rods = [
        Shape(Cylinder(radius, math.hypot(*end)), Pose.along(end, vector(np.divide(end, 2))))
        for end in (*ends, link.inertia.com)
        if any(end)
    ]
    return (*rods, Shape(Sphere(2 * radius), Pose(link.inertia.com), (0.25, 0.27, 0.3, 1.0)))


def _mesh(geometry: Geometry) -> trimesh.Trimesh:
    if isinstance(geometry, Mesh):
        # This merges equal vertices, without which no two faces would be neighbours.
        return trimesh.Trimesh(geometry.vertices, geometry.faces)
    return to_trimesh(geometry)


def _coarsened(mesh: trimesh.Trimesh, most_faces: int) -> trimesh.Trimesh:
    """Merge the vertices in each cell of a grid, which widens until few enough faces remain."""
    if len(mesh.faces) <= most_faces:
        return mesh
    cell = math.sqrt(mesh.area / most_faces) / 2 or 1.0
    while True:
        first, merged = trimesh.grouping.unique_rows(np.floor(mesh.vertices / cell).astype(int))
        faces = merged[mesh.faces]
        faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
        if len(faces) <= most_faces:
            return trimesh.Trimesh(mesh.vertices[first], faces, process=False)
        cell *= 1.4


def _creased(mesh: trimesh.Trimesh) -> tuple[Array, NDArray[np.int64]]:
    """Give each smooth patch its own vertices, so that shading leaves edges sharp."""
    smooth = mesh.face_adjacency[mesh.face_adjacency_angles < _CREASE]
    patch = trimesh.graph.connected_component_labels(smooth, node_count=len(mesh.faces))
    count = len(mesh.vertices)
    corners = patch[:, None].astype(np.int64) * count + mesh.faces
    kept, faces = np.unique(corners, return_inverse=True)
    return np.asarray(mesh.vertices)[kept % count], faces.reshape(-1, 3)
