import numpy as np
import pytest

import cosim
from cosim.control.controller import Setup
from cosim.controllers.gyrobot.balance import LeanLQR, LeanPD
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.models.gyrobot.robot import Gyrobot
from cosim.robot.measurements import starting_point


def on_exact(scenario, overrides):
    return cosim.run(f"gyrobot/{scenario}", plant="exact", overrides=overrides).runs["exact"]


@pytest.mark.parametrize("path", ["line", "circle", "sinusoid"])
@pytest.mark.parametrize("tracker", ["virtual-robot", "three-relations"])
def test_both_trackers_complete_each_path(tracker, path):
    run = on_exact(path, {"controller.use": tracker})
    assert run.stop.reason == "finished"
    assert run.metrics["tracking_max"] < 0.02


@pytest.mark.parametrize(
    "change",
    [
        {
            "controller.use": "three-relations",
            "parameters.flywheel_mass": 4,
            "parameters.hang": 0.08,
        },
        {"controller.use": "scheduled", "path.radius": -15, "actuators.drive.lag": 0.02},
        {"controller.loop": "pd"},
        {"actuators.tilt.lag": 0},
    ],
)
def test_trackers_hold_the_circle_on_a_changed_machine(change):
    run = on_exact("circle", {"duration": 6, **change})
    assert run.stop.reason == "finished"
    assert run.metrics["tracking_max"] < 0.025


@pytest.mark.parametrize("law", ["pd", "lqr"])
def test_lean_loops_reach_the_lean_asked_for(law):
    run = on_exact("balance", {"controller.use": law, "controller.lean": -0.05})
    assert run["lean"][-1] == pytest.approx(-0.05, abs=1e-3)


@pytest.mark.parametrize("law", [LeanPD, LeanLQR])
def test_a_slower_flywheel_is_tilted_harder(law):
    def lean_gain(flywheel_speed):
        robot = Gyrobot(GyrobotParameters(flywheel_speed=flywheel_speed))
        setup = Setup(robot, 0.005, 1.0, starting_point(robot, {"speed": 4.27}))
        return abs(law(setup).lean_loop.gains[0])

    assert lean_gain(350.0) > 1.1 * lean_gain(700.0)


def test_the_gain_that_pumps_the_swing_damps_it_on_the_encoder():
    pumped = on_exact("hidden-swing", {"duration": 4})
    damped = on_exact("hidden-swing", {"duration": 4, "controller.drive": "encoder"})
    assert pumped.metrics["swing_peak"] > 1
    assert damped.stop.reason == "finished"
    assert np.abs(damped["swing_rate"][-100:]).max() < 0.05


@pytest.mark.parametrize(
    ("scenario", "change", "message"),
    [
        ("balance", {"controller.use": "virtual-robot"}, r"needs a \[path\]"),
        ("balance", {"actuators.tilt.mode": "torque"}, 'tilt in mode "rate"'),
        ("balance", {"parameters.flywheel_speed": 0}, "flywheel_speed"),
        ("balance", {"controller.lean": 5}, "For degrees"),
        ("circle", {"controller.h3": -1}, "h3 must be more than zero"),
    ],
)
def test_what_a_law_cannot_do_is_refused(scenario, change, message):
    with pytest.raises(cosim.InputError, match=message):
        on_exact(scenario, change)
