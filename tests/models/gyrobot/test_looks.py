import math

import numpy as np
import pytest
import trimesh

from cosim.mechanism.meshing import placed, to_trimesh
from cosim.mechanism.pose import Pose
from cosim.models.gyrobot.looks import visuals
from cosim.models.gyrobot.parameters import GyrobotParameters

DEFAULT = GyrobotParameters()
LOOKS = visuals(DEFAULT)
TILTS = np.linspace(-DEFAULT.tilt_limit, DEFAULT.tilt_limit, 5)
CHANGES = [
    {},
    {"hang": 0.0},
    {"hang": 0.3},
    {"wheel_radius": 0.01},
    {"wheel_radius": 2.0, "crown_radius": 0.1},
    {"flywheel_radius": 0.002},
    {"flywheel_radius": 0.2},
]


def whole(link, pose=None):
    mesh = trimesh.util.concatenate([to_trimesh(shape.geometry) for shape in LOOKS[link]])
    return placed(mesh, pose or Pose())


def part(looks, link, name):
    (shape,) = [shape for shape in looks[link] if shape.name == name]
    return shape


def tilted(tilt, spin=0.0):
    return Pose.from_rpy((0, 0, -DEFAULT.hang), (tilt, 0, 0)) @ Pose.from_rpy(rpy=(0, spin, 0))


def overlap(moving, fixed):
    """Whether any sampled point of `moving` is inside `fixed`, by its winding number."""
    points, _ = trimesh.sample.sample_surface(moving, 400, seed=0)
    a, b, c = (
        trimesh.unitize((corner - points[:, None]).reshape(-1, 3))
        for corner in fixed.triangles.transpose(1, 0, 2)
    )
    cosines = (a * b + b * c + c * a).sum(axis=1)
    half_solid_angles = np.arctan2((a * np.cross(b, c)).sum(axis=1), 1 + cosines)
    return (half_solid_angles.reshape(len(points), -1).sum(axis=1) > math.pi).any()


@pytest.mark.parametrize("change", CHANGES, ids=str)
def test_solids_follow_the_parameters(change):
    p = GyrobotParameters(**change)
    looks = visuals(p)
    for shapes in looks.values():
        for shape in shapes:
            assert to_trimesh(shape.geometry).is_volume, shape.name
    for link, name, radius in [
        ("wheel", "rim", p.wheel_radius),
        ("wheel", "shell", p.wheel_radius),
        ("flywheel", "disc", p.flywheel_radius),
    ]:
        x, _, z = part(looks, link, name).geometry.vertices.T
        assert np.hypot(x, z).max() == pytest.approx(radius)
    half_width = part(looks, "wheel", "shell").geometry.vertices[:, 1].max()
    assert half_width == pytest.approx(p.wheel_radius * math.tan(math.radians(22.5)))
    servo = to_trimesh(part(looks, "frame", "tilt_servo").geometry)
    assert servo.centroid[2] == pytest.approx(-p.hang)


def test_names_are_unique_and_only_the_shell_is_see_through():
    shapes = [shape for shapes in LOOKS.values() for shape in shapes]
    assert len({shape.name for shape in shapes}) == len(shapes)
    assert [shape.name for shape in shapes if shape.colour[3] < 1] == ["shell"]
    assert sum(len(shape.geometry.faces) for shape in shapes) < 7000


@pytest.mark.parametrize(("lean", "on_the_rim"), [(0, True), (44, True), (52, False)])
def test_the_shell_touches_down_past_45_degrees(lean, on_the_rim):
    shell = to_trimesh(part(LOOKS, "wheel", "shell").geometry)
    heights = placed(shell, Pose.from_rpy(rpy=(math.radians(lean), 0, 0))).vertices[:, 2]
    assert (abs(shell.vertices[heights.argmin(), 1]) < 1e-9) == on_the_rim


@pytest.mark.parametrize("tilt", TILTS)
def test_the_works_fit_inside_the_shell(tilt):
    works = [whole("frame"), whole("gimbal", tilted(tilt)), whole("flywheel", tilted(tilt))]
    x, y, z = np.vstack([mesh.vertices for mesh in works]).T
    # Each cap belongs to a sphere of radius R√2, centred R to the other side.
    radius = DEFAULT.wheel_radius
    assert np.linalg.norm([x, abs(y) + radius, z], axis=0).max() < radius * math.sqrt(2) - 0.002


@pytest.mark.parametrize("tilt", TILTS)
def test_moving_parts_clear_each_other(tilt):
    around = whole("frame") + to_trimesh(part(LOOKS, "wheel", "axle").geometry)
    assert not overlap(whole("gimbal", tilted(tilt)), around)
    assert not overlap(whole("flywheel", tilted(tilt)), around)


def test_the_flywheel_spins_clear_of_the_gimbal():
    for spin in np.linspace(0, math.pi, 5):
        assert not overlap(whole("flywheel", tilted(0, spin)), whole("gimbal", tilted(0)))


def test_a_clash_would_be_noticed():
    assert overlap(whole("flywheel", Pose((0, 0, -DEFAULT.hang - 0.02))), whole("frame"))
