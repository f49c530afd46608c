"""Collision shapes for a mesh: a primitive, its convex hull, or convex pieces."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np

from cosim.cad.meshes.cache import Arrays, cached
from cosim.cad.meshes.hulls import convex_hull, volume
from cosim.cad.meshes.roundness import round_shape
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Cylinder, Mesh, Shape, Sphere

INSTALL = "pip install 'pybullet-cosim[concave]'"
_CONVEX = 0.98  # the share of its hull that a convex part fills
_MOST_PIECES = 32


@dataclass(frozen=True, eq=False)
class ConcaveHull(Mesh):
    """The hull of the concave mesh `source`. On a plane, the two touch at the same points."""

    source: Mesh


def collision_shapes(shape: Shape) -> tuple[tuple[Shape, ...], str | None]:
    """Return a shape's collision shapes, and a note that continues "the mesh …".

    A concave mesh becomes a ConcaveHull, which leaves the slow work to `convex_pieces`.
    """
    mesh = shape.geometry
    if not isinstance(mesh, Mesh) or isinstance(mesh, ConcaveHull):
        return (shape,), None
    found = cached("collision", (mesh.vertices, mesh.faces), lambda: _classify(mesh))
    if "sizes" in found:
        sizes = found["sizes"].tolist()
        pose = shape.pose @ Pose(vector(found["position"]), found["rotation"])
        geometry = Sphere(*sizes) if len(sizes) == 1 else Cylinder(*sizes)
        kind = type(geometry).__name__.lower()
        note = f"is round, and collides as a solid {kind} of radius {sizes[0] * 1e3:.5g} mm"
        return (replace(shape, geometry=geometry, pose=pose),), note
    if not found:
        return (shape,), "is flat, and collides as a sheet without holes"
    if found["convex"]:
        return (replace(shape, geometry=Mesh(found["vertices"], found["faces"])),), None
    note = (
        "is concave, and is split into convex pieces for obstacles and bumps"
        if can_split()
        else f"is concave, but collides as its hull until you run {INSTALL}"
    )
    return (replace(shape, geometry=ConcaveHull(found["vertices"], found["faces"], mesh)),), note


def can_split() -> bool:
    return find_spec("coacd") is not None


def convex_pieces(shape: Shape) -> tuple[Shape, ...]:
    """Split a ConcaveHull, which needs `can_split()`. Any other shape stays whole."""
    if not isinstance(shape.geometry, ConcaveHull):
        return (shape,)
    mesh = shape.geometry.source
    found = cached("pieces", (mesh.vertices, mesh.faces), lambda: _split(mesh))
    pieces = (Mesh(found[f"vertices{n}"], found[f"faces{n}"]) for n in range(len(found) // 2))
    return tuple(replace(shape, geometry=piece) for piece in pieces) or (shape,)


def _classify(mesh: Mesh) -> Arrays:
    """The fitted primitive, or else the hull and whether the mesh is convex. Empty if flat."""
    if not (hull := convex_hull(mesh.vertices)):
        return {}
    if primitive := round_shape(hull):
        return {
            "sizes": np.array(list(vars(primitive.geometry).values())),
            "position": np.array(primitive.pose.position),
            "rotation": primitive.pose.rotation,
        }
    convex = _CONVEX <= abs(volume(mesh)) / volume(hull) <= 1 / _CONVEX
    return {"vertices": hull.vertices, "faces": hull.faces, "convex": np.array(convex)}


def _split(mesh: Mesh) -> Arrays:
    import coacd

    from cosim.cad.meshes.solids import welded

    whole = welded(mesh)
    faces = whole.faces if volume(whole) >= 0 else whole.faces[:, ::-1]
    coacd.set_log_level("off")
    pieces = coacd.run_coacd(
        coacd.Mesh(whole.vertices, faces),
        max_convex_hull=_MOST_PIECES,
        mcts_iterations=60,
        mcts_nodes=10,
        seed=0,
    )
    # A mesh that is not closed is first thickened, and must not then stand any higher.
    low, high = whole.vertices.min(axis=0), whole.vertices.max(axis=0)
    hulls = [convex_hull(np.clip(vertices, low, high)) for vertices, _ in pieces]
    arrays: Arrays = {}
    for number, hull in enumerate(filter(None, hulls)):
        arrays |= {f"vertices{number}": hull.vertices, f"faces{number}": hull.faces}
    return arrays
