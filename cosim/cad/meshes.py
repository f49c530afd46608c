"""The mesh files that a URDF names."""

import io
import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from cosim.cad.elements import Element
from cosim.mechanism.shapes import Mesh
from cosim.text import read_bytes

_MOST_BYTES = 500_000_000
_FORMATS = (".stl", ".obj")


class MeshFiles:
    """Loads each file once."""

    def __init__(self) -> None:
        self.loaded: dict[Path, Mesh] = {}

    def read(self, element: Element) -> Mesh:
        path, scale = locate(element), element.vector("scale", (1.0, 1.0, 1.0))
        if not all(scale):
            raise element.error("a mesh's scale is zero", "Give three factors other than zero.")
        if path not in self.loaded:
            self.loaded[path] = _load(path, element)
        mesh = self.loaded[path]
        mirrored = np.prod(np.sign(scale)) < 0
        return Mesh(mesh.vertices * scale, mesh.faces[:, ::-1] if mirrored else mesh.faces)


def locate(element: Element) -> Path:
    """A package is the folder of that name around or beside the URDF, or else one around it."""
    typed = element.text("filename")
    name, folder = typed.replace("\\", "/"), element.file.resolve().parent
    if uri := re.fullmatch(r"(?:package|model)://([^/]*)/+(.*)", name):
        around = [folder, *folder.parents]
        places = [above / uri[1] / uri[2] for above in around]
        places += [above / uri[2] for above in around[:5]]
    elif name.startswith("file://"):
        places = [folder / unquote(name.removeprefix("file://"))]
    else:
        places = [folder / name]
    for place in places:
        try:
            if place.is_file():
                return place.resolve()
        except (OSError, ValueError):
            continue
    raise element.error(
        f"the mesh {typed[:200]!r} is not found", "Give its path from the URDF's folder."
    )


def _load(path: Path, element: Element) -> Mesh:
    # Imported late: it is slow to load, and many robots have no mesh.
    import trimesh

    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise element.error(f"the mesh {path.name!r} is not STL or OBJ", "Export it as STL.")
    data = read_bytes(path, _MOST_BYTES)
    broken = element.error(f"the mesh {path.name!r} is empty or damaged", "Export it again.")
    try:
        mesh = trimesh.load_mesh(io.BytesIO(data), suffix[1:], process=False, skip_materials=True)
        vertices, faces = np.array(mesh.vertices, float), np.array(mesh.faces, np.int64)
    except Exception as error:  # trimesh has no error of its own for a bad file
        raise broken from error
    if not len(faces) or vertices.shape[1:] != (3,) or not np.isfinite(vertices).all():
        raise broken
    return Mesh(vertices, faces)


def hull(mesh: Mesh) -> Mesh:
    """What a mesh collides as. One that is flat stays as it is."""
    try:
        convex = ConvexHull(mesh.vertices)
    except QhullError:
        return mesh
    a, b, c = mesh.vertices[convex.simplices].transpose(1, 0, 2)
    inward = np.sum(np.cross(b - a, c - a) * convex.equations[:, :3], axis=1) < 0
    triangles = np.where(inward[:, None], convex.simplices[:, ::-1], convex.simplices)
    used, faces = np.unique(triangles, return_inverse=True)
    return Mesh(mesh.vertices[used], faces.reshape(-1, 3).astype(np.int64))
