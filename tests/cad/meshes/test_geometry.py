import json
import math
import re
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from trimesh import creation

from cosim.base.errors import InputError
from cosim.cad.meshes import cache, collision, formats
from cosim.cad.meshes.collision import ConcaveHull, collision_shapes, convex_pieces
from cosim.cad.meshes.hulls import convex_hull, volume
from cosim.cad.meshes.loading import load_mesh
from cosim.cad.meshes.solids import inertia_of
from cosim.mechanism.meshing import block, placed, to_trimesh, turned
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Cylinder, Mesh, Shape, Sphere

BRICK = block((1, 2, 3), (0.5, 1.5, 2.5))
triples = st.tuples(*[st.floats(-3, 3)] * 3)
poses = st.builds(Pose.from_rpy, triples, triples)


def shape(*parts):
    whole = trimesh.util.concatenate(parts)
    return Shape(Mesh(np.array(whole.vertices), np.array(whole.faces)))


def inverted(part):
    return trimesh.Trimesh(part.vertices, part.faces[:, ::-1], process=False)


def exported(kind, part=BRICK):
    data = part.export(file_type=kind)
    return data.encode() if isinstance(data, str) else data


def dae(asset):
    text = exported("dae")
    assert b"<up_axis>Y_UP</up_axis>" in text
    return text.replace(b"<up_axis>Y_UP</up_axis>", asset)


def glb(change):
    raw = exported("glb")
    end = 20 + int.from_bytes(raw[12:16], "little")
    change(header := json.loads(raw[20:end]))
    text = json.dumps(header).encode().ljust(2000)
    rest = struct.pack("<I4s", len(text), b"JSON") + text + raw[end:]
    return raw[:8] + struct.pack("<I", 12 + len(rest)) + rest


def nested_dae(levels):
    """Each level places the one below it ten times."""
    nodes = "".join(
        f'<node id="n{n + 1}">' + f'<instance_node url="#n{n}"/>' * 10 + "</node>"
        for n in range(levels)
    )
    return exported("dae").replace(
        b"</visual_scene>", f'<node id="n0"/>{nodes}</visual_scene>'.encode()
    )


ASCII, OBJ = exported("stl_ascii"), exported("obj")
SPELLINGS = {
    "binary.stl": exported("stl"),
    "solid header.STL": b"solid part".ljust(80) + exported("stl")[80:],
    "padded.stl": exported("stl") + b"\r\n",
    "ascii.stl": ASCII,
    "commas.stl": ASCII.replace(b".", b","),
    "capitals.stl": ASCII.upper().replace(b"\n", b"\r"),
    "named.stl": ASCII.replace(b"solid", "solid vertex Träger".encode("cp1252")),
    "utf16.stl": ASCII.decode().encode("utf-16"),
    "plain.obj": OBJ,
    "commas.obj": b"\xef\xbb\xbfmtllib gone.mtl\no \xe4\n" + OBJ.replace(b".", b","),
    "upright.dae": dae(b"<up_axis>Z_UP</up_axis>"),
    "spaced.dae": dae(b"<up_axis>\n Z_UP </up_axis>"),
    "nested.dae": nested_dae(2).replace(b"Y_UP", b"Z_UP"),
    "plain.glb": glb(lambda _: None),
}


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, data):
        (tmp_path / name).write_bytes(data)
        return load_mesh(tmp_path / name)

    return write_and_load


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_solid(load, name):
    mesh = load(name, SPELLINGS[name])
    assert volume(mesh) == pytest.approx(6)
    assert inertia_of([Shape(mesh)], 1).com == pytest.approx((0.5, 1.5, 2.5))


@pytest.mark.parametrize("unit", [b"0.01", b"0,01"])
def test_a_dae_is_scaled_and_stood_up(load, unit):
    mesh = load("a.dae", dae(b'<unit name="cm" meter="%s"/><up_axis>Y_UP</up_axis>' % unit))
    assert inertia_of([Shape(mesh)], 1).com == pytest.approx((0.005, -0.025, 0.015))


def test_glb_nodes_are_placed_and_a_mirror_keeps_its_outside(load):
    scene = trimesh.Scene()
    scene.add_geometry(BRICK)
    scene.add_geometry(BRICK, transform=np.diag([-2.0, 1, 1, 1]))
    mesh = load("a.glb", scene.export(file_type="glb"))
    assert (volume(mesh), mesh.vertices[:, 0].min()) == pytest.approx((18, -2))


