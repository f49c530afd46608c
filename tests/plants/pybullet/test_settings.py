"""Each of these fails if one of PyBullet's defaults is left in place."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from machines import Y, cart, disc, gap, pendulum, run
from pytest import approx

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape, Sphere
from cosim.mechanism.world import World
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.models.gyrobot.robot import Gyrobot
from cosim.plants.bullet import bullet
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.layout import lay_out
from cosim.plants.pybullet.world import EngineWorld


def both(mechanism, initial, duration):
    return [run(mechanism, plant, initial, duration) for plant in ("engine", "exact")]


def block(world, friction):
    shape = Shape(Box((0.2, 0.2, 0.02)))
    link = Link("block", Inertia.diagonal(1, (0.004, 0.004, 0.007)), (), (shape,), friction)
    return Mechanism("block", (link,), world=world)


def test_a_pendulum_swings_with_no_motor_or_damping():
    assert gap(*both(pendulum(), {"pivot": 1.0}, 2.0), "pivot") < 1e-3


def test_declared_joint_damping_acts():
    assert gap(*both(pendulum(damping=0.1), {"pivot": 1.0}, 1.0), "pivot") < 1e-3


def test_inertia_is_not_taken_from_the_collision_shape():
    plain = pendulum()
    bob = replace(plain.links[1], collisions=(Shape(Sphere(0.5)),))
    assert gap(*both(replace(plain, links=(plain.links[0], bob)), {"pivot": 1}, 1), "pivot") < 1e-3


def test_a_link_without_inertia_weighs_nothing():
    plain = pendulum()
    tip = Joint("tip", "fixed", "bob", "tip", Pose((0, 0, -1)))
    marked = replace(plain, links=(*plain.links, Link("tip")), joints=(*plain.joints, tip))
    runs = [run(mechanism, "engine", {"pivot": 1.0}, 0.5) for mechanism in (plain, marked)]
    assert gap(*runs, "pivot") < 1e-12


def test_joint_speed_is_not_clamped():
    assert run(pendulum(g=0), "engine", {"pivot_rate": 733}, 0.05)["pivot_rate"][-1] == approx(733)


def test_friction_is_the_links_own_in_every_direction():
    y = run(block(World("floor"), 0.3), "engine", {"vx": 1.0, "vy": 1.0}, 0.3)
    slowing = np.diff(np.hypot(y["vx"], y["vy"])[[20, 60]])[0] / 0.2
    assert slowing == approx(-0.3 * 9.81, rel=0.01)


def test_each_link_has_its_own_friction():
    plain = cart()
    icy = replace(plain, links=tuple(replace(link, friction=0.1) for link in plain.links))
    y = run(
        replace(icy, actuators=(Motor(name="left"), Motor(name="right"))),
        "engine",
        {},
        0.2,
        [0.1, 0.1],
    )
    # The spinning wheels carry all the weight but the skid's share, which is about a fifth.
    assert 0.7 < y["speed"][-1] / (0.1 * 9.81 * 0.2) < 0.9


def test_the_gyrobot_slides_on_a_frictionless_floor():
    y = run(Gyrobot(GyrobotParameters(ground_friction=0.0)), "engine", {}, 0.2, [0.5, 0.0])
    assert y["spin_rate"][-1] == approx(0.5 / (1.25 * 0.17**2) * 0.2, rel=0.05)


def test_a_resting_body_neither_sinks_nor_creeps():
    y = run(cart(), "engine", {}, 0.5)
    assert max(np.ptp(y[axis]) for axis in "xyz") < 1e-7


def test_an_upright_disc_keeps_its_speed():
    assert run(disc(), "engine", {"speed": 2.0}, 1.0)["speed"][-1] == approx(2.0, rel=1e-4)


@pytest.mark.parametrize("crown", [0.002, 0.02, 0.2])
def test_a_leaning_wheel_rolls_on_its_crown(crown):
    assert gap(*both(disc(crown), {"roll": 0.2, "speed": 2.0}, 1.0), "x", "y", "z") < 1e-3


@pytest.mark.parametrize("crown", [0.001, 0.05])
def test_wheels_on_child_links_roll(crown):
    assert gap(*both(cart(crown), {"speed": 0.5, "wz": 2.0}, 1.0), "x", "y", "z") < 1e-3


def ball(restitution):
    inertia, shapes = Inertia.diagonal(1, (0.004,) * 3), (Shape(Sphere(0.1)),)
    link = Link("ball", inertia, collisions=shapes, restitution=restitution)
    return Mechanism("ball", (link,), world=World("floor", g=0.0))


@pytest.mark.parametrize("speed", [0.1, 3.0])
def test_a_ball_bounces_with_its_restitution(speed):
    y = run(ball(0.5), "engine", {"z": 0.1071, "vz": -speed}, 0.1)
    assert y["vz"][-1] == approx(0.5 * speed, rel=0.01)


def test_a_run_does_not_depend_on_an_earlier_world():
    runs = []
    for threshold in (0.02, 1e-9):
        other = bullet.connect(bullet.DIRECT)
        bullet.setPhysicsEngineParameter(contactBreakingThreshold=threshold, physicsClientId=other)
        bullet.disconnect(other)
        runs.append(run(ball(0.0), "engine", {"z": 0.1071, "vz": -3.0}, 0.02))
    assert gap(*runs, "z", "vz") == 0


def test_more_solver_iterations_leave_less_creep():
    braked = replace(cart(), actuators=(Motor(name="left", mode="rate"),))
    few, many = (np.ptp(run(braked, "engine", {}, 0.1, iterations=n)["x"]) for n in (2, 200))
    assert few > 10 * many


def test_a_link_with_two_parents_never_reaches_the_engine():
    plain = pendulum()
    with pytest.raises(InputError, match="child of both"):
        replace(plain, joints=(*plain.joints, Joint("again", "revolute", "base", "bob", axis=Y)))


def test_the_engine_prints_nothing(capfd):
    run(disc(), "engine", {}, 0.01)
    assert capfd.readouterr() == ("", "")
    done = subprocess.run([sys.executable, "-c", "import cosim.plants.bullet"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_joint_stop_bears_any_load():
    links = (Link("base"), Link("load", Inertia.diagonal(5e4, (1e3,) * 3)))
    slide = Joint("slide", "prismatic", "base", "load", axis=(0.0, 0.0, 1.0), limits=(0, 1))
    assert run(Mechanism("lift", links, (slide,)), "engine", {}, 0.1)["slide"].min() > -1e-6


@pytest.mark.parametrize(
    ("kind", "most", "message"),
    [("revolute", 121, "122 moving joints"), ("fixed", 127, "129 links")],
)
def test_a_robot_larger_than_the_engine_can_report_is_refused(kind, most, message):
    def comb(count):
        bob, ball = Inertia.diagonal(1.0, (0.01,) * 3), (Shape(Sphere(0.01)),)
        links = [Link(f"l{i}", bob, collisions=ball) for i in range(count + 1)]
        joints = [Joint(f"j{i}", kind, "l0", f"l{i}") for i in range(1, count + 1)]
        return Mechanism("comb", tuple(links), tuple(joints))

    layout = lay_out(comb(most))
    world = EngineWorld(comb(most), layout, Solver())
    bullet.resetJointState(world.robot, most - 1, 0.5, 0.0, world.client)
    position = bullet.getJointState(world.robot, most - 1, world.client)[0]
    world.close()
    assert position == (0.5 if kind == "revolute" else 0.0)
    with pytest.raises(InputError, match=message):
        lay_out(comb(most + 1))
