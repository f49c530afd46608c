from dataclasses import replace

import numpy as np
import pytest
from machines import PERIOD, Y, pendulum, vehicle

from cosim.base.errors import InputError
from cosim.control.controller import Setup, TrimRequest
from cosim.controllers.design import lqr
from cosim.controllers.lqr import LQR
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.plant import EnginePlant
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point

POLE = Link("rod", Inertia.diagonal(0.1, (0.002, 0.002, 1e-5), (0, 0, 0.25)))


def cart_pole(hinge=Y, **motor):
    links = (Link("rail"), Link("car", Inertia.diagonal(1.0, (0.01,) * 3)), POLE)
    slide = Joint("cart", "prismatic", "rail", "car")
    joints = (slide, Joint("pole", "revolute", "car", "rod", axis=hinge))
    return Mechanism("cart-pole", links, joints, actuators=(Motor(name="cart", **motor),))


def furuta():
    links = (Link("base"), Link("beam", Inertia.diagonal(0.1, (3e-4,) * 3, (0.1, 0, 0))), POLE)
    joints = (
        Joint("arm", "revolute", "base", "beam", axis=(0, 0, 1)),
        Joint("pole", "revolute", "beam", "rod", Pose((0.2, 0, 0))),
    )
    return Mechanism("furuta", links, joints, actuators=(Motor(name="arm", limit=0.5),))


def balancer():
    """Its centre of mass is ahead of the axle, so it stands leaning back."""
    plain = vehicle({"left": (0, 0.1, 0), "right": (0, -0.1, 0)})
    body = Link("chassis", Inertia.diagonal(1.0, (0.01, 0.01, 0.005), (0.01, 0, 0.1)))
    motors = tuple(Motor(name=name, limit=0.5) for name in ("left", "right"))
    return replace(plain, links=(body, *plain.links[1:]), actuators=motors)


def flyer():
    arms = {"a": (0.2, 0, 1), "b": (-0.2, 0, 1), "c": (0, 0.2, -1), "d": (0, -0.2, -1)}
    rotors = tuple(
        Thruster(name=name, link="body", position=(x, y, 0), force=6, torque=0.1 * spin, lag=0.05)
        for name, (x, y, spin) in arms.items()
    )
    body = Link("body", Inertia.diagonal(1.0, (0.01, 0.01, 0.02)))
    return Mechanism("flyer", (body,), world=World("free"), actuators=rotors)


def setup_of(mechanism, initial, trim):
    robot = MechanismRobot(mechanism)
    request = None if trim is None else TrimRequest(starting_point(robot, trim), tuple(trim))
    return Setup(robot, PERIOD, 8.0, starting_point(robot, initial), trim=request)


def ending(setup):
    robot, controller = setup.robot, LQR(setup)
    plant = EnginePlant(robot, PERIOD, Solver(step=0.001))
    plant.reset(setup.start)
    bounds = [actuator.bounds for actuator in robot.mechanism.actuators]
    for tick in range(round(setup.duration / PERIOD)):
        y = robot.reading(plant.observe()[: len(setup.start)])
        command = controller.command(tick * PERIOD, y).tolist()
        plant.advance(
            [min(max(u, low), high) for u, (low, high) in zip(command, bounds, strict=True)]
        )
    plant.close()
    return y


@pytest.mark.parametrize(
    ("mechanism", "initial", "trim", "end"),
    [
        (cart_pole(limit=10), {"pole": 0.2}, {"cart": 0.3}, {"pole": 0, "cart": 0.3}),
        (cart_pole(mode="rate", lag=0.05), {"pole": 0.1}, None, {"pole": 0, "cart": 0}),
        (furuta(), {"pole": 0.15}, {}, {"pole": 0, "arm": 0}),
        (balancer(), {"y": 0.2, "heading": 0.3}, {}, {"pitch": -0.09967, "x": 0, "heading": 0}),
        (balancer(), {}, {"speed": 0.3}, {"pitch": -0.09967, "speed": 0.3}),
        (flyer(), {"roll": 0.3, "x": 0.3}, {"z": 0.5}, {"roll": 0, "x": 0, "z": 0.5}),
    ],
)
@pytest.mark.slow
def test_the_engine_settles_at_the_trim(mechanism, initial, trim, end):
    y = ending(setup_of(mechanism, initial, trim))
    assert {name: y[name] for name in end} == pytest.approx(end, abs=5e-3)


def test_the_scales_are_those_of_the_cost():
    setup = setup_of(pendulum((Motor(name="pivot"),)), {"pivot": 0.1, "pivot_rate": 0.2}, {})
    controller = LQR(setup, {"pivot": "20 mrad", "pivot_rate": 3, "pivot_torque": 2})
    gains = lqr(np.array([[0, 1], [-29.43, 0]]), np.array([[0], [10]]), PERIOD, [0.02, 3], [2])
    assert controller.command(0, setup.start) == pytest.approx(-gains @ [0.1, 0.2])


@pytest.mark.parametrize(
    ("mechanism", "trim", "scales", "message"),
    [
        (cart_pole(hinge=(1, 0, 0)), {}, {}, "no input reaches the unstable mode in pole_rate"),
        (cart_pole(), {"pole": 0.2}, {}, "not steady"),
        (cart_pole(mode="rate"), {}, {}, "has no lag"),
        (cart_pole(), {}, {"pol": 1}, "Did you mean 'pole'"),
        (cart_pole(), {}, {"pole": 0}, "the scale of pole"),
        (pendulum(), {}, {}, "no input to use"),
        (pendulum((Motor(name="pivot", limit=1),)), {"pivot": 1}, {}, "outside its range"),
    ],
)
def test_refusals(mechanism, trim, scales, message):
    with pytest.raises(InputError, match=message):
        LQR(setup_of(mechanism, {}, trim), scales)
