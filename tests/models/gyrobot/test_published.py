from dataclasses import replace

import pytest
from machines import gap, run

from cosim.mechanism.constraints import Constraint, constraints
from cosim.mechanism.elements.actuators import Motor
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.models.gyrobot.robot import Gyrobot

POSE = ("x", "y", "z", "heading", "lean", "tilt", "speed")
START = {"lean": 0.2, "tilt": 0.1, "speed": 3.0, "turn_rate": -0.3}


def ideal(tilt=None, **changes):
    """As published: a knife edge, nothing hanging, and a frame of next to no inertia."""
    assumed = {"hang": 0.0, "crown_radius": 0.0, "frame_inertia": 1e-10, "gimbal_inertia": 0.0}
    robot = Gyrobot(GyrobotParameters(**assumed | changes))
    if tilt:
        robot.mechanism = replace(robot.mechanism, actuators=(Motor(name="drive"), tilt))
    return robot


@pytest.fixture
def unswinging(monkeypatch):
    """Hold the frame's swing at zero in the exact model, as the published one assumes."""

    def with_swing_held(mechanism, motion):
        swing_rate = Gyrobot().measure(motion)["swing_rate"]
        return [*constraints(mechanism, motion), Constraint("the swing", swing_rate)]

    monkeypatch.setattr("cosim.plants.analytic.dynamics.constraints", with_swing_held)


def test_the_nonlinear_model_is_exact_under_its_assumptions(unswinging):
    robot, case = ideal(Motor(name="tilt")), (START, 0.1, [0.3, 0.05])
    exact = run(robot, "exact", *case)
    assert gap(run(robot, "published", *case), exact, *POSE) < 1e-7
    wrong = ideal(Motor(name="tilt"), wheel_mass=1.26)
    assert gap(run(wrong, "published", *case), exact, *POSE) > 1e-5


def test_the_rate_model_differs_only_by_the_flywheels_inertia(unswinging):
    """A tenth of that inertia, at the same momentum, leaves a tenth of the gap."""
    gaps = []
    for share in (0.1, 0.01):
        robot = ideal(flywheel_radius=0.05 * share**0.5, flywheel_speed=733 / share)
        runs = [run(robot, plant, START, 0.3, [0.3, 0.1]) for plant in ("published", "exact")]
        gaps.append(gap(*runs, *POSE))
    assert gaps[0] / gaps[1] == pytest.approx(10, rel=0.05)


def test_the_linear_model_is_the_nonlinear_ones_first_order():
    gaps = []
    for size in (0.02, 0.01):
        case = ({"lean": size, "speed": 4.27}, 0.5, [0.0, size])
        runs = [run(ideal(rolling_friction=0), plant, *case) for plant in ("linear", "published")]
        gaps.append(gap(*runs, "lean", "turn_rate"))
    assert gaps[0] / gaps[1] == pytest.approx(8, rel=0.05)


@pytest.mark.parametrize("plant", ["published", "linear"])
def test_the_outputs_are_those_of_a_rolling_disc(plant):
    initial = {"lean": 0.3, "lean_rate": 0.7, "turn_rate": -1.1, "speed": 2.0, "heading": 0.4}
    y = run(Gyrobot(), plant, initial, 0.005)
    exact = run(Gyrobot(GyrobotParameters(crown_radius=1e-9)), "exact", initial, 0.0)
    for name in ("z", "z_rate", "side_speed"):
        assert y[name][0] == pytest.approx(exact[name][0], abs=1e-8), name
