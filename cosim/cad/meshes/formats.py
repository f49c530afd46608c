"""Triangles from the bytes of each mesh format. Damage raises whatever the parser raises."""

import io
import json
import re
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.base.text import decode
from cosim.mechanism.shapes import Mesh

MOST_TRIANGLES = 5_000_000
_MOST_NODES = 200_000
_STL_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
# Each turns a COLLADA file's up axis onto z.
_UPRIGHT = {
    "X_UP": [[0, -1, 0], [0, 0, -1], [1, 0, 0]],
    "Y_UP": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "Z_UP": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
}


def is_binary_stl(data: bytes) -> bool:
    """Judged by the length, as some exporters begin a binary file with "solid" or pad its end."""
    count = int.from_bytes(data[80:84], "little")
    return count > 0 and 0 <= len(data) - 84 - count * _STL_RECORD.itemsize < _STL_RECORD.itemsize


def read_stl(data: bytes) -> Mesh:
    if is_binary_stl(data):
        count = _within_limit(int.from_bytes(data[80:84], "little"))
        return _triangle_soup(np.frombuffer(data, _STL_RECORD, count, 84)["corners"].astype(float))
    text = decode(data).text.encode().lower()
    count = _within_limit(text.count(b"endfacet"))
    # A solid's name may hold any word, and follows the last facet only after "endsolid".
    ending = text.rpartition(b"endfacet")[2]
    loops = re.findall(rb"outer\s+loop\s+(vertex\s[^l]*)endloop", text)
    if b"endsolid" not in ending or len(loops) != count:
        raise ValueError("cut short")
    numbers = b" ".join(loops).replace(b"vertex", b" ").replace(b",", b".")
    return _triangle_soup(np.fromstring(numbers, sep=" ").reshape(count, 3, 3))


def read_obj(data: bytes) -> Mesh:
    """Only vertices and faces are passed on, so names may be in any encoding."""
    import trimesh

    text = re.sub(rb"#.*", b"", decode(data).text.encode().replace(b"\\\n", b" "))
    vertices: list[list[bytes]] = []
    lines = []
    for line in text.splitlines():
        kind, *words = line.split() or [b""]
        if kind == b"v":
            vertices.append(words[:3])
            lines.append(b"v " + b" ".join(words[:3]).replace(b",", b"."))
        elif kind == b"f":
            # A negative number counts back from the vertices so far.
            numbers = [int(word.partition(b"/")[0]) for word in words]
            numbers = [n if n >= 0 else n + len(vertices) + 1 for n in numbers]
            if len(numbers) < 3 or min(numbers) < 1:
                raise ValueError("not a face")
            lines.append(b"f " + b" ".join(b"%d" % n for n in numbers))
            _within_limit(len(lines) - len(vertices))
    if any(len(vertex) < 3 for vertex in vertices):
        raise ValueError("not a vertex")
    mesh = trimesh.load_mesh(io.BytesIO(b"\n".join(lines)), "obj", process=False)
    _within_limit(len(mesh.faces))
    return Mesh(np.array(mesh.vertices, float), np.array(mesh.faces, np.int64))


