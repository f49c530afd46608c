import numpy as np
import pytest

import cosim
from cosim.base.parameters import describe
from cosim.models.gyrobot.robot import Gyrobot
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.simulation.loop import simulate
from cosim.workflows.live.knobs import gains

QUARTER = {"parameters.scale": 0.25, "initial.speed": 2, "path.speed": 2, "duration": 0.5}
# The power of the scale in each signal, worked out by hand.
POWERS = {"x": 1, "y": 1, "lean": 0, "tilt": 0, "lean_rate": -0.5, "drive_torque": 4}


def joining_a_circle(scale, plant, controller, changes):
    """From far enough off the path that the guidance's limits act."""
    root = scale**0.5
    task = {
        "parameters.scale": scale,
        "duration": root,
        "initial": {"speed": 4.27 * root, "x": -3 * scale, "y": 2 * scale, "lean": 0.05},
        "path": {"shape": "circle", "speed": 4.27 * root, "radius": 15 * scale},
        "controller": {"rate": 200 / root, **controller},
        "engine.step": 0.00025 * root,
        "exact.accuracy": 1e-10,
    }
    run = simulate(load_scenario("gyrobot/circle", task | changes), plant)
    assert run.stop.reason == "finished"
    return np.array([run[name] / scale**power for name, power in POWERS.items()])


@pytest.mark.parametrize(
    ("plant", "controller"),
    [
        ("exact", {"use": "scheduled"}),
        ("exact", {"use": "three-relations", "loop": "pd", "drive": "encoder"}),
        ("published", {"use": "virtual-robot"}),
        ("published", {"use": "recentring"}),
        ("published", {"use": "thesis", "most_lean": 0.2}),
        ("linear", {"use": "virtual-robot"}),
        ("engine", {"use": "virtual-robot"}),
    ],
)
def test_a_scaled_machine_repeats_the_full_size_run_in_scaled_time(plant, controller):
    full, small = (joining_a_circle(scale, plant, controller, {}) for scale in (1, 0.3))
    assert np.abs(small - full).max() < 1e-6


def test_a_flywheel_left_at_its_full_size_speed_is_not_similar():
    law, slow = {"use": "virtual-robot"}, {"parameters.flywheel_speed": "7000 rpm"}
    full, small = (joining_a_circle(scale, "published", law, slow) for scale in (1, 0.3))
    assert np.abs(small - full)[list(POWERS).index("tilt")].max() > 0.01


def listed(overrides, robot="robot"):
    scenario = load_scenario("gyrobot/circle", QUARTER | overrides)
    return {p.name: p for p in describe(getattr(scenario, robot).parameters)}, scenario


def test_the_real_numbers_are_listed_and_none_that_was_scaled_is_published():
    found, scenario = listed({})
    expected = {
        "scale": (0.25, "scenario"),
        "flywheel_speed": (14000 * np.pi / 30, "derived"),
        "wheel_radius": (0.0425, "derived"),
        "flywheel_mass": (0.0375, "assumed"),
        "tilt_torque_limit": (3 / 256, "assumed"),
        "tilt_limit": (np.radians(27), "published"),
    }
    for name, (value, provenance) in expected.items():
        assert (found[name].value, found[name].provenance) == (pytest.approx(value), provenance)
    assert not scenario.warnings
    assert scenario.solver.step == 0.000125


def test_a_stated_value_is_the_real_one():
    found, scenario = listed({"parameters.flywheel_speed": "7000 rpm", "controller.h3": 3})
    speed = found["flywheel_speed"]
    assert (speed.value, speed.provenance) == (pytest.approx(7000 * np.pi / 30), "scenario")
    assert "does not change flywheel_speed." in scenario.warnings[0]
    knobs = {knob.label.partition(":")[0]: knob.value for knob in gains(scenario, None)}
    assert (knobs["h3"], knobs["h1"], knobs["h2"]) == pytest.approx((3, 1, 1.6))


def test_the_engine_alone_can_have_another_scale():
    found, scenario = listed({"engine.parameters.scale": 0.5}, "engine_robot")
    assert found["wheel_radius"].value == 0.085
    assert scenario.robot.parameters.wheel_radius == 0.0425


def test_an_instance_is_scaled_from_its_own_size():
    half = Gyrobot(Gyrobot.Parameters(wheel_mass=2.0).scaled(0.5))
    assert listed({"robot": half})[0]["wheel_mass"].value == pytest.approx(2 / 64)


def test_a_saved_scenario_is_not_scaled_twice_and_says_that_it_cannot_be_rescaled(tmp_path):
    _, scenario = listed({"parameters.scale": 0.3})
    (saved := tmp_path / "scenario.toml").write_text(resolved(scenario))
    again = load_scenario(saved)
    assert describe(again.robot.parameters) == describe(scenario.robot.parameters)
    assert np.array_equal(simulate(again, "exact")["lean"], simulate(scenario, "exact")["lean"])
    assert not again.warnings
    with pytest.raises(cosim.InputError, match="would not change the machine"):
        load_scenario(saved, {"parameters.scale": 1})


@pytest.mark.parametrize("scale", [0, -1, 1e-9, 1e9, "1:4", "3 m"])
def test_an_impossible_scale_is_refused(scale):
    with pytest.raises(cosim.InputError, match=r"parameters\.scale"):
        listed({"parameters.scale": scale})
