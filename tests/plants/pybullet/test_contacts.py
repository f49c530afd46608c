from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
import pytest
from machines import ball, cart, disc, four_wheeler, run
from pytest import approx

from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import NORMAL
from cosim.mechanism.world import World
from cosim.robot.generic.robot import MechanismRobot

G = 9.81


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_a_wheel_carries_its_weight_from_the_first_sample(plant):
    y = run(disc(), plant, {"speed": 1.0}, 0.05)
    assert y["disc_normal_force"] == approx(2 * G, rel=1e-3)
    assert y["contact_force"] == approx(2 * G, rel=1e-3)
    assert y["disc_grip"] == approx(0.8 * 2 * G, rel=1e-2)
    robot = MechanismRobot(disc())
    assert list(y) == [signal.name for signal in (*robot.measurements, *robot.diagnostics)]


def test_the_plants_agree_on_a_turning_cart():
    engine, exact = (run(cart(), p, {"speed": 0.5, "wz": 2.0}, 0.3) for p in ("engine", "exact"))
    for name in ("left_normal_force", "right_normal_force", "chassis_normal_force"):
        assert engine[name] == approx(exact[name], rel=2e-3)


def test_too_much_torque_leaves_no_grip_in_the_engine_and_less_than_none_in_exact():
    driven = replace(cart(), actuators=(Motor(name="left"), Motor(name="right")))
    engine, exact = (run(driven, p, {}, 0.05, [0.7, 0.7]) for p in ("engine", "exact"))
    assert engine["left_grip"][-1] == approx(0, abs=1e-6)
    assert engine["left_friction_force"][-1] == approx(0.8 * engine["left_normal_force"][-1])
    assert exact["left_grip"][-1] < -1


@pytest.mark.parametrize(("speed", "holds"), [(1.1, True), (1.7, False)])
def test_an_axle_has_grip_while_any_share_of_the_side_force_would_hold(speed, holds):
    y = run(cart(), "exact", {"speed": speed, "wz": 5.0}, 0.005)
    sides = ("left", "right")
    available = sum(0.8 * y[f"{side}_normal_force"][0] for side in sides)
    assert (available > 2.2 * speed * 5.0) == holds
    assert [y[f"{side}_grip"][0] > 0 for side in sides] == [holds, holds]


def test_redundant_wheels_do_not_fight_each_other():
    y = run(four_wheeler(), "exact", {"speed": 0.5}, 0.2)
    corners = ("fl", "fr", "rl", "rr")
    assert sum(y[f"{corner}_normal_force"] for corner in corners) == approx(2.4 * G)
    assert max(y[f"{corner}_friction_force"].max() for corner in corners) < 1e-3


def test_a_bounce_shows_its_impulse_whichever_step_it_falls_in():
    for step in range(19, 23):
        y = run(
            ball(World("floor", g=0.0)), "engine", {"z": 0.1 + (step - 0.5) * 5e-4, "vz": -2}, 0.02
        )
        assert y["contact_force"][1:].sum() * 0.005 == approx(1.5 * 2, rel=0.01)
        assert y["ball_normal_force"].max() <= y["contact_force"].max() * 1.001


def test_a_bouncy_ball_at_rest_carries_its_weight():
    y = run(ball(World("floor")), "engine", {"z": 0.1}, 0.2)
    assert y["ball_normal_force"] == approx(G, rel=0.15)


@dataclass
class Magnet:
    def load(self, motion):
        gap = ca.fmax(motion.link("ball").position[2] - 0.1, 0)
        return Load(link="ball", force=-NORMAL * 200 / (1 + gap / 0.003) ** 2)


@pytest.mark.parametrize(
    ("restitution", "forces", "z", "duration"),
    [(1.0, (), 20.0, 6.2), (0.0, (Magnet(),), 0.13, 0.5), (0.8, (Magnet(),), 0.13, 1.0)],
)
def test_impacts_are_not_blamed_on_the_step(restitution, forces, z, duration):
    dropped = replace(ball(World("floor"), restitution), forces=forces)
    assert np.max(run(dropped, "engine", {"z": z}, duration)["contact_force"]) > 100
