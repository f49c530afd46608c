import math

import machines
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosim
from cosim.base.errors import InputError
from cosim.models.qball2.robot import QBall
from cosim.robot.measurements import starting_point
from cosim.scenario.toml.reader import load_scenario


def run(name, plant="engine", **overrides):
    return cosim.run(f"qball2/{name}", plant=plant, overrides=overrides).runs[plant]


@settings(max_examples=15)
@given(st.lists(st.floats(-1.4, 1.4), min_size=12, max_size=12))
def test_it_measures_the_state_that_it_was_given(values):
    robot = QBall()
    initial = dict(zip(robot.settable, values, strict=True)) | {"z": 2.0}
    assert list(starting_point(robot, initial))[:12] == pytest.approx(list(initial.values()))


@pytest.mark.parametrize("plant", ["linear", "published", "exact"])
def test_a_roll_step_follows_the_manuals_closed_form(plant):
    roll = run("roll-step", plant)
    t, w = roll.t, 15
    shape = t**2 / 2 - t / w + (1 - np.exp(-w * t)) / w**2
    assert roll["roll"] == pytest.approx(2 * 12 * 0.2 / 0.03 * 0.005 * shape, abs=1e-6)


@pytest.mark.parametrize("plant", ["linear", "published", "exact", "engine"])
def test_one_rotor_lifts_pitches_and_turns_it(plant):
    steps = [{"at": 0, "front_command": 0.5}]
    changes = {"controller.steps": steps, "initial.front_level": 0.5, "duration": 0.005}
    end = run("drop", plant, **changes, **{"parameters.payload_mass": 0.21})
    rates = [end[name][-1] / 0.005 for name in ("vz", "pitch_rate", "yaw_rate")]
    assert rates == pytest.approx([6 / 2 - 9.81, -6 * 0.2 / 0.03, 0.2 / 0.04], rel=1e-3)


@pytest.mark.parametrize("restitution", [0.2, 0.8])
def test_it_bounces_with_the_restitution_set(restitution):
    drop = run("drop", **{"parameters.restitution": restitution, "duration": 0.9})
    height = drop["z"][drop.t > 0.46].max() - 0.3
    assert math.sqrt(height / 1.0) == pytest.approx(restitution, rel=0.01)


def test_laid_on_its_side_it_rolls_on_its_cage():
    rolling = run("drop", **{"initial.z": None, "initial.roll": 1.5, "duration": 0.4})
    turned = 1.5 - rolling["roll"][-1]
    centre = rolling["y"] - QBall().parameters.cage_rise * np.sin(rolling["roll"])
    assert turned > 0.3
    assert centre[-1] - centre[0] == pytest.approx(0.35 * turned, rel=0.01)


def test_the_cage_stops_at_the_wall():
    bump = run("wall-bump", duration=1.6)
    centre = bump["x"] + QBall().parameters.cage_rise * np.sin(bump["pitch"])
    assert centre.max() == pytest.approx(1.2 - 0.35, abs=5e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameters.payload_mass": 3.2}, "cannot fly"),
        ({"path.height": 0.2}, "Raise the path"),
        ({"path.move": 0.3}, "N of thrust"),
        ({"path.move": 0.65}, "free fall"),
        ({"initial.z": 0.1}, "in the floor"),
        ({"parameters.arm_length": 0.3}, "do not fit"),
        ({"parameters.restitution": 1.1}, "more than 1"),
        ({"parameters.yaw_inertia": 0.07}, "twice"),
    ],
)
def test_the_impossible_is_refused_before_it_runs(changes, message):
    with pytest.raises(InputError, match=message):
        load_scenario("qball2/hover", changes)


def test_all_that_is_drawn_lies_within_what_collides():
    robot = QBall()
    p = robot.parameters
    for shape in robot.visuals()["body"]:
        points = shape.geometry.vertices
        if shape.name == "feet":
            assert points[:, 2].min() == pytest.approx(-p.standing_height, abs=1e-3)
        else:
            reach = np.linalg.norm(points - (0, 0, p.cage_rise), axis=1).max()
            assert reach <= p.cage_diameter / 2 + 1e-6, shape.name


@pytest.mark.parametrize(
    ("plant", "tilt", "share"), [("published", 0.5, 1e-8), ("linear", 1e-3, 1e-5)]
)
def test_the_thrust_tilts_as_on_a_rigid_body(plant, tilt, share):
    robot = QBall()
    hover = robot.parameters.total_mass * 9.81 / (4 * robot.parameters.thrust_gain)
    initial = {"z": 2.0, "roll": tilt, "pitch": -0.6 * tilt, "heading": 0.9}
    initial |= {f"{rotor.name}_level": hover for rotor in robot.mechanism.actuators}
    model, exact = (machines.run(robot, p, initial, 0.05, [hover] * 4) for p in (plant, "exact"))
    for name in ("vx", "vy") if plant == "linear" else ("vx", "vy", "vz"):
        assert model[name][-1] == pytest.approx(exact[name][-1], rel=share), name