DAMAGED = {name: data[: len(data) // 2] for name, data in SPELLINGS.items() if "obj" not in name}
DAMAGED |= {
    "empty.stl": b"",
    "between facets.stl": ASCII[: ASCII.index(b"endfacet") + 8],
    "nan.stl": ASCII.replace(b"0.5", b"nan"),
    "word.stl": ASCII.replace(b"vertex 0.0", b"vertex zero", 1),
    "index.obj": OBJ + b"\nf 1 2 99",
    "short.obj": b"v 0 0\n" + OBJ,
    "entity.dae": b'<!DOCTYPE a [<!ENTITY b "c">]>' + exported("dae"),
    "huge.stl": ASCII.replace(b"0.0", b"-1e99"),
    "nan.dae": exported("dae").replace(b" 2.5 ", b" NaN ", 1),
    "index.dae": re.sub(rb"<p>\d+", b"<p>-1", exported("dae")),
    "unit.dae": dae(b'<unit meter="mm"/>'),
    "endless.dae": nested_dae(12),
    "no data.glb": glb(lambda header: header["accessors"][1].pop("bufferView")),
    "sparse.glb": glb(lambda header: header["accessors"][1].update(sparse={})),
    "other.ply": b"ply",
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused_by_name(load, name):
    with pytest.raises(InputError, match=name):
        load(name, DAMAGED[name])


@pytest.mark.parametrize(
    "name", ["binary.stl", "ascii.stl", "plain.obj", "upright.dae", "plain.glb"]
)
def test_too_many_triangles_are_refused(load, name, monkeypatch, tmp_path):
    monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(formats, "MOST_TRIANGLES", 11)
    with pytest.raises(InputError, match="more than 11 triangles"):
        load(name, SPELLINGS[name])


@settings(max_examples=15)
@given(poses, st.lists(st.booleans(), min_size=12, max_size=12), st.sampled_from([1e-4, 1, 1e3]))
def test_a_mesh_weighs_as_its_primitive_however_it_is_wound(pose, flips, size):
    box = Box((size, 2 * size, 3 * size))
    part = placed(to_trimesh(box), pose)
    faces = np.where(np.array(flips)[:, None], part.faces[:, ::-1], part.faces)
    found = inertia_of([Shape(Mesh(np.array(part.vertices), faces))], 7)
    exact = inertia_of([Shape(box, pose)], 7)
    assert found.mass == pytest.approx(exact.mass, rel=1e-9, abs=0)
    assert found.com == pytest.approx(exact.com, abs=1e-9)
    assert found.central / size**5 == pytest.approx(exact.central / size**5, abs=1e-7)


@pytest.mark.parametrize("geometry", [Sphere(0.5), Cylinder(0.5, 2)])
def test_round_formulas_agree_with_their_meshes(geometry):
    meshed = inertia_of([shape(to_trimesh(geometry))], 1).central
    assert inertia_of([Shape(geometry)], 1).central == pytest.approx(meshed, rel=0.02, abs=1e-9)


def test_a_cavity_subtracts_but_an_inside_out_neighbour_adds():
    parts = block((2, 2, 2)), inverted(block((1, 1, 1))), inverted(block((1, 1, 3), (5, 0, 0)))
    assert inertia_of([shape(*parts)], 1).mass == pytest.approx(10)
    assert inertia_of([shape(*map(inverted, parts))], 1).mass == pytest.approx(10)


@pytest.mark.parametrize("flipped", [(), (0,), (1,), (0, 1)])
def test_a_hub_in_a_rims_bore_is_no_cavity(flipped):
    bodies = [creation.annulus(4.5, 5, 2), creation.cylinder(2, 1.6)]
    volume = sum(body.volume for body in bodies)
    given = (inverted(body) if i in flipped else body for i, body in enumerate(bodies))
    assert inertia_of([shape(*given)], 1).mass == pytest.approx(volume)


@settings(max_examples=12)
@given(poses)
def test_a_cavity_in_a_rim_subtracts_at_any_angle(pose):
    rim, hollow = creation.annulus(3, 5, 2), block((1, 1, 1), (4, 0, 0))
    found = inertia_of([shape(placed(rim, pose), inverted(placed(hollow, pose)))], 1)
    assert found.mass == pytest.approx(rim.volume - 1)


def test_an_open_mesh_has_no_mass():
    with pytest.raises(InputError, match="not closed"):
        inertia_of([Shape(Mesh(np.array(BRICK.vertices), np.array(BRICK.faces[1:])))], 1)


@settings(max_examples=12)
@given(poses, st.sampled_from([0.1, 1, 1.3, 8]), st.sampled_from([12, 25, 64]))
def test_a_tube_at_any_angle_is_its_cylinder(pose, length, sections):
    tube = placed(creation.annulus(0.5, 1, length, sections=sections), pose)
    (found,), _ = collision_shapes(shape(tube))
    assert (found.geometry.radius, found.geometry.length) == pytest.approx((1, length), rel=2e-3)
    assert found.pose.position == pytest.approx(pose.position, abs=1e-6)
    assert abs(found.pose.rotation[:, 2] @ pose.rotation[:, 2]) == pytest.approx(1)


def test_balls_tyres_and_treads_are_round():
    assert collision_shapes(shape(creation.icosphere(2, 0.3)))[0][
        0
    ].geometry.radius == pytest.approx(0.3)
    turns = [Pose.from_rpy(rpy=(0, 0, n * math.tau / 18)) for n in range(18)]
    lugs = [placed(block((0.2, 0.1, 0.4), (0.9, 0, 0)), turn) for turn in turns]
    for tyre in (shape(creation.torus(0.8, 0.2)), shape(creation.cylinder(0.9, 0.4), *lugs)):
        (found,), note = collision_shapes(tyre)
        assert (found.geometry.radius, found.geometry.length) == pytest.approx((1, 0.4), rel=2e-3)
        assert "cylinder" in note


@pytest.mark.parametrize(
    "part",
    [
        BRICK,
        creation.cylinder(1, 1, sections=8),
        creation.cone(1, 1),
        creation.cylinder(1, 1).apply_scale((1, 0.97, 1)),
        turned([(0, 0), (1, 0), (0.9, 1), (0, 1)], (0, 0, 1)),
    ],
)
def test_what_only_resembles_a_wheel_keeps_its_shape(part):
    (found,), note = collision_shapes(shape(part))
    assert (volume(found.geometry), note) == (pytest.approx(part.volume), None)


def test_a_fine_mesh_keeps_its_hull():
    points = np.random.default_rng(0).uniform(-1, 1, (70_000, 3)) * (0.5, 1, 0.01)
    points = (
        np.vstack([points, block((1, 2, 0.02)).vertices]) @ Pose.from_rpy(rpy=(1, 2, 3)).rotation
    )
    assert volume(convex_hull(points)) == pytest.approx(0.04)


def test_a_concave_part_is_split_once_and_only_on_demand(monkeypatch):
    corners = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
    angle = creation.extrude_triangulation(corners, [(0, n, n + 1) for n in range(1, 5)], 1)
    (hull,), _ = collision_shapes(shape(angle))
    assert isinstance(hull.geometry, ConcaveHull)
    assert volume(hull.geometry) == pytest.approx(3.5)
    pieces = convex_pieces(hull)
    assert sum(volume(piece.geometry) for piece in pieces) == pytest.approx(3, rel=0.03)
    monkeypatch.setattr(collision, "_split", None)
    monkeypatch.setattr(collision, "_classify", None)
    assert len(convex_pieces(hull)) == len(pieces)
    monkeypatch.setattr(collision, "find_spec", lambda name: None)
    assert "pybullet-cosim[concave]" in collision_shapes(shape(angle))[1]


def test_the_cache_survives_damage_and_a_folder_that_it_cannot_write(monkeypatch, tmp_path):
    runs = []

    def fetch(key=b"a"):
        found = cache.cached("test", [key], lambda: runs.append(key) or {"x": np.arange(500.0)})
        assert found["x"].tolist() == list(range(500))
        return len(runs)

    monkeypatch.setenv("COSIM_CACHE", str(tmp_path))
    assert (fetch(), fetch()) == (1, 1)
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    for count, damaged in enumerate((whole[:100], whole[:2006] + b"\xff" + whole[2007:]), 2):
        entry.write_bytes(damaged)
        assert (fetch(), fetch()) == (count, count)
    assert fetch(b"b") == 4
    monkeypatch.setenv("COSIM_CACHE", str(entry / "under a file"))
    assert (fetch(), fetch()) == (5, 6)
