from dataclasses import replace

import numpy as np
import pytest
from machines import PERIOD, cart, disc, four_wheeler, parallelogram, pendulum, run
from pytest import approx

from cosim.mechanism.elements.actuators import Motor
from cosim.plants.protocol import Halt


@pytest.mark.parametrize("crown", [0.0, 0.03])
def test_a_rolling_disc_keeps_its_energy_and_its_contact(crown):
    y = run(disc(crown), "exact", {"roll": 0.3, "speed": 1.5}, 2.0)
    assert np.ptp(y["roll"]) > 0.02 and np.ptp(y["heading"]) > 1
    assert np.ptp(y["energy"]) < 1e-8
    assert y["z"] == approx((0.2 - crown) * np.cos(y["roll"]) + crown, abs=1e-9)


def test_a_cart_on_a_skid_keeps_its_energy_as_it_straightens():
    y = run(cart(), "exact", {"speed": 0.5, "wz": 2.0}, 2.0)
    assert abs(y["wz"][-1]) < 0.2
    assert np.ptp(y["energy"]) < 1e-8


def test_a_four_wheeler_accelerates_despite_redundant_constraints():
    y = run(replace(four_wheeler(), actuators=(Motor(name="rl"),)), "exact", {}, 0.5, [0.1])
    mass = 2.4 + 4 * 2e-4 / 0.05**2
    assert y["speed"][-1] == approx(0.1 / 0.05 / mass * 0.5, rel=1e-8)
    assert np.abs(y["heading"]).max() < 1e-9


def test_a_four_bar_stays_closed():
    y = run(parallelogram(), "exact", {"crank": 0.7}, 1.0)
    assert y["crank"].min() == approx(-0.7, abs=1e-3)
    assert y["rocker"] == approx(y["crank"], abs=1e-8)


@pytest.mark.parametrize("plant", ["exact", "engine"])
@pytest.mark.parametrize("lag", [0.0, 0.02])
def test_a_saturated_servo_accelerates_at_its_limit_then_holds_the_rate(plant, lag):
    servo = Motor(name="pivot", mode="rate", limit=0.5, lag=lag)
    y = run(pendulum((servo,), g=0.0), plant, {}, 0.6, [2.0])
    assert y["pivot_rate"][round(0.2 / PERIOD)] == approx(0.5 / 0.1 * 0.2, rel=1e-6)
    assert y["pivot_torque"].max() == approx(0.5)
    assert y["pivot_rate"][-1] == approx(2.0, rel=1e-6)


def test_a_joint_stop_ends_the_model():
    with pytest.raises(Halt, match="'pivot' reached its stop") as halt:
        run(pendulum(limits=(-0.2, 1.0)), "exact", {"pivot": 0.5}, 1.0)
    assert halt.value.reason == "outside_model"


def test_the_linearised_pendulum_is_the_harmonic_oscillator():
    robot = pendulum((Motor(name="pivot"),))
    y = run(robot, "linear", {}, 1.0, [1.0])
    stiffness, time = 0.3 * 9.81, np.arange(201) * PERIOD
    assert y["pivot"] == approx((1 - np.cos(np.sqrt(stiffness / 0.1) * time)) / stiffness, abs=1e-8)


@pytest.mark.parametrize(
    ("mechanism", "initial", "signal"),
    [
        (pendulum(), {"pivot": 1.0}, "pivot"),
        (parallelogram(), {"crank": 0.5}, "rocker"),
        (cart(), {"speed": 0.5, "wz": 2.0}, "wz"),
    ],
)
def test_the_linearised_plant_has_the_exact_first_two_derivatives(mechanism, initial, signal):
    linear, exact = (run(mechanism, plant, initial, 0.04)[signal] for plant in ("linear", "exact"))
    fine, coarse = np.abs(linear - exact)[[4, 8]]
    assert coarse > 7 * fine > 0
