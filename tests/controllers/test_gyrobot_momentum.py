"""The gimbal's creep in a turn, and the wobble that undoes it."""

import math

import numpy as np
import pytest

import cosim
from cosim.controllers.gyrobot.loops import linearised
from cosim.controllers.gyrobot.momentum import Wobble, drain, swing_frequency
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.scenario.toml.reader import load_scenario

P = GyrobotParameters()


def run(name, plant, overrides):
    return cosim.run(f"gyrobot/{name}", plant=plant, overrides=overrides).runs[plant]


def creep(plant, overrides):
    """The gimbal's rate once the turn is steady."""
    lap = run("circle", plant, {"duration": 10, **overrides})
    steady = lap.t > 7
    return np.polyfit(lap.t[steady], lap["tilt"][steady], 1)[0]


@pytest.mark.parametrize(
    ("parameters", "speed", "radius"),
    [
        ({}, 4.27, 15),
        ({"rolling_friction": 0.02, "hang": 0.08, "flywheel_mass": 4}, 4.27, -20),
        ({"yaw_friction": 0.03}, 2.0, 6),
    ],
)
def test_exact_creeps_at_the_closed_form_rate(parameters, speed, radius):
    p = GyrobotParameters(**parameters)
    path = {"path.speed": speed, "initial.speed": speed, "path.radius": radius}
    expected = drain(p, speed, speed / radius) / p.flywheel_momentum
    assert creep("exact", {"parameters": parameters, **path}) == pytest.approx(expected, rel=0.02)


@pytest.mark.slow
def test_the_engine_creeps_at_that_rate_once_its_step_is_extrapolated():
    coarse, fine = (creep("engine", {"engine.step": step}) for step in (5e-4, 2.5e-4))
    expected = drain(P, 4.27, 4.27 / 15) / P.flywheel_momentum
    assert 2 * fine - coarse == pytest.approx(expected, rel=0.02)


def test_the_published_model_has_only_the_yaw_frictions_share():
    expected = -P.yaw_friction * 4.27 / 15 / P.flywheel_momentum
    assert creep("published", {}) == pytest.approx(expected, rel=0.1)


def test_without_the_wobble_the_gimbal_reaches_its_stop_in_the_third_lap():
    plain = {"controller.use": "virtual-robot", "exact.contact": "ideal", "duration": 70}
    laps = run("ten-laps", "exact", plain)
    assert "reached its stop" in laps.stop.detail
    assert 2 < laps["heading"][-1] / math.tau < 3


def test_the_wobble_holds_ten_laps_and_is_as_large_as_its_theory_says():
    laps = run("ten-laps", "exact", {})
    assert laps.stop.reason == "finished" and not laps.events
    assert laps["heading"][-1] > 10 * math.tau
    assert laps.metrics["tracking_max"] < 0.05
    last = laps.t > 200
    assert abs(laps["tilt"][last].mean()) < math.radians(0.1)

    upright = linearised(load_scenario("gyrobot/circle").setup, "exact", 4.27)
    wobble = Wobble(P, upright, 1.5 * swing_frequency(upright), 4.0)
    per_torque = abs(wobble.surge["swing"] * wobble.weave["tilt"])
    product = np.ptp(laps["swing"][last]) * np.ptp(laps["tilt"][last]) / 4
    assert product / per_torque == pytest.approx(-drain(P, 4.27, 4.27 / 15), rel=0.2)


def test_a_slow_wobble_gains_by_speeding_up_while_it_turns_tighter():
    # The drain would vary with the speed too, and add a share of its own.
    setup = load_scenario("gyrobot/circle", {"parameters.rolling_friction": 0}).setup
    wobble = Wobble(setup.robot.parameters, linearised(setup, "exact", 4.27), 0.5, 4.0)
    acceleration = 0.5j * P.wheel_radius * wobble.surge["spin_rate"]
    mean = (wobble.weave["turn_rate"] * acceleration.conjugate()).real / 2
    assert P.flywheel_momentum * mean / 9.81 == pytest.approx(1.0, rel=0.02)


@pytest.mark.slow
def test_it_recentres_in_a_right_turn_with_a_lagging_drive():
    changes = {"path.radius": -18, "actuators.drive.lag": 0.02}
    laps = run("ten-laps", "exact", {"duration": 90, **changes})
    assert laps.metrics["tracking_max"] < 0.06
    assert abs(laps["tilt"][laps.t > 85].mean()) < math.radians(0.5)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"controller.wobble": 20}, "ten times that control rate"),
        ({"controller.recentre": 0}, "recentre"),
        ({"parameters.hang": 0}, "hang"),
    ],
)
def test_a_wobble_that_cannot_work_is_refused(change, said):
    with pytest.raises(cosim.InputError, match=said):
        load_scenario("gyrobot/ten-laps", {"duration": 1, **change})
