"""The distance between two shapes at one pose.

FCL measures between triangles, so concave shapes are exact. It gives 0 for surfaces that cross,
but takes a part wholly inside another for one that is clear of it. `encloses` covers that.
"""

import math
from functools import cached_property

import fcl
import numpy as np
from scipy.spatial import ConvexHull
from trimesh import Trimesh, graph, remesh

from cosim.base.signals import Array
from cosim.mechanism.meshing import placed, rod, to_trimesh
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Capsule, Cylinder, Geometry, Mesh, Shape, Sphere

_SAG = 1e-5  # [m] of a cylinder's facets
_SPECK = 1e-8  # [m] the width of the triangle that stands for a point or a line
_DIVISIONS = 4
_TOUCHING = 1e-7  # [m]


class Solid:
    """All that is within `radius` of some triangles, in a link's frame.

    So a sphere is a point and a capsule is a line, and neither has facets.
    """

    def __init__(self, name: str, shape: Shape) -> None:
        self.name = name
        mesh, self.radius = _core(shape.geometry)
        self._mesh = placed(mesh, shape.pose)
        self._mesh.remove_unreferenced_vertices()
        if not self.radius:
            self._mesh.merge_vertices()
            self._mesh.update_faces((self._mesh.faces != np.roll(self._mesh.faces, 1, 1)).all(1))
        self._vertices, self._faces = np.array(self._mesh.vertices), np.array(self._mesh.faces)
        self._spins: dict[bytes, float] = {}

    @cached_property
    def corners(self) -> Array:
        """The vertices of the convex hull, among which is the farthest from any axis."""
        if len(self._vertices) < 50:
            return self._vertices
        return np.asarray(self._vertices[ConvexHull(self._vertices, qhull_options="QJ").vertices])

    def gap(self, other: "Solid", pose: Array) -> tuple[float, Array]:
        """Between the surfaces, and the closest point of each. `pose` is the other's, 4 × 4."""
        found = fcl.DistanceResult()
        request = fcl.DistanceRequest(enable_nearest_points=True)
        apart = fcl.distance(self._at(np.eye(4)), other._at(pose), request, found)
        points = np.array(found.nearest_points)
        if apart > 0:
            points += np.outer([self.radius, -other.radius], points[1] - points[0]) / apart
        distance = apart - self.radius - other.radius
        return (distance if distance > _TOUCHING else 0.0), points

    def crosses(self, other: "Solid", pose: Array) -> bool:
        if self.radius or other.radius:
            return not self.gap(other, pose)[0]
        return bool(fcl.collide(self._at(np.eye(4)), other._at(pose)))

    def crossings(self, other: "Solid", pose: Array, most: int) -> Array:
        """Points at which the surfaces cross."""
        if self.radius or other.radius:
            distance, points = self.gap(other, pose)
            return points[: 0 if distance else 1]
        found = fcl.CollisionResult()
        fcl.collide(self._at(np.eye(4)), other._at(pose), fcl.CollisionRequest(most, True), found)
        if not (contacts := found.contacts):
            return np.empty((0, 3))
        # FCL's own points are corners of the triangles, which may be far from where they cross.
        ours = self._vertices[self._faces[[contact.b1 for contact in contacts]]]
        theirs = other._vertices[other._faces[[contact.b2 for contact in contacts]]]
        theirs = theirs @ pose[:3, :3].T + pose[:3, 3]
        points = np.vstack([_piercings(ours, theirs), _piercings(theirs, ours)])
        return points if len(points) else self.gap(other, pose)[1][:1]

    def buried(self, other: "Solid", pose: Array) -> Array | None:
        """A point of either that is inside the other, for surfaces that do not cross."""
        turn, shift = pose[:3, :3], pose[:3, 3]
        inner = [point for point in other._seeds @ turn.T + shift if self._encloses(point)]
        inner += [point for point in self._seeds if other._encloses((point - shift) @ turn)]
        return inner[0] if inner else None

    def spin_rate(self, point: Array, axis: Array) -> float:
        """[m/rad] the most that turning about this axis can change a distance to the surface.

        Only motion along a normal counts, so it is near zero for a round part on its own axis.
        """
        key = np.append(point, axis).tobytes()
        if key not in self._spins:
            velocities = np.cross(axis, self._vertices - point)
            rates = np.linalg.norm(velocities, axis=1)
            if self._is_closed and self._mesh.is_winding_consistent:
                normals, faces = self._mesh.face_normals, self._faces
                faces = faces[normals.any(axis=1)]
                normals = normals[normals.any(axis=1), None]
                along, cosine = np.zeros(len(rates)), np.ones(len(rates))
                np.maximum.at(along, faces, np.abs((normals * velocities[faces]).sum(axis=2)))
                # At a corner the direction to another part is any blend of the faces' normals.
                np.minimum.at(cosine, faces, (normals * self._mesh.vertex_normals[faces]).sum(2))
                blunt = cosine > 1e-3
                rates[blunt] = np.minimum(rates[blunt], along[blunt] / cosine[blunt])
            self._spins[key] = float(rates.max())
        return self._spins[key]

    def beyond(self, radius: float, point: Array, axis: Array, shift: float) -> "Solid | None":
        """What is farther than `radius` from an axis, moved along that axis by `shift`."""
        vertices, faces = self._vertices, self._faces
        if radius:
            # Only the triangles at the cut are divided, so that a long one is not lost whole.
            outer = []
            for _ in range(_DIVISIONS):
                corners = vertices[faces]
                away = np.linalg.norm(np.cross(corners - point, axis), axis=2)
                sides = np.cross(corners - np.roll(corners, 1, axis=1), axis)
                clear = away.min(axis=1) - np.linalg.norm(sides, axis=2).max(axis=1) / 2 > radius
                outer.append(corners[clear])
                if not len(faces := faces[~clear & (away.max(axis=1) > radius)]):
                    break
                vertices, faces = remesh.subdivide(vertices, faces)[:2]
            vertices = np.vstack(outer).reshape(-1, 3)
            faces = np.arange(len(vertices)).reshape(-1, 3)
        if not len(faces) or self.radius:
            return None
        return Solid(self.name, Shape(Mesh(vertices + shift * axis, faces)))

    def _at(self, pose: Array) -> fcl.CollisionObject:
        self._body.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))
        return self._body

    @cached_property
    def _body(self) -> fcl.CollisionObject:
        model = fcl.BVHModel()
        model.beginModel(len(self._vertices), len(self._faces))
        model.addSubModel(self._vertices, self._faces)
        model.endModel()
        return fcl.CollisionObject(model)

    @cached_property
    def _is_closed(self) -> bool:
        return bool(self._mesh.is_watertight)

    @cached_property
    def _seeds(self) -> Array:
        """One vertex of each separate piece."""
        labels = graph.connected_component_labels(self._mesh.edges, len(self._vertices))
        return np.asarray(self._vertices[np.unique(labels, return_index=True)[1]])

    @cached_property
    def _box(self) -> tuple[Array, Array]:
        return self._vertices.min(axis=0), self._vertices.max(axis=0)

    def _encloses(self, point: Array) -> bool:
        """By the winding number, which bears small holes. A bowl's stays well under one."""
        if (point <= self._box[0]).any() or (point >= self._box[1]).any():
            return False
        rays = self._vertices - point
        rays /= np.maximum(np.linalg.norm(rays, axis=1), _SPECK)[:, None]
        a, b, c = rays[self._faces.T]
        volumes = (a * np.cross(b, c)).sum(axis=1)
        angles = np.arctan2(volumes, 1 + (a * b + b * c + c * a).sum(axis=1))
        return bool(abs(angles.sum()) > 0.95 * math.tau)


