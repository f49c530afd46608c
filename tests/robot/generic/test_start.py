"""The start is the nearest consistent pose to what was asked, and says where it differs."""

import math

import numpy as np
import pytest
from pytest import approx
from urdfs import collision, joint, link, pendulum, robot

import cosim
from cosim.scenario.toml.reader import load_scenario

FLOOR = 'world = "floor"\n'
BASE = '<link name="base"/>'


@pytest.fixture
def write(tmp_path):
    def write(urdf, more="", duration=0.3):
        (tmp_path / "robot.urdf").write_text(urdf, encoding="utf-8")
        path = tmp_path / "scenario.toml"
        text = f'format = 1\nrobot = "robot.urdf"\nduration = {duration}\n{more}'
        path.write_text(text, "utf-8")
        return path

    return write


def started(path):
    scenario = load_scenario(path)
    return scenario.setup.start, " ".join(scenario.warnings)


def hinge(name, parent, child, xyz, rpy, axis):
    return (
        f'<joint name="{name}" type="continuous"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{" ".join(map(str, xyz))}" rpy="{rpy}"/><axis xyz="{axis}"/></joint>'
    )


def wheel(name, parent, xyz, right, offset=0.0, unbalance=0.0):
    tyre = collision('cylinder radius="0.05" length="0.04"', f'xyz="0 0 {offset}"')
    body = link(f"{name}_tyre", 0.3, (3e-4, 3e-4, 4e-4), f"0 {unbalance} {offset}", tyre)
    return body + hinge(name, parent, f"{name}_tyre", xyz, f"{right} 0 0", "0 0 -1")


def car(right=math.pi / 2, errors=((0, 0, 0),) * 2):
    """Its wheelbase is 0.3 m, and its kingpins are 0.2 m apart."""
    parts = [link("body", 4, (0.02, 0.04, 0.05), "0.15 0 0")]
    for side, y, error in zip("lr", (0.1, -0.1), errors, strict=True):
        parts += [
            wheel(f"rear_{side}", "body", np.add((0, y, 0), error), right, -y / 5),
            link(f"knuckle_{side}", 0.1, (1e-5,) * 3),
            hinge(
                f"steer_{side}", "body", f"knuckle_{side}", (0.3, y, 0), f"0 {right} 0", "-1 0 0"
            ),
            wheel(f"front_{side}", f"knuckle_{side}", (0, 0, 0), right, -y / 5),
        ]
    return robot(*parts)


def balancer(right):
    """Its centre of mass is 3 mm ahead of the axle and 0.2 m above it, and its origin higher.

    Its wheels are slightly unbalanced, which a search for the lean must not try to use.
    """
    sides = ("left", 0.1), ("right", -0.1)
    wheels = (wheel(name, "body", (0, y, -0.5), right, unbalance=1e-5) for name, y in sides)
    return robot(link("body", 3, (0.03, 0.02, 0.02), "0.003 0.01 -0.3"), *wheels)


def geared(mimic, limit=""):
    bar = link("bar", 0.4, (0.0030133333, 0.0030133333, 2.6666667e-05), "0 0 -0.15")
    rotor = link("rotor", 0.02, (1.1666667e-06, 1e-06, 1.1666667e-06))
    kind, more = "revolute" if limit else "continuous", f'<mimic joint="hinge" {mimic}/>{limit}'
    motor = joint("motor", "base", "rotor", kind, more=more)
    return robot(BASE, bar, rotor, joint("hinge", "base", "bar"), motor)


@pytest.mark.parametrize(("right", "stated"), [(1.5708, False), (1.57, True)])
def test_a_car_with_rounded_right_angles_rolls_straight(write, right, stated):
    result = cosim.compare(write(car(right), FLOOR + "[initial]\nspeed = 1"), models=["exact"])
    for run in result.runs.values():
        assert (run["steer_l"][0], run["steer_r"][0]) == (0, 0)
        assert (run["x"][-1], run["y"][-1]) == approx((0.3, 0), abs=1e-5)
    assert any("taken as exactly so" in warning for warning in result.warnings) == stated


@pytest.mark.parametrize("seed", range(3))
def test_wheels_that_miss_their_places_by_rounding_still_touch_and_turn(write, seed):
    errors = np.random.default_rng(seed).uniform(-4e-5, 4e-5, (2, 3))
    y, _ = started(write(car(errors=errors), FLOOR + "[initial]\nspeed = 1\nwz = 1"))
    assert (y.speed, y.wz, y.roll, y.pitch) == approx((1, 1, 0, 0), abs=1e-9)
    assert (y.steer_l, y.steer_r) == approx(np.arctan([0.3 / 0.9, 0.3 / 1.1]), abs=1e-4)


@pytest.mark.parametrize("typed", ["", "steer_r = 0.25"])
def test_a_steered_car_starts_with_its_axles_through_one_point(write, typed):
    y, said = started(write(car(), f"{FLOOR}[initial]\nspeed = 1\nsteer_l = 0.3\n{typed}"))
    assert 1 / math.tan(y.steer_r) - 1 / math.tan(y.steer_l) == approx(0.2 / 0.3)
    assert y.steer_l == approx(0.3, abs=1e-3)
    assert "steer_r = 14." in said


def test_wheels_steered_alike_start_slipping(write):
    y, said = started(write(car(), FLOOR + "[initial]\nspeed = 1\nsteer_l = 0.3\nsteer_r = 0.3"))
    assert (y.vx, y.wz, y.rear_l_rate, y.front_l_rate) == approx((1, 0, 20, 20 * math.cos(0.3)))
    assert "starts with 'front_l_tyre' slipping at 296 mm/s, 'front_r_tyre' slipping" in said


