from dataclasses import dataclass, replace

import numpy as np
import pytest
from machines import gap, pendulum, run
from pytest import approx

from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.forces import Load
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.models.gyrobot.robot import Gyrobot
from cosim.plants.protocol import Halt
from cosim.symbolic.expressions import constant

RELEASE = {"lean": 0.1, "speed": 4.27}


@dataclass
class Breeze:
    link: str

    def load(self, motion):
        force, torque = constant([1.0, -2.0, 0.5]), constant([0.1, 0.2, -0.1])
        return Load(link=self.link, point=(0.1, 0.0, -0.2), force=force, torque=torque)


@pytest.mark.parametrize("world", ["fixed", "free"])
@pytest.mark.parametrize("link", ["base", "bob"])
def test_loads_converge_on_the_exact_plant(world, link):
    tensor = np.array([[0.05, 0.01, 0.0], [0.01, 0.04, -0.005], [0.0, -0.005, 0.06]])
    inertia = Inertia(1.0, tensor, Pose.from_rpy((0.05, 0.02, -0.2), (0.3, -0.5, 1.0)))
    jet = Thruster(
        name="jet", link=link, position=(0.1, 0.1, 0), direction=(0.6, 0, 0.8), torque=0.2, lag=0.05
    )
    mechanism = replace(
        pendulum(
            (jet, Motor(name="pivot", lag=0.03)), origin=Pose.from_rpy((0.1, 0, 0), (0.4, 0, 1))
        ),
        links=(Link("base", inertia), Link("bob", inertia)),
        world=World(world),
        forces=(Breeze(link),),
    )
    case = ({"pivot": 0.3}, 0.4, [1.0, 0.2])
    exact = run(mechanism, "exact", *case)
    coarse, fine = (
        gap(run(mechanism, "engine", *case, step=h), exact, *exact) for h in (5e-4, 2.5e-4)
    )
    assert coarse / fine == approx(2, abs=0.1)


def test_the_released_gyrobots_gap_halves_with_the_step():
    exact = run(Gyrobot(), "exact", RELEASE, 2.0)
    gaps = [
        gap(run(Gyrobot(), "engine", RELEASE, 2.0, step=step), exact, "x", "y", "z")
        for step in (1e-3, 5e-4, 2.5e-4)
    ]
    assert np.divide(gaps[:2], gaps[1:]) == approx([2, 2], abs=0.1)
    assert gaps[2] < 3e-3


def test_a_free_gimbal_is_too_fast_for_the_step():
    robot = Gyrobot()
    unstopped = tuple(replace(joint, limits=None) for joint in robot.mechanism.joints)
    robot.mechanism = replace(robot.mechanism, joints=unstopped, actuators=())
    with pytest.raises(Halt, match="joint 'tilt'") as halt:
        run(robot, "engine", RELEASE, 1.0)
    assert halt.value.reason == "step_too_coarse"


@pytest.mark.parametrize(
    ("robot", "initial", "inputs"),
    [
        (Gyrobot(), RELEASE, [0.3, 0.1]),
        (Gyrobot(), RELEASE | {"tilt": 0.4}, [0.0, 0.3]),
        (pendulum((Motor(name="pivot"),)), {}, [5.0]),
        (pendulum((Motor(name="pivot", mode="rate"),)), {}, [20.0]),
        (pendulum(limits=(-0.2, 3.0)), {"pivot": 3.0}, []),
        (pendulum(held_rate=5.0), {}, []),
    ],
)
def test_supplied_energy_is_not_blamed_on_the_step(robot, initial, inputs):
    assert np.ptp(run(robot, "engine", initial, 1.5, inputs)["energy"]) > 0.1


def test_an_angle_counts_its_turns_at_over_half_a_turn_per_period():
    top = Link("top", Inertia.diagonal(1.0, (0.01, 0.01, 0.015)))
    spun = run(Mechanism("top", (top,), world=World("free")), "engine", {"wz": 700.0}, 0.05)
    assert spun["heading"] == approx(np.linspace(0, 35, 11), abs=1e-6)
