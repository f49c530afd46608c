"""Sliding in the engine obeys Coulomb's law, whatever the heading."""

import math
from dataclasses import replace

import numpy as np
import pytest
from machines import ball, brick, cart, disc, four_wheeler, run
from pytest import approx

import cosim
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape
from cosim.mechanism.world import World
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.plant import EnginePlant
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point

G = 9.81
FLOOR = World("floor")
PLATFORM = World("floor", obstacles=(Shape(Box((4.0, 4.0, 1.0)), Pose((0.0, 0.0, -0.4))),))
SURFACES = pytest.mark.parametrize(
    ("world", "top"), [(FLOOR, 0.0), (PLATFORM, 0.1)], ids=["floor", "obstacle"]
)
REACH = math.hypot(0.15, 0.05)  # of the brick's corners


def skid_steer(world=FLOOR):
    """Its wheels are at (±0.2, ±0.1), and equally loaded."""
    robot = four_wheeler()
    chassis = Link("chassis", Inertia.diagonal(2.0, (0.01, 0.02, 0.025)))
    servos = tuple(Motor(name=joint.name, mode="rate", lag=0.01) for joint in robot.joints)
    return replace(robot, links=(chassis, *robot.links[1:]), actuators=servos, world=world)


def turned(robot, initial, heading, duration, inputs=()):
    """The travel ahead, to the left and about the normal, from a start turned by `heading`."""
    turn = complex(math.cos(heading), math.sin(heading))
    start = initial | {"heading": heading}
    for x, y in (("vx", "vy"), ("wx", "wy")):
        if x in initial or y in initial:
            vector = complex(initial.get(x, 0), initial.get(y, 0)) * turn
            start |= {x: vector.real, y: vector.imag}
    y = run(robot, "engine", start, duration, inputs, step=1e-3)
    moved = complex(y["x"][-1] - y["x"][0], y["y"][-1] - y["y"][0]) / turn
    return moved.real, moved.imag, y["heading"][-1] - heading


@pytest.mark.parametrize(("heading", "rate"), [(0.35, 5.0), (1.27, 0.05)])
def test_a_skid_steer_turns_on_the_spot_as_its_closed_form_says(heading, rate):
    y = run(skid_steer(), "engine", {"heading": heading}, 0.15, [-rate, rate] * 2, step=1e-3)
    assert y["wz"][-1] == approx(rate * 0.05 * 0.1 / (0.2**2 + 0.1**2), rel=1e-3)
    for corner in ("fl", "fr", "rl", "rr"):
        assert y[f"{corner}_normal_force"][-1] == approx(2.4 * G / 4, rel=5e-3)
        assert y[f"{corner}_grip"][-1] == approx(0, abs=1e-9)


@pytest.mark.slow
def test_a_skid_steer_turns_so_on_an_obstacle_too():
    y = run(skid_steer(PLATFORM), "engine", {"heading": 0.35, "z": 0.15}, 0.15, [-5, 5] * 2)
    assert y["wz"][-1] == approx(0.5, rel=5e-3)


def test_a_sliding_ball_rolls_at_five_sevenths():
    sliding = ball(FLOOR, restitution=0.0)
    start = {"z": 0.1, "vx": 0.6, "vy": 0.8, "wx": 0, "wy": 0}
    coarse, fine = (run(sliding, "engine", start, 0.1, step=step) for step in (1e-3, 5e-4))
    until = 2 / (7 * sliding.links[0].friction * G)
    assert math.hypot(fine["vx"][-1], fine["vy"][-1]) == approx(5 / 7, rel=1e-6)
    travel = 2 * fine["x"][-1] - coarse["x"][-1]
    assert travel == approx(0.6 * (5 / 7 * 0.1 + until / 7), rel=1e-4)


@SURFACES
def test_a_spinning_brick_slows_as_its_corners_say(world, top):
    y = run(brick(world), "engine", {"z": top + 0.025, "heading": 0.4, "wz": 8}, 0.05)
    assert (y["wz"][2] - y["wz"][-1]) / 0.04 == approx(0.5 * G * REACH / (0.1 / 12), rel=1e-3)


