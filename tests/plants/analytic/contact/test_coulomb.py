import math

import numpy as np
import pytest
from pytest import approx

from cosim.plants.analytic.contact.coulomb import Laws, impulses
from cosim.plants.analytic.contact.extrapolation import extrapolated


def body_on_points(random, count):
    """The rows of a rigid body that touches a plane at these many points, and its mobility."""
    rows = []
    for point in np.column_stack([random.uniform(-1, 1, (count, 2)), np.full(count, -0.3)]):
        rows += [[*axis, *np.cross(point, axis)] for axis in np.eye(3)[[2, 0, 1]]]
    return np.array(rows), np.diag([1, 1, 1, *random.uniform(1, 10, 3)])


@pytest.mark.parametrize("count", [1, 2, 4, 12])
def test_impulses_obey_coulomb_at_every_point_of_a_redundant_contact(count):
    random = np.random.default_rng(count)
    for _ in range(25):
        rows, inverse = body_on_points(random, count)
        twist = random.normal(size=6) * 10 ** random.uniform(-2, 1) - [0, 0, 1, 0, 0, 0]
        mobility, free, friction = rows @ inverse @ rows.T, rows @ twist, random.uniform(0, 1.5)
        found = impulses(mobility, free, Laws([], [friction] * count), np.zeros(3 * count))
        small = 1e-5 * np.abs(free).max()
        for push, speed in zip(
            found.reshape(-1, 3), (mobility @ found + free).reshape(-1, 3), strict=True
        ):
            assert min(push[0], speed[0]) == approx(0, abs=small)
            assert math.hypot(*push[1:]) < friction * push[0] + small
            if (slip := math.hypot(*speed[1:])) > 100 * small:
                assert push[1:] == approx(-friction * push[0] * speed[1:] / slip, abs=100 * small)


def test_redundant_contacts_share_a_load_as_equal_springs_do():
    corners = np.array([[1, x, y] for x in (-1, 1) for y in (-1, 1)], float)
    mobility, load = corners @ corners.T, np.array([4.0, 1.0, -2.0])
    guess = np.array([9.0, 0, 0, 9.0])
    found = impulses(mobility, -corners @ load, Laws([(0, math.inf)] * 4, []), guess)
    assert found == approx(corners @ load / 4, abs=1e-6)


def test_extrapolation_meets_its_tolerance_or_refuses():
    def euler(step, count):
        return np.array([(1 + step) ** count])

    assert extrapolated(euler, 0.05, 1e-8)[0] == approx([math.exp(0.05)], abs=1e-8)
    end, factor = extrapolated(euler, 2.0, 1e-8)
    assert end is None and factor < 1
