"""The solids of a STEP file, as meshes in metres."""

import json
import re
from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.text import read_bytes
from cosim.cad.meshes.cache import Arrays, cached
from cosim.cad.meshes.loading import LARGEST
from cosim.cad.step.kernel import tessellate
from cosim.mechanism.shapes import Mesh, Shape

SUFFIXES = (".step", ".stp")
_MOST_BYTES, _MOST_PARTS, _MOST_TRIANGLES = 500_000_000, 10_000, 20_000_000
# The angle [rad] sets the error of a round part's inertia, whatever its size. The sag [mm] only
# has to be small enough for the mesher to heed the angle on small parts.
_ANGLE, _SAG = 0.05, 0.05
_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


def read_step(path: Path, warn: Callable[[str], None]) -> list[Shape]:
    """One shape for each copy of each part, named as the part, in the assembly's coordinates."""
    data = read_bytes(path, _MOST_BYTES)
    if b"ISO-10303-21" not in data[:1000]:
        raise InputError(f"{path} is not a STEP file. Export it again, as AP214 or AP242.")
    if b"END-ISO-10303-21" not in data[-10_000:]:
        raise InputError(f"{path} is cut short. Let the export finish, or export it again.")
    if not find_spec("cascadio"):
        raise InputError(f"{path}: reading STEP needs: pip install 'pybullet-cosim[step]'")
    recipe = f"{version('cascadio')} {_ANGLE} {_SAG}".encode()
    found = cached("faces", (data, recipe), lambda: _tessellated(data, path))
    scene, binary = _unpacked(found["glb"].tobytes(), path)
    shapes: list[Shape] = []
    triangles = 0
    for name, mesh, colour in _solids(scene, binary, path):
        if not np.abs(mesh.vertices).max() <= LARGEST:
            raise InputError(f"{path}: part {name!r} is of an impossible size. Export it again.")
        shapes.append(Shape(mesh, colour=colour, name=name))
        triangles += len(mesh.faces)
        if len(shapes) > _MOST_PARTS or triangles > _MOST_TRIANGLES:
            limits = f"{_MOST_PARTS} parts or {_MOST_TRIANGLES} triangles"
            raise InputError(f"{path} is over the limit of {limits}. Leave small parts out.")
    if not shapes:
        raise InputError(f"{path} holds no solids. Export it again, with solid geometry.")
    if damage := _damage_warning(data, scene, str(found["error"])):
        warn(f"{path.name}: {damage}. Check the parts against your drawing, or export it again.")
    return shapes


def _tessellated(data: bytes, path: Path) -> Arrays:
    glb, error = tessellate(data, path, _SAG, _ANGLE)
    return {"glb": np.frombuffer(glb, np.uint8), "error": np.array(error)}


def _unpacked(glb: bytes, path: Path) -> tuple[dict[str, Any], memoryview]:
    length = int.from_bytes(glb[12:16], "little")
    try:
        return json.loads(glb[20 : 20 + length]), memoryview(glb)[28 + length :]
    except ValueError:  # as when a placement is not finite
        raise InputError(f"{path} is damaged. Export it again.") from None


def _damage_warning(data: bytes, scene: dict[str, Any], error: str) -> str:
    """A warning if the kernel lost faces or units, or else "". It mostly does so silently."""
    pieces = (piece for part in scene["meshes"] for piece in _surfaces(part))
    # The copies of a part share their vertices.
    read = len({piece["attributes"]["POSITION"] for piece in pieces})
    if read < (stated := len(re.findall(rb"=\s*ADVANCED_FACE\s*\(", data))):
        return f"only {read} of its {stated} faces could be read, so parts may be missing"
    compound = re.findall(rb"=\s*\(([^;=]{0,300});", data)
    lengths = [unit for unit in compound if re.search(rb"(?i)[.'](METRE|INCH|FOOT)[.']", unit)]
    if not all(re.search(rb"\b(LENGTH|AREA|VOLUME)_UNIT\b", unit) for unit in lengths):
        return "one of its units of length is damaged, so parts may be out of scale"
    return error and f"it has errors ({error}), so parts may be missing, misplaced or out of scale"


def _surfaces(part: dict[str, Any]) -> list[dict[str, Any]]:
    return [piece for piece in part["primitives"] if piece.get("mode", 4) == 4]


def _solids(
    scene: dict[str, Any], binary: memoryview, path: Path
) -> Iterator[tuple[str, Mesh, Any]]:
    """Walk the kernel's own GLB. trimesh would rename copies, and split parts by colour."""

    def triples(index: int) -> NDArray[Any]:
        accessor = scene["accessors"][index]
        start = scene["bufferViews"][accessor["bufferView"]].get("byteOffset", 0)
        start += accessor.get("byteOffset", 0)
        count = accessor["count"] * (3 if accessor["type"] == "VEC3" else 1)
        return np.frombuffer(binary, _TYPES[accessor["componentType"]], count, start).reshape(-1, 3)

    waiting = [(root, np.eye(4)) for top in scene.get("scenes", []) for root in top["nodes"][::-1]]
    while waiting:
        index, above = waiting.pop()
        node = scene["nodes"][index]
        place = above @ _matrix(node)
        waiting += [(child, place) for child in node.get("children", [])[::-1]]
        if "mesh" not in node:
            continue
        part = scene["meshes"][node["mesh"]]
        if not (pieces := _surfaces(part)):
            continue  # a sketch or a point
        points = [triples(piece["attributes"]["POSITION"]) for piece in pieces]
        starts = np.cumsum([0, *map(len, points)])
        faces = np.vstack(
            [triples(p["indices"]).astype(np.int64) + starts[n] for n, p in enumerate(pieces)]
        )
        vertices = np.vstack(points).astype(float) @ place[:3, :3].T + place[:3, 3]
        mesh = Mesh(vertices, faces[:, ::-1] if np.linalg.det(place) < 0 else faces)
        yield part.get("name", "").strip() or path.stem, mesh, _colour(scene, pieces[0])


def _matrix(node: dict[str, Any]) -> NDArray[Any]:
    if "matrix" in node:
        return np.reshape(node["matrix"], (4, 4)).T
    from scipy.spatial.transform import Rotation

    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix()
    matrix[:3, :3] *= node.get("scale", 1.0)
    matrix[:3, 3] = node.get("translation", 0.0)
    return matrix


def _colour(scene: dict[str, Any], piece: dict[str, Any]) -> tuple[float, ...]:
    material = scene["materials"][piece["material"]] if "material" in piece else {}
    *linear, opacity = material.get("pbrMetallicRoughness", {}).get(
        "baseColorFactor", (0.46, 0.46, 0.49, 1.0)
    )
    return (*(round(value ** (1 / 2.2), 3) for value in linear), opacity)
