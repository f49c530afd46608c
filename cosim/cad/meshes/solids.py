"""Mass properties of solids of uniform density."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.cad.meshes.cache import Arrays, cached
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Shape, Sphere

Indices = NDArray[np.int64]
_GRID = 2**21 - 1  # steps across a part, within one of which vertices are the same
_PROBES = 32  # points of a shell that must lie within another for it to be a cavity


def inertia_of(shapes: Iterable[Shape], density: float) -> Inertia:
    """The shapes' total inertia, in the frame they are placed in. Overlaps count twice."""
    if not 0 < density < math.inf:
        raise InputError(f"a density of {density:g} kg/m³ is impossible. Give one above zero.")
    total = sum((_unit_inertia(s.geometry, s.name).moved(s.pose) for s in shapes), Inertia())
    return Inertia(total.mass * density, total.tensor * density, total.frame)


def welded(mesh: Mesh) -> Mesh:
    """Merge coincident vertices, and drop the triangles that this collapses."""
    keys = np.zeros(len(mesh.vertices), np.int64)
    size = max(float(np.ptp(column)) for column in mesh.vertices.T) or 1.0
    for column in mesh.vertices.T:
        # The odd offset keeps round coordinates, such as the middle, off the cells' borders.
        keys = keys << 21 | ((column - column.min()) * (_GRID / size) + 0.382).astype(np.int64)
    kept, index = np.unique(keys, return_inverse=True)
    chosen = np.empty(len(kept), np.int64)
    chosen[index] = np.arange(len(index))
    faces = index[mesh.faces]
    a, b, c = faces.T
    return Mesh(mesh.vertices[chosen], faces[(a != b) & (b != c) & (c != a)])


def _unit_inertia(geometry: Geometry, name: str) -> Inertia:
    match geometry:
        case Box((x, y, z)):
            mass = x * y * z
            squares = np.array([y * y + z * z, z * z + x * x, x * x + y * y]) / 12
        case Sphere(radius):
            mass, squares = 4 / 3 * math.pi * radius**3, np.full(3, 0.4 * radius**2)
        case Cylinder(radius, length):
            mass, across = math.pi * radius**2 * length, radius**2 / 4 + length**2 / 12
            squares = np.array([across, across, radius**2 / 2])
        case Capsule(radius, length):
            tube, ends = math.pi * radius**2 * length, 4 / 3 * math.pi * radius**3
            across = tube * (radius**2 / 4 + length**2 / 12)
            across += ends * (0.4 * radius**2 + length**2 / 4 + 3 / 8 * length * radius)
            mass = tube + ends
            squares = np.array([across, across, (tube / 2 + 0.4 * ends) * radius**2]) / mass
        case Mesh(vertices, faces):
            found = cached("solid", (vertices, faces), lambda: _mesh_inertia(Mesh(vertices, faces)))
            if not found:
                raise InputError(
                    f"the mesh{f' {name!r}' if name else ''} is not closed, so it has no volume. "
                    "Export it as a solid, or give the mass and inertia."
                )
            return Inertia(float(found["volume"]), found["tensor"], Pose(vector(found["com"])))
    return Inertia(mass, np.diag(mass * squares))


def _mesh_inertia(mesh: Mesh) -> Arrays:
    """A mesh's mass properties at unit density; empty if it encloses no volume."""
    from trimesh.triangles import mass_properties

    mesh = welded(mesh)
    faces = _consistently_wound(mesh.faces, len(mesh.vertices))
    if faces is None or not len(faces):
        return {}
    # Measured about its middle and at unit size, since trimesh's tolerances are absolute.
    middle, size = mesh.vertices.mean(axis=0), float(np.ptp(mesh.vertices, axis=0).max())
    vertices = (mesh.vertices - middle) / size
    with np.errstate(all="ignore"):
        solid = mass_properties(vertices[_outward(Mesh(vertices, faces))])
    if not solid.volume > 1e-10:
        return {}
    return {
        "volume": np.array(solid.volume * size**3),
        "com": middle + solid.center_mass * size,
        "tensor": np.asarray(solid.inertia) * size**5,
    }


def _consistently_wound(faces: Indices, count: int) -> Indices | None:
    """Turn over the triangles that disagree with their neighbours. None if there is a hole."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    if np.array_equal(np.sort(start * count + end), np.sort(end * count + start)):
        return faces
    edges = np.minimum(start, end) * count + np.maximum(start, end)
    if (np.unique(edges, return_counts=True)[1] != 2).any():
        return None
    one, other = np.argsort(edges).reshape(-1, 2).T
    # Each triangle has two sides, 2n and 2n + 1. Join the sides that face the same way.
    here, there = one // 3 * 2, other // 3 * 2 + (start[one] == start[other])
    sides = _groups(np.append(here, here ^ 1), np.append(there, there ^ 1), 2 * len(faces))
    front, back = sides.reshape(-1, 2).T
    if (front == back).any():
        return None
    # The winding of most of a shell's triangles is kept, as it tells a cavity from a body.
    votes = np.bincount(front, minlength=sides.max() + 1) * len(sides) + np.arange(sides.max() + 1)
    return np.where((votes[front] < votes[back])[:, None], faces[:, ::-1], faces)


def _outward(mesh: Mesh) -> Indices:
    """Turn each inside-out body, with its cavities."""
    faces = mesh.faces
    shell = _groups(faces[:, :2].ravel(), faces[:, 1:].ravel(), len(mesh.vertices))
    a, b, c = (mesh.vertices[corner] for corner in faces.T)
    volumes = np.bincount(shell[faces[:, 0]], np.einsum("ij,ij->i", a, np.cross(b, c)))
    if (volumes >= 0).all():
        return faces
    low, high = np.full((2, shell.max() + 1, 3), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, shell, mesh.vertices)
    np.maximum.at(high, shell, mesh.vertices)
    low, high = low[: len(volumes)], high[: len(volumes)]
    turned = np.zeros(len(volumes), bool)

    @cache
    def surface(number: int) -> Array:
        return np.asarray(mesh.vertices[faces[shell[faces[:, 0]] == number]])

    for number in range(len(volumes)):
        around = (low < low[number]).all(axis=1) & (high > high[number]).all(axis=1)
        largest_first = sorted(np.flatnonzero(around), key=lambda other: -abs(volumes[other]))
        holders = (other for other in largest_first if _encloses(surface(other), surface(number)))
        turned[number] = volumes[next(holders, number)] < 0
    return np.where(turned[shell[faces[:, 0]], None], faces[:, ::-1], faces)


def _encloses(outer: Array, inner: Array) -> bool:
    """Whether points all over the `inner` triangles lie within the closed `outer` ones."""
    low, high = outer[..., 1:].min(axis=1), outer[..., 1:].max(axis=1)
    # Uneven weights keep a ray off the edges of meshes with round coordinates.
    for point in (0.2137, 0.3319, 0.4544) @ inner[:: -(-len(inner) // _PROBES)]:
        near = outer[((low <= point[1:]) & (point[1:] <= high)).all(axis=1)] - point
        # Each corner's weight where a ray along x meets its triangle's plane.
        weights = np.cross(near[..., 1], near[..., 2])
        met = np.abs(np.sign(weights).sum(axis=1)) == 3
        ahead = (weights * near[..., 0]).sum(axis=1) * weights[:, 0] > 0
        if np.count_nonzero(met & ahead) % 2 == 0:
            return False
    return True


def _groups(one: Indices, other: Indices, count: int) -> Indices:
    """Number the groups of items that these pairs connect."""
    # Imported late: SciPy is slow to load, and built-in robots read no meshes.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(pairs, directed=False)[1], np.int64)
