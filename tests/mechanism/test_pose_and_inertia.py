import math

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import Pose


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def any_pose(rng):
    return Pose.from_rpy(rng.normal(size=3), rng.uniform(-3, 3, 3))


def test_poses_compose_and_invert(rng):
    a, b, point = any_pose(rng), any_pose(rng), rng.normal(size=3)
    assert (a @ b).point(point) == approx(a.point(b.point(point)))
    assert a.inverse().point(a.point(point)) == approx(point)


def test_rpy_is_urdfs_and_survives_gimbal_lock(rng):
    for pitch in (rng.uniform(-3, 3), math.pi / 2, -math.pi / 2, math.pi / 2 - 1e-9):
        rpy = (rng.uniform(-3, 3), pitch, rng.uniform(-3, 3))
        again = Pose.from_rpy(rpy=Pose.from_rpy(rpy=rpy).rpy)
        assert again.rotation == approx(Rotation.from_euler("xyz", rpy).as_matrix(), abs=1e-14)


def test_along_is_a_rotation_onto_the_axis(rng):
    axis = rng.normal(size=3)
    rotation = Pose.along(axis).rotation
    assert rotation[:, 2] == approx(axis / np.linalg.norm(axis))
    assert rotation.T @ rotation == approx(np.eye(3)) and np.linalg.det(rotation) == approx(1)


def test_summed_moved_and_diagonalised_inertia_is_that_of_the_points(rng):
    masses, points, pose = rng.uniform(0.1, 2, 5), rng.normal(size=(5, 3)), any_pose(rng)
    parts = (Inertia(m, frame=Pose(p)) for m, p in zip(masses, points, strict=True))
    body = sum(parts, Inertia()).moved(pose).principal()
    moved = points @ pose.rotation.T + pose.position
    second = moved.T * masses @ moved
    assert body.com == approx(masses @ moved / masses.sum())
    assert body.about((0, 0, 0)) == approx(np.trace(second) * np.eye(3) - second)
    assert np.count_nonzero(body.tensor) == 3 and np.linalg.det(body.frame.rotation) == approx(1)


@pytest.mark.parametrize(
    ("moments", "com", "balanced"),
    [
        ((1, 2, 1), (0, 0.3, 0), True),
        ((1, 2, 1.001), (0, 0, 0), False),
        ((1, 2, 1), (1e-6, 0, 0), False),
    ],
)
def test_balance(moments, com, balanced):
    assert Inertia.diagonal(1.0, moments, com).is_balanced((0, 0, 0), (0, 1, 0)) == balanced