@SURFACES
def test_the_friction_that_is_reported_opposes_the_slip_and_is_what_acted(world, top):
    robot = MechanismRobot(brick(world))
    plant = EnginePlant(robot, 2.5e-4, Solver())
    plant.reset(starting_point(robot, {"z": top + 0.025, "vx": 1, "vy": 0.5, "wz": 8}))
    names = [signal.name for signal in (*robot.measurements, *plant.diagnostics)]
    for _ in range(100):
        before = dict(zip(names, plant.observe(), strict=True))
        plant.advance([])
    after, touches = dict(zip(names, plant.observe(), strict=True)), plant.touches()
    plant.close()
    assert len(touches) == 4
    for _, (x, y, _), normal, friction, *_ in touches:
        slip = np.array([after["vx"], after["vy"]])
        slip += after["wz"] * np.array([before["y"] - y, x - before["x"]])
        assert friction[:2] == approx(-0.5 * normal[2] * slip / np.hypot(*slip), abs=0.01)
    acted = [(after[name] - before[name]) / 2.5e-4 for name in ("vx", "vy")]
    assert np.sum([touch.friction for touch in touches], axis=0)[:2] == approx(acted, rel=1e-4)
    assert after["brick_friction_force"] == approx(math.hypot(*acted), rel=1e-4)


@pytest.mark.slow
@SURFACES
def test_a_joints_load_counts_all_the_friction_beyond_it(world, top):
    slider = brick(world)
    rider = Link("rider", Inertia.diagonal(1.0, (0.01, 0.01, 0.01)))
    joints = (Joint("weld", "fixed", "rider", "brick"),)
    scenario = {
        "robot": replace(slider, links=(rider, *slider.links), joints=joints),
        "duration": 0.02,
        "initial": {"z": top + 0.025, "wz": 8},
        "record": {"loads": ["weld"]},
    }
    y = cosim.run(scenario).runs["engine"]
    slowing = 0.5 * 2 * G * REACH / (0.01 + 0.1 / 12)
    assert abs(y["weld_reaction_moment_z"][-1]) == approx(0.01 * slowing, rel=1e-3)


@pytest.mark.parametrize(("share", "travel"), [(0.99, 0.0), (1.1, 0.1 * 0.5 * G * 0.1**2 / 2)])
def test_a_brick_pushed_askew_gives_way_at_its_limit(share, travel):
    force = [share * 0.5 * G * part for part in (0.8, 0.6, 0.0)]
    pushes = [{"at": 0, "duration": 1, "force": force}]
    scenario = {"robot": brick(), "duration": 0.1, "initial": {"heading": 0.3}, "pushes": pushes}
    y = cosim.run(scenario).runs["engine"]
    assert (y["x"][-1], y["y"][-1]) == approx((0.8 * travel, 0.6 * travel), rel=0.02, abs=5e-6)


def lopsided_ball():
    bouncing = ball(FLOOR)
    link = replace(bouncing.links[0], inertia=Inertia.diagonal(1, (0.001, 0.004, 0.004)))
    return replace(bouncing, links=(link,))


DRIVEN = replace(cart(crown=0.001), actuators=(Motor(name="left"), Motor(name="right")))


@pytest.mark.parametrize(
    ("robot", "initial", "inputs"),
    [
        (brick(), {"vx": 1, "vy": 0.5, "wz": 8}, ()),
        (brick(PLATFORM), {"z": 0.125, "vx": 1, "vy": 0.5, "wz": 8}, ()),
        (disc(), {"vx": 2, "vy": 1, "wx": 0, "wy": 0}, ()),
        (lopsided_ball(), {"z": 0.12, "vx": 3, "vy": 3, "vz": -0.5}, ()),
        (DRIVEN, {}, [0.7, 0.2]),
        (skid_steer(), {}, [3, 9] * 2),
    ],
    ids=["brick", "brick on an obstacle", "wheel", "bounce", "wheelspin", "arc"],
)
def test_a_slide_turned_about_the_normal_is_the_same_slide(robot, initial, inputs):
    one, other = (turned(robot, initial, heading, 0.15, inputs) for heading in (0.0, 0.6))
    # An obstacle's axes stay fixed in the world, which leaves an error that goes with the step.
    within = 5e-3 if robot.world.obstacles else 1e-4
    assert math.dist(one[:2], other[:2]) < within * math.hypot(*one[:2])
    assert one[2] == approx(other[2], rel=within)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("robot", "keys"),
    [
        (brick(), {"initial": {"vx": 1, "vy": 0.5, "wz": 8}}),
        (
            skid_steer(),
            {
                "controller": {
                    "use": "open-loop",
                    "steps": [
                        {"at": 0}
                        | {f"{end}l_rate_command": 3 for end in "fr"}
                        | {f"{end}r_rate_command": 9 for end in "fr"}
                    ],
                }
            },
        ),
    ],
    ids=["brick", "arc"],
)
def test_redundant_contacts_share_their_load_as_in_exact(robot, keys):
    runs = cosim.compare({"robot": robot, "duration": 0.3, **keys}, jobs=1).runs
    for name in ("x", "y", "heading"):
        assert runs["engine"][name][-1] == approx(runs["exact"][name][-1], rel=3e-3)
