from dataclasses import replace

import pytest
from machines import ball, cart, disc, gap, run
from pytest import approx

from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Cylinder, Shape, Sphere
from cosim.mechanism.world import World
from cosim.plants.protocol import Halt


@pytest.mark.parametrize(
    "obstacle",
    [
        Shape(Box((2.0, 0.2, 2.0)), Pose.from_rpy((0.4, 0, 0), (0, 0, 1.5707963267949))),
        Shape(Sphere(0.1), Pose((0.4, 0, 0))),
        Shape(Cylinder(0.1, 1.0), Pose((0.4, 0, 0))),
    ],
)
def test_an_obstacle_turns_the_engine_back_and_ends_the_exact_model(obstacle):
    thrown = ball(World("free", g=0.0, obstacles=(obstacle,)))
    y = run(thrown, "engine", {"vx": 2.0}, 0.15)
    assert y["vx"][-1] == approx(-1.0, rel=0.01)
    assert y["x"].max() == approx(0.2, abs=1e-3)
    run(thrown, "exact", {"vx": 2.0}, 0.095)
    with pytest.raises(Halt, match="'ball' came within reach of an obstacle"):
        run(thrown, "exact", {"vx": 2.0}, 0.105)


def test_a_board_is_as_accurate_as_the_endless_floor():
    boarded = replace(cart(), world=World("floor", board=(4.0, 4.0)))
    runs = [run(m, "engine", {"speed": 0.5, "wz": 2.0}, 0.5) for m in (cart(), boarded)]
    assert gap(*runs, "x", "y", "z") < 1e-9


def test_nothing_supports_a_wheel_past_the_edge():
    wheel = replace(disc(), world=World("floor", board=(2.0, 2.0)))
    y = run(wheel, "engine", {"speed": 2.0}, 0.8)
    assert y["z"][y["x"] < 0.99] == approx(0.2, abs=1e-5)
    assert y["z"][-1] == approx(0.2 - 9.81 * 0.3**2 / 2, abs=0.01)
    run(wheel, "exact", {"speed": 2.0}, 0.495)
    with pytest.raises(Halt, match="'disc' passed the edge"):
        run(wheel, "exact", {"speed": 2.0}, 0.505)


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_a_ball_falls_past_the_side_of_a_board(plant):
    y = run(ball(World("floor", board=(1.0, 1.0))), plant, {"x": 0.7, "z": 0.2}, 0.4)
    assert y["vz"][-1] == approx(-9.81 * 0.4)
