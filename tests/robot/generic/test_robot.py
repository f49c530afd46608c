import math
from dataclasses import replace

import numpy as np
import pytest
from machines import cart, disc, parallelogram, pendulum, vehicle
from pytest import approx

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.parts import Joint, Link, Mimic, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape
from cosim.mechanism.world import World
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point


def start(mechanism, **initial):
    y = starting_point(MechanismRobot(mechanism), initial)
    assert {name: y[name] for name in initial} == approx(initial)
    return y


def crate():
    link = Link("crate", collisions=(Shape(Box((1, 1, 0.4))),))
    return Mechanism("crate", (link,), world=World("floor"))


def test_signals():
    assert start(pendulum()).keys() == ("pivot", "pivot_rate")
    assert " ".join(start(cart()).keys()) == (
        "x y z roll pitch heading left right vx vy vz wx wy wz left_rate right_rate speed"
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_free_mechanism_starts_wherever_it_is_asked(seed):
    free = replace(pendulum(), world=World("free"))
    names = MechanismRobot(free).settable[:-1]
    start(free, **dict(zip(names, np.random.default_rng(seed).uniform(-1, 1, 14), strict=True)))


def test_a_cart_settles_on_its_skid_and_rolls_straight():
    y = start(cart(), speed=1.0, heading=7.0)
    assert y.z == approx(0.05)
    assert 0.2 * math.sin(y.pitch) + 0.02 * math.cos(y.pitch) == approx(0.04)
    assert [y.left_rate, y.right_rate, y.vx, y.vy] == approx([20, 20, math.cos(7), math.sin(7)])
    assert [y.roll, y.wz] == approx([0, 0])


def test_wheel_rates_give_speed_and_turn():
    y = start(cart(), left_rate=10.0, right_rate=30.0)
    assert [y.speed, y.wz] == approx([1.0, 5.0])


def test_a_leaning_disc_spins_about_its_axle_alone():
    y = start(disc(crown=0.0), roll=0.3, speed=2.0)
    assert y.z == approx(0.2 * math.cos(0.3))
    assert [y.wx, y.wy, y.wz] == approx([0, 10 * math.cos(0.3), 10 * math.sin(0.3)])


def test_forward_is_square_to_the_axles():
    car = vehicle({"a": (0.1, 0, 0), "b": (-0.1, 0, 0)})
    turned = [
        replace(j, origin=Pose.from_rpy(j.origin.position, (0, 0, -math.pi / 2)))
        for j in car.joints
    ]
    y = start(replace(car, joints=tuple(turned)), speed=1.0)
    assert [y.vx, y.vy, y.a_rate] == approx([0, 1, -20])


def test_a_loop_is_closed():
    y = start(parallelogram(), crank=0.7, crank_rate=2.0)
    assert [y.coupler, y.rocker, y.coupler_rate, y.rocker_rate] == approx([-0.7, 0.7, -2, 2])


@pytest.mark.parametrize(
    "initial", [{"crank": 0.2, "crank_rate": 1}, {"rocker": -0.3, "rocker_rate": -2}]
)
def test_a_mimic_joint_is_solved_from_either_end(initial):
    bars = parallelogram()
    follower = replace(bars.joints[2], mimic=Mimic("crank", -2.0, 0.1))
    y = start(replace(bars, joints=(*bars.joints[:2], follower), loops=()), **initial)
    assert list(y) == approx([0.2, 0, -0.3, 1, 0, -2])


def test_a_body_without_wheels_stands_on_its_lowest_point():
    y = start(crate(), speed=2.0, heading=0.5)
    assert [y.z, y.vy] == approx([0.2, 2 * math.sin(0.5)])


@pytest.mark.parametrize(
    ("mechanism", "initial", "message"),
    [
        (cart(), {"speed": 1.0, "vx": 2.0}, "cannot hold with vx = 2, speed = 1"),
        (cart(), {"z": -1.0}, "inside the floor"),
        (cart(), {"sped": 1.0}, "Did you mean 'speed'"),
        (parallelogram(), {"crank": 0.5, "rocker": 0.1}, "the loop"),
        (pendulum(limits=(-1, 1)), {"pivot": 2.0}, "past its stop"),
        (pendulum(held_rate=3.0), {"pivot_rate": 2.0}, "the rate of 'pivot'"),
        (crate(), {"z": 0.1}, "100 mm inside the floor"),
        (Mechanism("rock", (Link("rock"),)), {}, "can move"),
    ],
)
def test_an_impossible_start_is_refused(mechanism, initial, message):
    with pytest.raises(InputError, match=message):
        start(mechanism, **initial)


@pytest.mark.parametrize(
    ("joint", "parts", "message"),
    [
        ({"axis": (1, 1, 0)}, {}, "axis of joint 'hinge' has length 1.414"),
        ({"kind": "continuous"}, {}, "turns without end"),
        ({"limits": (1, -1)}, {}, "reversed"),
        ({"mimic": Mimic("other")}, {}, "joint 'other'"),
        ({}, {"world": World("ground")}, "world 'ground'"),
        ({}, {"actuators": (Motor(name="hinge", mode="velocity"),)}, "mode 'velocity'"),
        ({}, {"actuators": (Motor(name="hinge"),) * 2}, "two actuators"),
        ({}, {"actuators": (Thruster(name="fan", link="rod", direction=(3, 0, 0)),)}, "length 3"),
        ({}, {"wheels": (Wheel("tyre", 0.1, 0.1),)}, "link 'tyre'"),
    ],
)
def test_a_mistake_in_a_hand_written_mechanism_is_named(joint, parts, message):
    hinge = replace(Joint("hinge", "revolute", "base", "rod"), **joint)
    with pytest.raises(InputError, match=message):
        MechanismRobot(Mechanism("arm", (Link("base"), Link("rod")), (hinge,), **parts))