def _piercings(triangles: Array, targets: Array) -> Array:
    """Where the edges of each triangle pass through its target."""
    sides = np.roll(targets, -1, axis=1) - targets
    normals = np.cross(sides[:, 0], sides[:, 1])[:, None]
    heights = ((triangles - targets[:, :1]) * normals).sum(axis=2)
    drops = heights - np.roll(heights, -1, axis=1)
    share = np.divide(heights, drops, out=np.full_like(drops, -1.0), where=drops != 0)
    points = triangles + share[..., None] * (np.roll(triangles, -1, axis=1) - triangles)
    inward = np.einsum(
        "tpsk,tsk->tps", points[:, :, None] - targets[:, None], np.cross(normals, sides)
    )
    inside = (inward >= -1e-9 * (normals**2).sum(axis=2, keepdims=True)).all(axis=2)
    return np.asarray(points[inside & (share >= 0) & (share <= 1)])


def _core(geometry: Geometry) -> tuple[Trimesh, float]:
    match geometry:
        case Sphere(radius):
            return _line(_SPECK), radius
        case Capsule(radius, length):
            return _line(max(length, _SPECK)), radius
    return outline(geometry), 0.0


def outline(geometry: Geometry) -> Trimesh:
    """Its triangles, with a cylinder's fine enough to measure on."""
    if not isinstance(geometry, Cylinder):
        return to_trimesh(geometry)
    radius, half = geometry.radius, geometry.length / 2
    sections = max(16, 4 * math.ceil(math.pi / 4 * math.sqrt(radius / (2 * _SAG))))
    return rod((0, 0, -half), (0, 0, half), radius, sections)


def _line(length: float) -> Trimesh:
    ends = [(0, 0, -length / 2), (0, 0, length / 2), (_SPECK, 0, 0)]
    return Trimesh(ends, [(0, 1, 2)], process=False)


def matrix(pose: Pose) -> Array:
    whole = np.eye(4)
    whole[:3, :3], whole[:3, 3] = pose.rotation, pose.position
    return whole
