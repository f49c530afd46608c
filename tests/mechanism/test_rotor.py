"""Propellers against closed forms."""

import math

import numpy as np
import pytest
from pytest import approx
from urdfs import joint, link, robot

import cosim
from cosim.display.scene.scene import build_scene

INERTIA, MASS, LAG = 0.01, 1.0, 0.05
SHEET = {"diameter": 0.25, "top_speed": 800, "thrust": 16, "torque": 0.32}
PROPELLER = {"name": "p", "link": "a", "spin": "ccw", **SHEET}


class Full:
    def command(self, t, y):
        return [1.0]


@pytest.fixture
def rig(tmp_path):
    def scenario(kind, axis, propeller=(), **keys):
        hinge = joint("j", "base", "a", kind).replace("0 1 0", axis)
        parts = '<link name="base"/>', link("a"), hinge
        (tmp_path / "r.urdf").write_text(robot(*parts))
        stated = {k: v for k, v in (PROPELLER | dict(propeller)).items() if v is not None}
        usual = {"duration": 0.2, "propellers": [stated], "controller": {"use": Full}}
        return {"robot": str(tmp_path / "r.urdf"), **usual, **keys}

    return scenario


def both(scenario, signal):
    """The times, then the signal on `exact` and on the engine, extrapolated to no step."""
    exact = cosim.run(scenario, plant="exact").runs["exact"]
    coarse, fine = (
        cosim.run(scenario, overrides={"engine.step": step}).runs["engine"][signal]
        for step in (5e-4, 2.5e-4)
    )
    return exact.t, exact[signal], 2 * fine - coarse


def spun_up(t):
    """The integral of (1 − exp(−t / lag))²."""
    return t + 2 * LAG * np.expm1(-t / LAG) - LAG / 2 * np.expm1(-2 * t / LAG)


def test_thrust_goes_as_the_square_of_a_lagging_speed(rig):
    coefficient = {"thrust": None, "thrust_coefficient": 16 / 800**2, "direction": [1, 0, 0]}
    t, exact, engine = both(rig("prismatic", "1 0 0", coefficient), "j_rate")
    assert exact == approx(16 / MASS * spun_up(t), abs=1e-6)
    assert engine == approx(16 / MASS * spun_up(t), abs=1e-4)


@pytest.mark.parametrize(
    "stated",
    [
        {},
        {"torque": None, "power": "256 W", "spin": "cw"},
        {"torque": None, "torque_coefficient": f"{0.32 / (800 * 60 / math.tau) ** 2} N m/rpm^2"},
    ],
)
def test_the_body_turns_against_the_propeller(rig, stated):
    result = cosim.run(rig("continuous", "0 0 1", stated), plant="exact")
    run, sense = result.runs["exact"], 1 if "spin" in stated else -1
    assert run["j_rate"] == approx(sense * 0.32 / INERTIA * spun_up(run.t), abs=1e-6)
    assert run["p_power"] == approx(256 * (-np.expm1(-run.t / LAG)) ** 3, abs=1e-4)
    blades = build_scene(result).solids[0].bodies[-1]
    turned = blades.track.rotations[2] * blades.track.rotations[1].inv()
    assert "propeller" in blades.name
    assert np.sign(turned.as_rotvec()[2]) == -sense


@pytest.mark.parametrize(("direction", "decay"), [([0, 0, 1], 0.005 * 800), ([1, 0, 0], 0)])
def test_rotor_drag_acts_in_the_plane_of_the_disc_alone(rig, direction, decay):
    stated = {"drag": 0.005, "thrust": 0, "direction": direction}
    scenario = rig("prismatic", "1 0 0", stated, initial={"j_rate": 1, "p_level": 1})
    t, exact, engine = both(scenario, "j_rate")
    assert exact == approx(np.exp(-decay / MASS * t), abs=1e-6)
    assert engine == approx(np.exp(-decay / MASS * t), rel=1e-3)


def test_a_battery_gives_the_shafts_power_over_the_efficiency(rig):
    """At half its voltage it turns at half its speed, for an eighth of 256 W."""
    battery = {"voltage": 6, "capacity": 1e4}
    motor = {"efficiency": 0.8, "voltage": 12}
    run = cosim.run(rig("continuous", "0 0 1", motor, battery=battery), plant="exact").runs["exact"]
    assert run["battery_current"][-1] == approx(32 / 0.8 / 6)


def test_trim_finds_the_hover_from_rest(rig):
    linear = cosim.linearize(rig("prismatic", "0 0 1", gravity=9.0, controller={}))
    a = linear.A[linear.states.index("j_rate"), linear.states.index("p_level")]
    assert linear.steady
    assert a == approx(2 * 16 * math.sqrt(9 / 16))


@pytest.mark.slow
def test_a_quadrotor_is_trimmed_with_every_propeller_turning_forwards(tmp_path):
    (tmp_path / "q.urdf").write_text(robot(link("a")))
    places = [(0.2, 0, "cw"), (-0.2, 0, "cw"), (0, 0.2, "ccw"), (0, -0.2, "ccw")]
    propellers = [
        PROPELLER | {"name": f"p{n}", "position": [x, y, 0], "spin": spin}
        for n, (x, y, spin) in enumerate(places)
    ]
    scenario = {"robot": str(tmp_path / "q.urdf"), "world": "free", "duration": 1, "gravity": 9}
    linear = cosim.linearize(scenario | {"propellers": propellers, "trim": {"z": 3}})
    assert list(linear.point.inputs) == approx([3 / 8] * 4)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"thrust": None}, "exactly one of thrust_coefficient, thrust"),
        ({"power": 10}, "exactly one of torque_coefficient"),
        ({"thrust": None, "thrust_coefficient": 0.11}, "not C_T"),
        ({"spin": None}, "'spin' is missing"),
        ({"drag": -1}, "zero or more"),
    ],
)
def test_an_impossible_propeller_is_refused(rig, stated, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(rig("prismatic", "0 0 1", stated))
