"""Mesh files: STL, OBJ, DAE and GLB."""

import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from cosim.cad import mesh_formats
from cosim.cad.cache import Arrays, cached
from cosim.cad.elements import Element
from cosim.cad.hulls import convex_hull
from cosim.errors import InputError
from cosim.mechanism.shapes import Mesh
from cosim.text import read_bytes

_MOST_BYTES = 500_000_000
_READERS = {
    ".stl": mesh_formats.read_stl,
    ".obj": mesh_formats.read_obj,
    ".dae": mesh_formats.read_dae,
    ".glb": mesh_formats.read_glb,
}
FORMATS = tuple(_READERS)


def load_mesh(path: str | Path) -> Mesh:
    """All of a file's triangles, with the unit and the placements that it states applied."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"the mesh {path.name!r} is not STL, OBJ, DAE or GLB. Export it as STL.")
    data = read_bytes(path, _MOST_BYTES)
    if suffix == ".stl" and mesh_formats.is_binary_stl(data):
        return Mesh(**_parsed(path, data))  # a cached copy would be no quicker to read
    return Mesh(**cached(suffix[1:], [data], lambda: _parsed(path, data)))


def _parsed(path: Path, data: bytes) -> Arrays:
    broken = InputError(f"the mesh {path.name!r} is empty or damaged. Export it again.")
    try:
        with np.errstate(all="ignore"):
            mesh = _READERS[path.suffix.lower()](data)
    except InputError as error:
        raise InputError(f"the mesh {path.name!r} {error}") from None
    except ImportError:
        raise
    except Exception as error:  # the parsers have no one error for a bad file
        raise broken from error
    if not len(mesh.faces) or mesh.vertices.shape[1:] != (3,):
        raise broken
    if not np.isfinite(mesh.vertices).all():
        raise broken
    return {"vertices": mesh.vertices, "faces": mesh.faces}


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
    try:
        return load_mesh(path)
    except InputError as error:
        message, _, remedy = str(error).rpartition(". ")
        raise element.error(message, remedy) from None


def hull(mesh: Mesh) -> Mesh:
    """One that is flat stays as it is."""
    return convex_hull(mesh.vertices) or mesh
