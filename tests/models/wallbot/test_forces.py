"""The force laws, and the engine against the statics of a body on three points."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

import cosim
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.robot import Wallbot
from cosim.robot.measurements import motion_of
from cosim.symbolic.expressions import evaluate

P = WallbotParameters()
WEIGHT = P.mass * 9.81


def forces(**signals):
    """The magnet's and the eraser's."""
    robot = Wallbot()
    motion = motion_of(robot, robot.configure({s.name: 0.0 for s in robot.signals} | signals))
    return [evaluate(e.act(motion, None, None).loads[0].force) for e in robot.mechanism.forces]


@pytest.mark.parametrize(
    ("signals", "pull"),
    [({}, 25), ({"z": 0.003}, 6.25), ({"y": 1.8}, 12.5), ({"y": 1.82}, 0), ({"x": -1.15}, 0)],
)
def test_the_pull_falls_with_the_gap_and_ends_at_the_edge(signals, pull):
    assert forces(**signals)[0] == pytest.approx([0, 0, -pull])


def test_the_eraser_drags_only_on_the_board():
    assert forces(speed=1.0, turn_rate=2.0)[1] == pytest.approx([-0.5, -0.1, 0])
    assert not forces(speed=1.0, z=0.002)[1].any()
    assert not forces(speed=1.0, x=1.3)[1].any()


def test_a_wheel_without_grip_spins_up_to_its_top_rate():
    overrides = {
        "parameters": {"wheel_friction": 0},
        "duration": 0.1,
        "controller.use": "open-loop",
        "controller.steps": [{"at": 0, "left_wheel_torque": 1, "right_wheel_torque": -1}],
    }
    run = cosim.run("wallbot/coast", overrides=overrides).runs["engine"]
    rates = run["left_wheel_rate"][-1], -run["right_wheel_rate"][-1]
    assert rates == pytest.approx((P.top_wheel_rate,) * 2, rel=1e-3)


def normal_forces(pull, heading):
    """On both wheels together, and on the eraser."""
    eraser = (pull * P.magnet_offset - WEIGHT * math.sin(heading) * P.com_height) / P.eraser_offset
    return pull - eraser, eraser


def spare_side_force(pull, heading):
    """What friction can give along the axle, beyond what the weight asks for."""
    ahead, left = WEIGHT * math.sin(heading), WEIGHT * math.cos(heading)
    sides = np.array([1, -1])
    normals = normal_forces(pull, heading)[0] / 2 - sides * left * P.com_height / P.track
    tractions = ahead / 2 - sides * left * P.com_offset / P.track
    spare = P.wheel_friction * normals - np.abs(tractions)
    if spare.min() < 0:
        return spare.min() - abs(left)
    return np.sqrt((P.wheel_friction * normals) ** 2 - tractions**2).sum() - abs(left)


def parked(pull, heading, **parameters):
    overrides = {"parameters": {"magnet_force": pull, **parameters}, "initial.heading": heading}
    # Near the limit, the contact solver needs more iterations to tell holding from creeping.
    overrides |= {"duration": 0.3, "engine.iterations": 2000}
    return cosim.run("wallbot/park", overrides=overrides).runs["engine"]


@pytest.mark.parametrize("degrees", [90, 0, -59.5])
def test_it_slips_within_one_per_cent_of_the_pull_that_statics_gives(degrees):
    heading = math.radians(degrees)
    least = brentq(spare_side_force, 1, 25, args=(heading,))
    assert parked(1.01 * least, heading)["tracking_error"].max() < 2e-5
    assert parked(0.99 * least, heading)["tracking_error"].max() > 2e-3


@pytest.mark.parametrize(
    "degrees", [73, *(pytest.param(d, marks=pytest.mark.slow) for d in range(-90, 91, 15))]
)
def test_driven_wheels_slip_within_one_per_cent_of_the_pull_that_statics_gives(degrees):
    heading = math.radians(degrees)
    least = brentq(spare_side_force, 1, 25, args=(heading,))

    def drift(pull):
        overrides = {"parameters.magnet_force": pull, "initial.heading": heading, "duration": 0.2}
        overrides |= {"path": {"shape": "hold"}, "expect": None, "tolerance": None}
        run = cosim.run("wallbot/figure8", overrides=overrides).runs["engine"]
        return run["tracking_error"].max()

    assert drift(1.01 * least) < 2e-5
    assert drift(0.99 * least) > 4e-4


@pytest.mark.slow
def test_it_does_not_slip_early_on_a_bend():
    overrides = {"duration": 7.1, "expect": None, "tolerance": None}
    run = cosim.run("wallbot/weak-magnet", overrides=overrides).runs["engine"]
    assert np.abs(run["side_speed"][run["t"] < 6.95]).max() < 1e-4
    assert run["side_speed"][-1] > 5e-3


def test_it_peels_within_one_per_cent_of_the_pull_that_statics_gives():
    heading = math.pi / 2
    least = brentq(lambda pull: normal_forces(pull, heading)[1], 1, 25)
    # With ordinary tyres it would slip first.
    assert parked(1.01 * least, heading, wheel_friction=3)["z"].max() < 1e-6
    assert "peeled" in parked(0.99 * least, heading, wheel_friction=3).stop.detail


@pytest.mark.parametrize(("speed", "share"), [(0.45, 0), (0.75, -0.5), (-0.75, 0.5), (1.5, -1)])
def test_a_motor_fades_only_past_half_its_top_rate(speed, share):
    robot = Wallbot()
    motor = robot.mechanism.actuators[0]
    signals = {s.name: 0.0 for s in robot.signals} | {f"{motor.name}_rate": speed * motor.top_rate}
    action = motor.act(motion_of(robot, robot.configure(signals)), None, 0.0)
    assert float(action.efforts[motor.name]) == pytest.approx(share * motor.limit)


def test_the_default_solver_iterations_hold_it_on_the_wall():
    run = cosim.run("wallbot/park", overrides={"duration": 0.3}).runs["engine"]
    assert run["tracking_error"].max() < 1e-6


@pytest.mark.parametrize("limit", [0.1, 0.5])
def test_a_slipping_wheel_reaches_its_top_rate_whatever_its_motors_limit(limit):
    changes = {
        "duration": 0.1,
        "actuators": {"left_wheel": {"limit": limit}},
        "controller": {"use": "open-loop", "steps": [{"at": 0, "left_wheel_torque": 1}]},
        "parameters.wheel_friction": 0,
    }
    run = cosim.run("wallbot/park", overrides=changes).runs["engine"]
    assert run["left_wheel_rate"][-1] == pytest.approx(P.top_wheel_rate, rel=1e-3)