def read_glb(data: bytes) -> Mesh:
    import trimesh

    if int.from_bytes(data[8:12], "little") > len(data):
        raise ValueError("cut short")
    if b"KHR_draco_mesh_compression" in data or b"_meshopt_compression" in data:
        raise InputError("is compressed. Export it without mesh compression.")
    _check_gltf(json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")]))
    scene = trimesh.load_scene(io.BytesIO(data), "glb", process=False, skip_materials=True)
    nodes = [scene.graph[node] for node in scene.graph.nodes_geometry]
    parts = [(matrix, scene.geometry[name]) for matrix, name in nodes]
    parts = [(matrix, part) for matrix, part in parts if isinstance(part, trimesh.Trimesh)]
    _within_limit(sum(len(part.faces) for _, part in parts))
    return _triangle_soup(
        np.concatenate([_placed(part.triangles, matrix) for matrix, part in parts])
    )


def _check_gltf(header: dict[str, Any]) -> None:
    """trimesh would fill an array that has no data with zeros, and skip what it does not know."""
    accessors = header["accessors"]
    if any("bufferView" not in accessor and "sparse" not in accessor for accessor in accessors):
        raise ValueError("an array without data")
    for piece in (piece for mesh in header["meshes"] for piece in mesh["primitives"]):
        used = [piece["attributes"].get("POSITION"), piece.get("indices")]
        if piece.get("mode") == 6 or any("sparse" in accessors[i] for i in used if i is not None):
            raise InputError("has triangle fans or sparse arrays. Export it as STL.")
    _within_limit(max(accessor["count"] for accessor in accessors) // 3)


def read_dae(data: bytes, upright: bool = True) -> Mesh:
    """With `upright`, the file's up axis is turned onto z."""
    import collada

    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError("declares XML entities, which are not expanded. Export it as STL.")
    document = collada.Collada(io.BytesIO(_without_materials(data)))
    scene, frame = document.scene or document.scenes[0], _dae_frame(document.xmlnode, upright)
    _check_positions(document.xmlnode)
    if _node_count(scene.nodes, {}) > _MOST_NODES:
        raise InputError(f"places more than {_MOST_NODES} nodes, the limit. Export it as STL.")
    parts: list[Array] = []
    count = 0
    for placed in scene.objects("geometry"):
        for primitive in placed.original.primitives:
            faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if isinstance(faces, collada.triangleset.TriangleSet) and len(faces):
                if faces.vertex_index.min() < 0:
                    raise ValueError("not a face")
                count = _within_limit(count + len(faces))
                parts.append(_placed(faces.vertex[faces.vertex_index], frame @ placed.matrix))
    return _triangle_soup(np.concatenate(parts))


def _without_materials(data: bytes) -> bytes:
    """Strip the materials: they are unused, and pycollada refuses a whole file for a bad one."""
    from collada.xmlutil import etree

    root = etree.fromstring(data)
    for tag in ("library_images", "library_effects", "library_materials", "bind_material"):
        for element in root.findall(f".//{{*}}{tag}"):
            element.clear()
    return bytes(etree.tostring(root))


def _dae_frame(root: Any, upright: bool) -> Array:
    """The file's unit and up axis. pycollada takes the default for one that it cannot read."""
    unit = root.find("{*}asset/{*}unit")
    metres = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    if not metres > 0:
        raise ValueError("not a unit")
    up = root.findtext("{*}asset/{*}up_axis", "").strip().upper() or "Y_UP"
    frame = np.eye(4)
    frame[:3, :3] = np.multiply(_UPRIGHT[up if upright else "Z_UP"], metres)
    return frame


def _check_positions(root: Any) -> None:
    """pycollada reads NaN as zero. That is harmless in normals, where exporters often write it."""
    positions = {e.get("source") for e in root.iterfind(".//{*}input[@semantic='POSITION']")}
    for source in root.iterfind(".//{*}mesh/{*}source"):
        numbers = source.findtext("{*}float_array", "")
        if f"#{source.get('id')}" in positions and "nan" in numbers.lower():
            raise ValueError("not a vertex")


def _node_count(nodes: list[Any], counted: dict[int, int]) -> int:
    """Count the nodes, including every instanced copy, without visiting the copies."""
    for node in nodes:
        if id(node) not in counted:
            counted[id(node)] = 1 + _node_count(getattr(node, "children", []), counted)
    return sum(counted[id(node)] for node in nodes)


def _within_limit(count: int) -> int:
    if count > MOST_TRIANGLES:
        raise InputError(
            f"has more than {MOST_TRIANGLES} triangles, the limit. Export it more coarsely."
        )
    return count


def _placed(triangles: Array, matrix: Array) -> Array:
    moved: Array = triangles.astype(float) @ matrix[:3, :3].T + matrix[:3, 3]
    return moved[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else moved


def _triangle_soup(triangles: Array) -> Mesh:
    """Triangles that share no vertices."""
    vertices = triangles.reshape(-1, 3)
    return Mesh(vertices, np.arange(len(vertices), dtype=np.int64).reshape(-1, 3))
