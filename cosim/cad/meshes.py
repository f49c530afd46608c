"""Mesh files: STL, OBJ, DAE and GLB."""

from pathlib import Path

import numpy as np

from cosim.cad import mesh_formats
from cosim.cad.cache import Arrays, cached
from cosim.errors import InputError
from cosim.mechanism.shapes import Mesh
from cosim.text import read_bytes

_MOST_BYTES = 500_000_000
LARGEST = 1e15  # so that an inertia stays finite at any scale and density that can be typed
_READERS = {
    ".stl": mesh_formats.read_stl,
    ".obj": mesh_formats.read_obj,
    ".dae": mesh_formats.read_dae,
    ".glb": mesh_formats.read_glb,
}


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
    if not -LARGEST <= mesh.vertices.min() <= mesh.vertices.max() <= LARGEST:
        raise broken
    return {"vertices": mesh.vertices, "faces": mesh.faces}
