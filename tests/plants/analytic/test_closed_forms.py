"""Terms that plants share, or too small to show in a comparison, against answers of their own."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from machines import PERIOD, Y, pendulum, run
from pytest import approx

from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.disturbances import Push, Wind
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.plants.analytic.constrained import ConstrainedSystem
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.factoring import Eliminated
from cosim.symbolic.expressions import Buffered, column, constant, evaluate

LAG = 0.02


@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_an_ideal_servo_takes_its_rate_at_once(plant):
    y = run(pendulum((Motor(name="pivot", mode="rate"),)), plant, {}, 2 * PERIOD, [3.0])
    assert y["pivot"] == approx([0, 3 * PERIOD, 6 * PERIOD], abs=1e-9)


@pytest.mark.parametrize("plant", ["exact", "engine"])
@pytest.mark.parametrize("mode", ["torque", "rate"])
def test_a_lag_is_neither_early_nor_late(plant, mode):
    y = run(pendulum((Motor(name="pivot", mode=mode, lag=LAG),), g=0), plant, {}, 0.03, [1.0])
    t = PERIOD * np.arange(7)
    level = 1 - np.exp(-t / LAG)
    # Half an engine step either way would be a thousandth of a radian per second.
    assert y["pivot_rate"] == approx(level if mode == "rate" else (t - LAG * level) / 0.1, abs=1e-5)


def test_a_servo_holds_its_rate_while_its_neighbour_saturates():
    mass, target = np.array([[2.0, 1.0], [1.0, 3.0]]), [5.0, 1.0]
    system = ConstrainedSystem(Eliminated(constant(mass)), constant(np.eye(2)), [4.0, 100.0], 1.0)
    accelerations, efforts = map(evaluate, system.solve(constant([0, 0]), constant(target)))
    assert accelerations == approx([1.5, 1.0])
    assert efforts == approx([4.0, 4.5])


def test_a_slider_on_a_turning_arm_moves_as_its_position_changes():
    body = Inertia.diagonal(1.0, (0.01,) * 3)
    joints = (
        Joint("turn", "revolute", "base", "arm", axis=Y),
        Joint("slide", "prismatic", "arm", "slider", Pose((0.1, 0, 0.2)), (0.6, 0, 0.8)),
    )
    links = (Link("base"), Link("arm", body), Link("slider", body))
    at = Coordinates(Mechanism("arm", links, joints))
    frame = at.motion.link("slider")
    both = [frame.velocity, ca.jtimes(frame.position, at.positions, at.position_rates)]
    velocity, change = Buffered([at.positions, at.velocities], both)([0.4, 0.7], [2.0, -1.0])
    assert velocity == approx(change)


@pytest.mark.parametrize(
    ("source", "force"),
    [
        (Push(link="bob", point=(0, 0, -0.5)), 2.0),
        # The point swings into the wind at 1.5 m/s.
        (Wind(link="bob", point=(0, 0, -0.5), drag=0.1), 0.1 * 3.5**2),
    ],
)
def test_a_disturbance_acts_at_its_point(source, force):
    mechanism = replace(pendulum(), disturbances=(source,))
    at = Coordinates(mechanism)
    (load,) = Effects(mechanism, at.motion, {}, constant([2.0, 0, 0])).loads
    frame = at.motion.link("bob")
    power = column([ca.dot(load.twist(frame), column(load.in_world(frame)))])
    assert Buffered([at.positions, at.velocities], [power])([0.0], [3.0])[0] == approx(-1.5 * force)


def test_an_overloaded_servo_reverses_its_force_just_as_it_passes_its_rate():
    slide = Joint("slide", "prismatic", "base", "load", axis=(0.0, 0.0, -1.0))
    links = (Link("base"), Link("load", Inertia.diagonal(1.0, (0.01,) * 3)))
    servo = Motor(name="slide", mode="rate", limit=3.0)
    hoist = Mechanism("hoist", links, (slide,), actuators=(servo,))
    for rate in (0.28, 0.29, 0.3):
        after = 0.05 - rate / (9.81 + 3)
        fall = run(hoist, "exact", {}, 0.05, [rate])
        assert fall["slide_rate"][-1] == approx(rate + (9.81 - 3) * after, abs=1e-9)
