"""The forces that are drawn from a stored result, against closed forms."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim.display.scene.forces import PARTIAL, UNPLACED, forces_of
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Shape
from cosim.mechanism.world import World

G = 9.81


def at(result, t, kind, shape="arrow"):
    """Each mark's place and vector."""
    marks = forces_of(result, np.array([t])).marks
    acting = [m for m in marks if (m.kind, m.shape) == (kind, shape) and m.sizes[0] >= 0]
    return np.array([m.places[0] for m in acting]), np.array([m.vectors[0] for m in acting])


def without_log(result):
    return replace(result, runs={p: replace(r, contacts=None) for p, r in result.runs.items()})


class Full:
    def __init__(self, setup): ...

    def command(self, t, y):
        return [1.0]


def crate(thrusters=()):
    """Its 2 kg lie 3 cm off its middle."""
    inertia = Inertia.diagonal(2.0, (0.01, 0.01, 0.01), (0.03, 0, 0))
    link = Link("crate", inertia, collisions=(Shape(Box((0.2, 0.2, 0.1))),))
    return Mechanism("crate", (link,), (), World("floor"), actuators=thrusters)


def test_the_ground_carries_a_crate_under_its_centre_of_mass(tmp_path):
    cosim.run({"robot": crate(), "duration": 0.3}, plant="engine", out=tmp_path / "crate")
    result = cosim.load(tmp_path / "crate")
    places, forces = at(result, 0.3, "contact")
    assert forces == pytest.approx(np.array([[0, 0, 2 * G]]), abs=0.02)
    assert places == pytest.approx(np.array([[0.03, 0, 0]]), abs=1e-3)
    # Sizes alone do not say where a face is pressed.
    guessed = forces_of(without_log(result), np.array([0.3]))
    assert (guessed.marks, guessed.remarks) == ((), (("contact", f"{UNPLACED[1]} (crate)"),))


@pytest.mark.slow
def test_friction_on_the_circle_points_to_its_centre():
    result = cosim.run("gyrobot/circle", plant="engine", overrides={"duration": 6})
    run, mass = result.runs["engine"], result.mechanism.mass
    x, y, heading, speed, turn = (run[n][-1] for n in ("x", "y", "heading", "speed", "turn_rate"))
    inwards, lean = np.array([-np.sin(heading), np.cos(heading), 0]), run["lean"][-1]
    (place,), (force,) = at(result, 6, "contact")
    assert force[2] == pytest.approx(mass * G, rel=1e-3)
    assert force[:2] == pytest.approx(
        mass * speed * turn * inwards[:2], abs=0.02 * mass * speed * turn
    )
    (wheel,) = result.mechanism.wheels
    under = (x, y, 0) + (wheel.radius - wheel.crown) * np.sin(lean) * inwards
    assert place == pytest.approx(under, abs=5e-4)
    # Without the log: the same point, the normal force, and friction as a ring.
    for shape, size in (("arrow", force[2]), ("ring", np.hypot(*force[:2]))):
        (point,), (vector,) = at(without_log(result), 6, "contact", shape)
        assert (*point, *vector) == pytest.approx((*under, 0, 0, size), abs=5e-4)


@pytest.mark.slow
def test_hovering_thrust_carries_the_weight_and_nothing_touches():
    result = cosim.run("qball2/hover", plant="engine", overrides={"duration": 5})
    places, forces = at(result, 5, "thrust")
    assert forces.sum(axis=0) == pytest.approx([0, 0, result.mechanism.mass * G], abs=0.02)
    hubs = np.array([each.position for each in result.mechanism.actuators])
    assert places == pytest.approx(hubs + result.runs["engine"].configuration[-1, :3], abs=1e-4)
    assert len(at(result, 0, "contact")[0]) == 1 and not len(at(result, 5, "contact")[0])


def test_thrust_turns_with_its_link_and_is_what_reached_it():
    jet = Thruster(name="jet", link="crate", position=(0.1, 0, 0), direction=(1, 0, 0), force=2.0)
    keys = {
        "robot": crate((jet,)),
        "duration": 0.1,
        "initial": {"heading": "90 deg"},
        "controller": {"use": Full},
        "actuators": {"jet": {"delay": 0.05}},
    }
    result = cosim.run(keys, plant="engine")
    assert at(result, 0.02, "thrust")[1] == pytest.approx(np.zeros((1, 3)))
    (place,), (force,) = at(result, 0.1, "thrust")
    assert (*place, *force) == pytest.approx((0, 0.1, 0.05, 0, 2, 0), abs=2e-3)


