import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosim.base.errors import InputError
from cosim.controllers.paths.steered import Chain, Circle, Line, Sinusoid

T = np.arange(2001) * 0.01


def test_line_leaves_its_point_along_its_heading():
    path = Line(2.0, x=1.0, y=-3.0, heading=math.atan(0.5)).sample(T)
    assert path["y"] + 3 == pytest.approx(0.5 * (path["x"] - 1))
    assert np.hypot(path["x"] - 1, path["y"] + 3) == pytest.approx(2 * T)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(0.5, 5), st.floats(3, 30), st.sampled_from([1, -1]), st.floats(0.5, 5))
def test_circle_has_a_fixed_centre_once_ramped_in(speed, size, side, ramp):
    radius = side * size
    path = Circle(speed, radius, ramp).sample(T)
    heading, settled = path["heading"], ramp <= T
    assert path["turn_rate"][0] == 0
    assert np.ptp((path["x"] - radius * np.sin(heading))[settled]) < 1e-4
    assert np.ptp((path["y"] + radius * np.cos(heading))[settled]) < 1e-4
    assert heading[-1] == pytest.approx(speed / radius * (T[-1] - ramp / 2), abs=1e-5)


def test_sinusoid_swings_its_heading_through_a_right_angle():
    path = Sinusoid(4.0, k=0.4, ramp=0.0).sample(T)
    assert path["heading"] == pytest.approx(math.pi / 2 * np.sin(0.4 * T), abs=1e-6)


def test_chain_is_smooth_and_its_columns_agree():
    segments = [
        {"shape": "line", "duration": "2 s"},
        {"shape": "circle", "radius": "-1000 cm", "duration": 6},
        {"shape": "sinusoid", "k": 0.2, "duration": 1},
    ]
    path = Chain(4.0, segments).sample(T)
    turn = path["turn_rate"]
    assert (turn[100], turn[700]) == pytest.approx((0, -0.4))
    assert turn[-1] == pytest.approx(0.1 * math.pi * math.cos(0.2 * 12))
    assert np.abs(np.diff(turn)).max() < 0.005
    velocity = np.gradient(path["x"] + 1j * path["y"], T)
    assert velocity[1:-1] == pytest.approx(4 * np.exp(1j * path["heading"][1:-1]), abs=1e-4)


def test_a_path_does_not_depend_on_the_control_rate():
    circle = Circle(4.27, 15.0)
    assert circle.sample(T[::50])["x"] == pytest.approx(circle.sample(T)["x"][::50], abs=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Line(0.0), "speed must be more than zero"),
        (lambda: Circle(1.0, 0.0), "radius cannot be zero"),
        (lambda: Circle(1.0, 5.0, ramp=-1.0), "ramp cannot be negative"),
        (lambda: Sinusoid(1.0, 0.0), "k must be more than zero"),
        (lambda: Chain(1.0, []), "list of tables"),
        (lambda: Chain(1.0, [{"shape": "cirle"}]), "segment 1 .* 'circle'"),
        (lambda: Chain(1.0, [{"shape": "circle", "duration": 1}]), "needs radius"),
        (lambda: Chain(1.0, [{"shape": "line", "duraton": 1}]), "'duration'"),
    ],
)
def test_bad_options_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()
