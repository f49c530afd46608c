"""The distance between robots, against closed forms and against FCL on triangles."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cosim.analysis import separation as module
from cosim.analysis.clearance.chain import Chain
from cosim.analysis.clearance.solids import Solid
from cosim.analysis.separation import separation
from cosim.mechanism.description import Mechanism
from cosim.mechanism.meshing import to_trimesh
from cosim.mechanism.parts import Joint, Link, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere


def body(*geometries):
    return Mechanism("body", (Link("body", collisions=tuple(map(Shape, geometries))),))


def at(x, y=0.0, z=0.0):
    return np.column_stack(np.broadcast_arrays(np.atleast_1d(x), y, z, 1.0, 0.0, 0.0, 0.0))


def test_jointed_robots_of_every_shape_agree_with_their_triangles():
    rng, block = np.random.default_rng(3), to_trimesh(Box((0.1, 0.2, 0.05)))
    askew = Pose.from_rpy((0.1, 0.0, 0.05), (0.3, 0.2, 0.1))
    mesh = Mesh(block.vertices + 0.1, block.faces)
    links = (
        Link("base", collisions=(Shape(Box((0.3, 0.1, 0.1))), Shape(Sphere(0.05), askew))),
        Link("arm", collisions=(Shape(Capsule(0.02, 0.3), askew), Shape(mesh))),
        Link("hand", collisions=(Shape(Cylinder(0.03, 0.1), askew),)),
    )
    joints = (
        Joint("slide", "prismatic", "arm", "hand", askew, (0.0, 1.0, 0.0)),
        Joint("turn", "revolute", "base", "arm", askew, (0.0, 0.6, 0.8)),
    )
    robot, count = Mechanism("arm", links, joints), 12
    rows = {
        name: np.column_stack(
            [
                rng.normal(0, 0.3, (count, 3)),
                Rotation.random(count, rng).as_quat(),
                rng.normal(0, (0.1, 2.0), (count, 2)),
            ]
        )
        for name in "abc"
    }
    solids = {
        name: {link.name: [Solid("", shape) for shape in link.collisions] for link in links}
        for name in rows
    }

    def parts(name, i):
        row = rows[name][i]
        root = np.eye(4)
        root[:3, :3], root[:3, 3] = Rotation.from_quat(row[[4, 5, 6, 3]]).as_matrix(), row[:3]
        for link, own in solids[name].items():
            chain = Chain(robot, "base", link)
            pose = root @ chain.place(row[[8, 7]][: len(chain.joints)])[0]
            yield from ((solid, pose) for solid in own)

    wanted = [
        min(
            one.gap(other, np.linalg.inv(here) @ there)[0]
            for a, b in combinations(rows, 2)
            for (one, here), (other, there) in product(parts(a, i), parts(b, i))
        )
        for i in range(count)
    ]
    found = separation(dict.fromkeys(rows, robot), rows, np.arange(count, dtype=float))
    assert min(wanted) == 0 < max(wanted)
    assert found.distance == pytest.approx(wanted, abs=3e-5)


def test_wheels_have_their_crowns():
    wheel = Mechanism("wheel", (Link("wheel"),), wheels=(Wheel("wheel", 0.2, 0.01),))
    rows = {"a": at([0.0, 0.0, 0.0]), "b": at([1.0, 0.1, 0.68], [0.0, 0.5, 0.4])}
    found = separation({"a": wheel, "b": wheel}, rows, np.arange(3.0))
    assert found.distance == pytest.approx([0.6, 0.48, 0.48], abs=1e-6)


def test_each_touch_is_one_span_even_of_a_robot_inside_another():
    t = np.arange(600) / 100
    robots = {"a": body(Box((1.0, 1.0, 1.0))), "b": body(Sphere(0.1)), "c": body(Sphere(0.1))}
    rows = {"a": at(0 * t), "b": at(t - 2.605), "c": at(0 * t + 2)}
    found = separation(robots, rows, t)
    assert found.touches == (("a", "b", 2.01, 3.2), ("b", "c", 4.41, 4.8))
    assert found.distance[[0, 100, 260]] == pytest.approx([1.4, 1.005, 0.0])


def test_what_is_not_known_is_not_a_number():
    ball, t = body(Sphere(0.5)), np.arange(2.0)
    rows = {"a": at([0.0, 0.0]), "b": at([2.0, 0.9]), "c": at([9.0, np.nan])}
    found = separation({"a": ball, "b": ball, "c": body()}, rows, t)
    assert np.isnan(found.distance).all() and found.shapeless == ("c",)
    assert found.touches == (("a", "b", 1.0, 1.0),)
    found = separation(dict.fromkeys("abc", ball), rows, t)
    assert found.distance == pytest.approx([1.0, np.nan], nan_ok=True)
    assert found.touches == (("a", "b", 1.0, 1.0),)


def test_only_neighbours_are_measured(monkeypatch):
    measured, real = [], module.distances
    monkeypatch.setattr(
        module, "distances", lambda s, a, b: measured.append(len(a.shape)) or real(s, a, b)
    )
    rows = {str(i): at(2.0 * i) for i in range(30)}
    found = separation(dict.fromkeys(rows, body(Box((0.5, 0.5, 0.5)))), rows, np.zeros(1))
    assert found.distance == pytest.approx([1.5]) and measured == [29]
