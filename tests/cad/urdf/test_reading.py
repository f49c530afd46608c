import contextlib

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from urdfs import cart, collision, joint, link, pendulum, robot

from cosim.base.errors import InputError
from cosim.cad.findings import RefusedError
from cosim.cad.reading import read_cad
from cosim.mechanism.parts import Mimic
from cosim.mechanism.urdf_writer import write_urdf


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text, encoding="utf-8"):
        path = tmp_path_factory.getbasetemp() / "robot.urdf"
        path.write_text(text, encoding=encoding)
        return read_cad(path)

    return read


def test_a_joint_keeps_all_that_the_file_says(read):
    more = '<limit lower="-1" upper="2" effort="3" velocity="4"/><dynamics damping=".5"/>'
    more += '<mimic joint="j" multiplier="-2" offset="1e-1"/>'
    slider = joint("k", "b", "c", "prismatic", "1 2 3", more).replace("0 1 0", "0 3 4")
    imported = read(robot(link("a"), link("b"), link("c"), joint("j", "a", "b"), slider))
    k = imported.mechanism.joint("k")
    assert (k.kind, k.limits, k.damping, k.axis) == ("prismatic", (-1, 2), 0.5, (0, 0.6, 0.8))
    assert (k.mimic, k.origin.position) == (Mimic("j", -2, 0.1), (1, 2, 3))
    assert (imported.ratings["k"].effort, imported.ratings["k"].speed) == (3, 4)
    assert ["mimics" in finding.message for finding in imported.findings] == [True]


@given(st.lists(st.floats(-3, 3), min_size=6, max_size=6))
def test_an_inertia_survives_writing_and_reading(read, tmp_path_factory, numbers):
    xyz, rpy = (" ".join(map(repr, part)) for part in (numbers[:3], numbers[3:]))
    first = read(robot(link("a", 2, (2, 3, 4), com=f'{xyz}" rpy="{rpy}'))).mechanism
    second = read_cad(write_urdf(first, tmp_path_factory.getbasetemp() / "again")).mechanism
    assert first.links[0].inertia.com == tuple(numbers[:3])
    one, other = (m.links[0].inertia.about((0, 0, 0)) for m in (first, second))
    assert one == pytest.approx(other, abs=1e-12)


@given(st.integers(0, len(cart())), st.integers(0, 9), st.text('<>"/ -0e9,', max_size=3))
def test_a_damaged_file_is_read_or_refused(read, at, length, text):
    with contextlib.suppress(InputError):
        assert read(cart()[:at] + text + cart()[at + length :]).mechanism.mass > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_named_materials(read, encoding):
    visual = '<visual><geometry><sphere radius="1"/></geometry><material name="r"/></visual>'
    text = robot(
        link("körper", more=visual), '<material name="r"><color rgba="1 0 0 1"/></material>'
    )
    mechanism = read('<?xml version="1.0" encoding="utf-8"?>' + text, encoding).mechanism
    assert mechanism.link("körper").visuals[0].colour == (1, 0, 0, 1)


@pytest.mark.parametrize("name", ["../meshes/m.stl", "package://kit/meshes/m.obj"])
def test_meshes_are_found_scaled_and_keep_their_outside(tmp_path, name):
    mesh, urdf = tmp_path / "kit/meshes" / name[-5:], tmp_path / "kit/urdf/r.urdf"
    mesh.parent.mkdir(parents=True)
    urdf.parent.mkdir()
    trimesh.creation.box((100, 200, 300)).export(mesh)
    shape = collision(f'mesh filename="{name}" scale="0.001 -0.001 0.002"')
    urdf.write_text(robot(link("a", more=shape + shape.replace("collision", "visual"))))
    imported = read_cad(urdf)
    assert imported.files == (urdf, mesh)
    for shape in (*imported.mechanism.links[0].visuals, *imported.mechanism.links[0].collisions):
        vertices, faces = shape.geometry.vertices, shape.geometry.faces
        assert np.ptp(vertices, axis=0) == pytest.approx([0.1, 0.2, 0.6])
        assert trimesh.Trimesh(vertices, faces).volume == pytest.approx(0.012)
    mesh.write_bytes(b"not a mesh")
    with pytest.raises(InputError, match="damaged"):
        read_cad(urdf)


A, B = link("a"), link("b")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (robot(A, "<link"), 4, "not valid XML"),
        ('<!DOCTYPE r [<!ENTITY m "1">]>' + robot(A), 1, "entities"),
        ("<sdf/>", 1, "not a URDF"),
        (robot(A, "<xacro:arm/>"), 3, "xacro"),
        (robot(A, A), 3, "also named"),
        (robot(A, B), 3, "not joined"),
        (robot(A, B, joint("j", "a", "c")), 4, "unknown link"),
        (robot(A, B, joint("j", "a", "b"), joint("k", "a", "b")), 5, "two parents"),
        (robot(A, B, joint("j", "a", "b"), joint("k", "b", "a")), 4, "own ancestor"),
        (robot(link("a", moments=(1, 1, 3))), 2, "impossible"),
        (robot(link("a", mass="nan")), 2, "not a number"),
        (robot(link("a", mass=-1)), 2, "negative"),
        (robot(A, '<link name="b"/>', joint("j", "a", "b")), 4, "moves no mass"),
        (robot(A, link("b", moments=(0, 0, 0)), joint("j", "a", "b")), 4, "no inertia about"),
        (robot(link("a", more=collision('mesh filename="gone.stl"'))), 2, "not found"),
        (pendulum("planar", '<mimic joint="hinge"/>'), 4, "cannot mimic"),
        (pendulum("revolute", '<limit lower="1" upper="-1"/>'), 4, "no room"),
        (pendulum(more='<mimic joint="hinge"/>'), 4, "itself"),
        (pendulum(more='<mimic joint="other"/>'), 4, "not a movable joint"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_line(read, text, line, words):
    with pytest.raises(RefusedError, match=f"robot.urdf, line {line}: .*{words}"):
        read(text)


@pytest.mark.parametrize(
    ("kind", "more", "words"),
    [
        ("continuous", '<dynamics dampng="0.1"/>', "dampng"),
        ("continuous", '<limit lower="-1" upper="1"/>', "limits are ignored"),
        ("revolute", '<limit lower="0" upper="0" effort="0" velocity="0"/>', "without stops"),
    ],
)
def test_nothing_is_dropped_in_silence(read, kind, more, words):
    (finding,) = read(pendulum(kind, more)).findings
    assert (finding.severity, finding.line) == ("warning", 4)
    assert words in finding.message
