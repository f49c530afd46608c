import math

import numpy as np
import pytest

from cosim.base.errors import InputError
from cosim.controllers.design import discretise, lqr, ramp_feedforward

A, B = np.array([[0.0, 1.0], [0.0, 0.0]]), np.array([[0.0], [1.0]])


def test_a_held_force_moves_a_mass_by_half_a_t_squared():
    a, b = discretise(A, B, 0.2)
    assert np.hstack([a, b]) == pytest.approx(np.array([[1, 0.2, 0.02], [0, 1, 0.2]]))


def test_fast_sampling_gives_the_continuous_gains_of_a_double_integrator():
    gains = lqr(A, B, 1e-4, [0.25, math.inf], [1.0])
    assert gains[0] == pytest.approx([4, math.sqrt(8)], rel=1e-3)


def test_an_unstable_mode_out_of_reach_is_refused():
    with pytest.raises(InputError, match="no gains stabilise"):
        lqr(np.eye(2), B, 0.01, [1, 1], [1])


@pytest.mark.parametrize("seed", range(5))
def test_following_a_ramp_satisfies_the_equations(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(4, 4)), random.normal(size=(4, 1))
    steady, ramp = ramp_feedforward(a, b, 2)
    r, slope = random.normal(size=2)
    both = steady * r + ramp * slope
    assert both[2] == pytest.approx(r)
    assert np.hstack([a, b]) @ both == pytest.approx(steady[:4] * slope)