def test_typed_values_give_way_by_their_rounding(write):
    more = "[initial]\nroll = 0.001\nz = 0.0495\nspeed = 1\nrear_l_rate = 20.01"
    y, said = started(write(car(), FLOOR + more))
    assert (y.roll, y.z, y.steer_l, y.rear_l_rate) == approx((0, 0.05, 0, 20 * y.speed))
    assert "z = 50 mm (not 49.5 mm)" in said


def test_a_car_drawn_with_y_up_is_stood_by_a_rounded_right_angle(write):
    turn = '<parent link="cad"/><child link="body"/><origin rpy="-1.5708 0 0"/>'
    root = f'<link name="cad"/><joint name="up" type="fixed">{turn}</joint></robot>'
    path = write(car(1.57).replace("</robot>", root), FLOOR + "[initial]\nroll = 1.57")
    y, said = started(path)
    assert (y.roll, y.z, y.steer_l, y.steer_r) == approx((math.pi / 2, 0.05, 0, 0))
    assert "roll = 90° (not 89.9544°)" in said


def test_an_angle_rounded_past_its_stop_starts_on_it(write):
    urdf = pendulum("revolute", '<limit lower="-1" upper="1.57"/>')
    y, said = started(write(urdf, '[initial]\nhinge = "90 deg"'))
    assert y.hinge == 1.57
    assert "(not 90°)" in said


def test_a_geared_rotor_starts_many_turns_away(write):
    result = cosim.compare(write(geared('multiplier="160"'), "[initial]\nhinge = 1.0", 1))
    assert result.runs["engine"]["motor"][0] == approx(160)
    assert result.runs["exact"]["hinge"][-1] == approx(-0.8482, abs=1e-4)
    assert not any("starts with" in warning for warning in result.warnings)


@pytest.mark.parametrize("ratio", [1e-4, -1 / 160, 5000])
def test_any_gear_is_solved_from_its_follower(write, ratio):
    path = write(geared(f'multiplier="{ratio}"'), "[initial]\nmotor = 2\nmotor_rate = 1")
    y, _ = started(path)
    assert (y.hinge, y.hinge_rate) == approx((2 / ratio, 1 / ratio))


@pytest.mark.parametrize(("lower", "upper", "start"), [(-3, -0.07, -0.0993), (1, 2, 1.01)])
def test_stops_that_exclude_zero_start_the_joint_just_inside(write, lower, upper, start):
    path = write(pendulum("revolute", f'<limit lower="{lower}" upper="{upper}"/>'))
    result = cosim.compare(path, models=["exact"])
    assert [run["hinge"][0] for run in result.runs.values()] == approx([start] * 2)
    assert result.runs["exact"].stop.time > 0
    assert f"starts with hinge = {math.degrees(start):.3g}°" in " ".join(result.warnings)


def test_a_leader_moves_to_keep_its_follower_within_its_stops(write):
    y, said = started(write(geared('multiplier="2"', '<limit lower="1" upper="2"/>')))
    assert 1 <= y.motor == approx(2 * y.hinge)
    assert y.motor <= 1.01
    assert "starts with hinge = 28" in said


def test_a_joint_that_leaves_its_stop_is_compared_to_the_end(write):
    arm = link("arm", com="0.1 0 0")
    stops = joint("hinge", "base", "arm", "revolute", more='<limit lower="0" upper="3"/>')
    result = cosim.compare(write(robot(BASE, arm, stops)), models=["exact"])
    assert (result.runs["exact"].stop.reason, result.warnings) == ("finished", ())


@pytest.mark.parametrize("right", [1.5708, 1.57])
def test_lqr_finds_the_lean_of_a_lopsided_balancer(write, right):
    more = '[actuators.left]\n[actuators.right]\n[controller]\nuse = "lqr"'
    run = cosim.run(write(balancer(right), FLOOR + more, 8), plant="exact").runs["exact"]
    assert run["pitch"][0] == 0
    assert (run["pitch"][-1], run["speed"][-1]) == approx((-math.atan(0.003 / 0.2), 0), abs=1e-4)


@pytest.mark.parametrize("name", ["x", "pitch", "speed", "t", "energy"])
def test_a_joint_named_like_another_signal_takes_a_suffix(write, name):
    axle = joint(name, "body", "disc", more='<limit effort="0.01" velocity="0.1"/>')
    more = (
        f'world = "free"\n[initial]\n{name}_joint = 0.5\n[actuators.{name}]\n'
        f'[controller]\nuse = "open-loop"\nsteps = [{{at = 0, {name}_joint_torque = 1}}]'
    )
    result = cosim.compare(write(robot(link("body"), link("disc"), axle), more))
    for run in result.runs.values():
        assert (run[f"{name}_joint"][-1], run["pitch"][-1]) == approx((0.59, -0.045), abs=1e-3)
    assert f"{name!r} is called '{name}_joint'" in " ".join(result.warnings)
    assert "velocity limit" in " ".join(result.warnings)


def test_a_joint_keeps_a_name_that_nothing_else_has(write):
    joints = joint("pitch", "base", "a"), joint("pitch_rate", "a", "b")
    y, _ = started(write(robot(BASE, link("a"), link("b"), *joints)))
    assert y.keys() == ("pitch", "pitch_rate_joint", "pitch_rate", "pitch_rate_joint_rate")
