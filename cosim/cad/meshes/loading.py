"""Mesh files: STL, OBJ, DAE and GLB."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError
from cosim.base.text import read_bytes
from cosim.cad.meshes import formats
from cosim.cad.meshes.cache import Arrays, cached
from cosim.mechanism.shapes import Mesh

_MOST_BYTES = 500_000_000
LARGEST = 1e15  # so that an inertia stays finite at any scale and density that can be typed
_READERS: dict[str, Callable[[bytes], Mesh]] = {
    ".stl": formats.read_stl,
    ".obj": formats.read_obj,
    ".dae": formats.read_dae,
    ".glb": formats.read_glb,
}


def load_mesh(path: str | Path, in_urdf: bool = False) -> Mesh:
    """All of a file's triangles, with the unit and the placements that it states applied.

    `in_urdf` gives the axes that RViz shows, which a URDF's author went by: a DAE's up axis is
    ignored, and a GLB's y is turned onto z.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"the mesh {path.name!r} is not STL, OBJ, DAE or GLB. Export it as STL.")
    data = read_bytes(path, _MOST_BYTES)
    kind, reader = suffix[1:], _READERS[suffix]
    if suffix == ".stl" and formats.is_binary_stl(data):
        return Mesh(**_parsed(path, data, reader))  # a cached copy would be no quicker to read
    if in_urdf and suffix == ".dae":
        kind, reader = "dae-unturned", partial(formats.read_dae, upright=False)
    mesh = Mesh(**cached(kind, [data], lambda: _parsed(path, data, reader)))
    if in_urdf and suffix == ".glb":
        return Mesh(mesh.vertices[:, [0, 2, 1]] * (1, -1, 1), mesh.faces)
    return mesh


def _parsed(path: Path, data: bytes, reader: Callable[[bytes], Mesh]) -> Arrays:
    broken = InputError(f"the mesh {path.name!r} is empty or damaged. Export it again.")
    try:
        with np.errstate(all="ignore"):
            mesh = reader(data)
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