@pytest.fixture(scope="module")
def hanging():
    """A bar of 1 kg hangs askew from a mast's turned bracket, 5 mm from the mast."""
    post = Shape(Box((0.02, 0.02, 0.2)), Pose((0.0, 0.0, 0.8)))
    bar = Shape(Box((0.02, 0.02, 0.2)), Pose((0, 0, -0.15)))
    bob = Link("bob", Inertia.diagonal(1.0, (0.01, 0.01, 0.01), (0, 0.1, -0.2)), (bar,))
    bracket = Pose.from_rpy((-0.025, 0, 1), (0, 0, np.pi / 2))
    pivot = Joint("pivot", "revolute", "mast", "bob", bracket, (0.0, 1.0, 0.0))
    robot = Mechanism("hanging", (Link("mast", visuals=(post,)), bob), (pivot,))
    keys = {"robot": robot, "duration": 0.05, "record": {"loads": True}, "clearance": {}}
    return cosim.run(keys, plant="exact")


def test_a_joint_holds_up_its_link_and_the_moment_of_its_weight(hanging):
    for shape, load in (("arrow", (0, 0, G)), ("moment", np.cross((-0.1, 0, -0.2), (0, 0, G)))):
        (place,), (vector,) = at(hanging, 0.05, "loads", shape)
        assert (*place, *vector) == pytest.approx((-0.025, 0, 1, *load), abs=1e-6)
    run = hanging.runs["exact"]
    kept = [n for n, signal in enumerate(run.signals) if signal.name != "pivot_reaction_force_y"]
    run = replace(run, signals=tuple(run.signals[n] for n in kept), data=run.data[:, kept])
    remarks = forces_of(replace(hanging, runs={"exact": run}), np.zeros(1)).remarks
    assert remarks == (("loads", f"{PARTIAL[1]} (pivot)"),)


def test_the_least_gap_reaches_from_one_surface_to_the_other(hanging):
    (place,), (gap,) = at(hanging, 0.05, "clearance", "span")
    assert sorted([place[0], place[0] + gap[0]]) == pytest.approx([-0.015, -0.01], abs=1e-6)
    assert gap[1:] == pytest.approx([0, 0], abs=1e-6) and 0.75 - 1e-6 < place[2] < 0.9 + 1e-6


def test_a_result_of_the_release_shows_its_sizes_and_says_so():
    result = cosim.load(Path(__file__).parents[2] / "formats/result-1-rolling")
    run = result.runs["engine"]
    places, forces = at(result, run.duration, "contact")
    normals = [run[s.name][-1] for s in run.signals if s.name.endswith("_normal_force")]
    assert sorted(forces[:, 2]) == pytest.approx(sorted(normals)) and not forces[:, :2].any()
    assert np.abs(places[:, 2]).max() < 1e-3
    assert "only the size of friction" in forces_of(result, np.zeros(1)).remarks[0][1]


@pytest.mark.slow
def test_robots_that_push_each_other_do_so_equally():
    jet = Thruster(name="jet", link="crate", direction=(1, 0, 0), force=10.0)
    pusher = {"robot": crate((jet,)), "controller": {"use": Full}}
    robots = {"a": pusher, "b": {"robot": crate(), "initial": {"x": 0.201}}}
    for each in robots.values():
        each["parameters"] = {"crate_friction": 0.1}
    result = cosim.run({"duration": 0.5, "robots": robots}, plant="engine")
    places, forces = at(result, 0.5, "contact")
    between = np.abs(forces[:, 0]) > 3
    # Like crates share the thrust, whatever the floor takes from both.
    assert forces[between, 0] == pytest.approx([-5, 5], rel=0.02)
    assert places[between, 0] == pytest.approx(result.runs["engine"]["a.x"][-1] + 0.1, abs=2e-3)
    assert forces[~between, 0] == pytest.approx(-0.1 * forces[~between, 2], rel=0.02)
