"""The exact model through stops, impacts and slips, against closed forms."""

import math

import numpy as np
import pytest
import urdfs
from pytest import approx
from urdfs import collision, link, robot

import cosim

G = 9.81
BOX = robot(link("box", 2, (0.004, 0.008, 0.008), more=collision('box size="0.2 0.1 0.04"')))
STOPPED = urdfs.pendulum("revolute", '<limit lower="-0.2" upper="1"/>')


@pytest.fixture
def run(tmp_path):
    def run(urdf, duration, **keys):
        (tmp_path / "r.urdf").write_text(urdf)
        scenario = {"format": 1, "robot": str(tmp_path / "r.urdf"), "duration": duration, **keys}
        return cosim.run(scenario, plant="exact").runs["exact"]

    return run


def test_a_pendulum_loses_its_speed_at_a_stop_and_swings_away_from_it(run):
    y = run(STOPPED, 1.5, initial={"hinge": 0.8})
    assert y.stop.reason == "finished"
    assert y["hinge"].min() == approx(-0.2, abs=1e-4)
    assert y["energy"][-1] == approx(-0.3 * G * math.cos(0.2), abs=1e-7)
    assert y["hinge"][y["hinge"].argmin() :].max() == approx(0.2, abs=1e-4)


@pytest.mark.parametrize(
    "keys", [{"exact": {"contact": "ideal"}}, {"expect": {"exact": {"stop": "outside_model"}}}]
)
def test_ideal_contact_ends_at_the_stop(run, keys):
    stop = run(STOPPED, 1.5, initial={"hinge": 0.8}, **keys).stop
    assert (stop.reason, stop.detail) == ("outside_model", "joint 'hinge' reached its stop")


def test_a_limited_servo_stalls_on_a_stop_and_an_unlimited_one_is_refused(run):
    def driven(**servo):
        return run(
            STOPPED,
            0.7,
            actuators={"hinge": {"mode": "rate", **servo}},
            controller={"use": "open-loop", "steps": [{"at": 0, "hinge_rate_command": 2.0}]},
        )

    y = driven(limit=5)
    assert (y["hinge"][-1], y["hinge_torque"][-1]) == approx((1.0, 5.0), abs=1e-6)
    stop = driven().stop
    assert stop.reason == "outside_model" and "cannot hold together" in stop.detail


def test_a_box_slides_to_rest_with_more_load_at_the_front(run):
    y = run(
        BOX, 0.5, world="floor", initial={"vx": 0.6, "vy": 0.8}, links={"box": {"friction": 0.3}}
    )
    far = 1 / (2 * 0.3 * G)
    assert (y["x"][-1], y["y"][-1]) == approx((0.6 * far, 0.8 * far), abs=1e-6)
    sliding = [y[f"box_{name}"][20] for name in ("normal_force", "friction_force", "grip")]
    assert sliding == approx([2 * G, 0.3 * 2 * G, 0], abs=1e-5)
    assert y["box_grip"][-1] == approx(0.3 * 2 * G, rel=1e-6)


def test_the_impulses_of_endless_bounces_are_all_counted(run):
    y = run(BOX, 0.6, world="floor", initial={"z": 0.12}, links={"box": {"restitution": 0.5}})
    settles = math.sqrt(0.2 / G) * (1 + 0.5) / (1 - 0.5)
    assert y.t[np.abs(y["vz"]) > 1e-6].max() == approx(settles, abs=0.006)
    assert y["contact_force"][1:].mean() == approx(2 * G, rel=0.01)
    assert y["z"][-1] == approx(0.02, abs=1e-7)


def test_a_wheel_slips_and_then_rolls_on_the_ideal_equations(run):
    y = run(urdfs.disc(), 0.5, world="floor", initial={"vx": 3, "wy": 0})
    grips = 3 / (3 * 0.8 * G)
    assert y["vx"] == approx(3 - 0.8 * G * np.minimum(y.t, grips), abs=1e-6)
    assert ((y["disc_grip"] == 0) == (y.t < grips)).all()


def test_a_bearing_carries_its_share_of_a_foot_that_rests_on_the_floor(run):
    foot = collision('sphere radius="0.05"', 'xyz="0.4 0 0"')
    arm = link("arm", com="0.1 0 0", more=foot)
    hinge = urdfs.joint("hinge", "world", "arm", xyz="0 0 0.05")
    keys = {"world": "floor", "record": {"loads": True}, "links": {"arm": {"friction": 0}}}
    y = run(robot('<link name="world"/>', arm, hinge), 0.1, **keys)
    assert y["arm_normal_force"] == approx(G / 4, rel=1e-6)
    assert y["hinge_reaction_force"] == approx(3 * G / 4, rel=1e-6)


def test_a_derivation_that_is_reused_slips_at_its_own_numbers(run):
    for mass, friction in ((1.5, 0.3), (2.5, 0.6)):
        keys = {"parameters": {"disc_mass": mass}, "links": {"disc": {"friction": friction}}}
        y = run(urdfs.disc(), 0.05, world="floor", initial={"vx": 3, "wy": 0}, **keys)
        assert y["vx"][-1] == approx(3 - friction * G * 0.05)
        assert y["disc_friction_force"][-1] == approx(friction * mass * G, rel=1e-5)
