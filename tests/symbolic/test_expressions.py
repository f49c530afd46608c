import itertools
import math

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from cosim.symbolic import expressions as s


@pytest.mark.parametrize("axes", ["".join(order) for order in itertools.permutations("xyz")])
def test_angles_agree_with_scipy_and_invert_even_at_gimbal_lock(axes):
    rng = np.random.default_rng(0)
    for middle in [*rng.uniform(-1.5, 1.5, 8), math.pi / 2, -math.pi / 2]:
        angles = [rng.uniform(-3, 3), middle, rng.uniform(-3, 3)]
        rotation = s.rotation_from_quaternion(2.5 * s.quaternion_from_angles(axes, angles))
        expected = Rotation.from_euler(axes.upper(), angles).as_matrix()
        assert s.evaluate(rotation) == approx(expected, abs=1e-14)
        found = s.evaluate(s.column(s.angles_from_rotation(axes, rotation)))
        assert Rotation.from_euler(axes.upper(), found).as_matrix() == approx(expected, abs=1e-14)
        assert found[1] == approx(middle)


def test_rotation_about_an_axis():
    for turn in np.random.default_rng(1).normal(size=(10, 3)):
        angle = np.linalg.norm(turn)
        found = s.evaluate(s.rotation_about(turn / angle, float(angle)))
        assert found == approx(Rotation.from_rotvec(turn).as_matrix(), abs=1e-14)


def test_unwrapping_recovers_the_angle():
    for angle, change in np.random.default_rng(2).uniform(-1, 1, (20, 2)) * [100, 3.1]:
        assert s.unwrapped(math.remainder(angle, math.tau), float(angle + change)) == approx(angle)


def test_buffered_results_keep_their_shape_and_outlive_the_next_call():
    x = ca.SX.sym("x", 3)
    call = s.Buffered([x], [2 * x, ca.skew(x)[:2, :]])
    doubled, skew = call([1, 2, 3])
    call([0, 0, 0])
    assert (doubled.tolist(), skew.tolist()) == ([2, 4, 6], [[0, -3, 2], [3, 0, -1]])
