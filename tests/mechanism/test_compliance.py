"""Compliant contacts and tyres against closed forms. Both plants share their laws."""

import math
from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from pytest import approx
from scipy.optimize import fsolve
from urdfs import cart, collision, disc, link, robot

import cosim
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects, state_names
from cosim.mechanism.elements.tyre import Tyre
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.parts import Joint, Link, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.world import World
from cosim.scenario.toml.reader import load_scenario
from cosim.symbolic.expressions import Buffered, column

G = 9.81
BALL = robot(link("ball", 1, (0.001,) * 3, more=collision('sphere radius="0.05"')))
BLOCK = robot(link("ball", 1, (0.01,) * 3, more=collision('box size="0.4 0.4 0.02"')))
HERTZ = {"link": "ball", "stiffness": "1e8 N/m^1.5"}
TYRE = {"stiffness": 2e4, "damping": 40, "longitudinal_stiffness": 200, "cornering_stiffness": 100}
slow = pytest.mark.slow


@pytest.fixture
def scenario(tmp_path):
    def make(urdf, **keys):
        (tmp_path / "r.urdf").write_text(urdf)
        return {"robot": str(tmp_path / "r.urdf"), "world": "floor", "duration": 0.3, **keys}

    return make


def run(scenario, plant="exact", **more):
    found = cosim.run({**scenario, **more}, plant=plant).runs[plant]
    assert found.stop.reason == "finished", found.stop
    return found


def meets(scenario, measure, known, step=2.5e-4):
    """`exact` within 1e-6, and the extrapolated engine within 0.1 %."""
    assert measure(run(scenario, exact={"accuracy": 1e-11})) == approx(known, rel=1e-6)
    coarse, fine = (
        np.array(measure(run(scenario, "engine", engine={"step": h}))) for h in (step, step / 2)
    )
    assert 2 * fine - coarse == approx(known, rel=1e-3)


def slope(signal, start, end):
    return lambda r: np.diff(np.interp([start, end], r.t, r[signal]))[0] / (end - start)


def hertz_peak(speed):
    return 1e8 * (1.25 * speed**2 / 1e8) ** 0.6


def test_a_hertz_impact_is_verified_on_both_plants():
    figures = cosim.verify(["hertz"]).figures["hertz"]
    assert [figure.passed for figure in figures] == [True] * 4
    assert figures[0].reference[0] == approx(hertz_peak(2))


@slow
def test_a_spring_and_damper_let_go_when_their_force_is_spent(scenario):
    contact = {"link": "ball", "stiffness": 1e4, "damping": 40, "penetration_depth": 0}
    given = scenario(BALL, gravity=0, initial={"z": 0.05, "vz": -1}, contacts=[contact])
    given["duration"] = 0.04
    ratio, root = 0.2, math.sqrt(1 - 0.2**2)
    restitution = math.exp(-ratio / root * (math.pi - 2 * math.atan(ratio / root)))
    meets(given, lambda r: r["vz"][-1], restitution, step=2e-5)


def test_damping_grows_with_depth_as_a_cubic_step(scenario):
    """Half-way to its full depth the step is 1/2, and at a quarter 5/32."""
    contact = {"link": "ball", "stiffness": 1e4, "damping": 40, "penetration_depth": 0.004}
    start = {"initial": {"z": 0.05, "vz": -0.5}, "record": {"rate": 1e4}}
    found = run(scenario(BALL, gravity=0, contacts=[contact], duration=0.005, **start))
    depth = 0.05 - found["z"]
    damping = (found["ball_normal_force"] - 1e4 * depth) / -found["vz"]
    assert np.interp([0.001, 0.002], depth, damping) == approx([40 * 5 / 32, 20], rel=2e-3)


@slow
def test_a_tyre_bounces_as_a_damped_spring(scenario):
    push = {"at": 0, "duration": 1, "force": [0, 0, -4]}
    given = scenario(disc(), tyres=[{"link": "disc", **TYRE}], pushes=[push], duration=0.05)
    found = run(given, exact={"accuracy": 1e-10})
    decay, rate = 20.0, math.sqrt(2e4 - 20.0**2)
    ringing = np.cos(rate * found.t) + decay / rate * np.sin(rate * found.t)
    load = G + 4 * (1 - np.exp(-decay * found.t) * ringing)
    assert found["z"] == approx(0.1 - load / 2e4, abs=1e-9)


@pytest.mark.parametrize("plant", ["exact", pytest.param("engine", marks=slow)])
def test_a_blow_on_a_thin_wall_between_samples_is_found(scenario, plant):
    wall = {"shape": "box", "size": [0.001, 1, 1], "position": [0.3, 0, 0]}
    given = scenario(BALL, world="free", gravity=0, obstacles=[wall])
    given["contacts"] = [{**HERTZ, "static_friction": 0}]
    given |= {"initial": {"vx": 20}, "controller": {"rate": 25}, "duration": 0.04}
    result = cosim.run(given, plant=plant)
    found = result.runs[plant]
    assert found["vx"][-1] == approx(-20, rel=1e-3)
    assert not found["ball_normal_force"].any()
    assert found.metrics["ball_normal_force_max"] == approx(hertz_peak(20), rel=2e-3)
    assert [(e.kind, e.subject, e.start) for e in found.events] == [("impact", "ball", 0.04)]
    assert any("between samples" in warning for warning in result.warnings)


@slow
def test_friction_steps_from_creeping_to_sliding(scenario):
    contact = {"link": "ball", "stiffness": 1e4, "damping": 40, "static_friction": 0.5}
    contact |= {"dynamic_friction": 0.3, "stiction_velocity": 0.1, "friction_velocity": 0.2}
    given = scenario(BLOCK, contacts=[contact], duration=0.6)
    meets({**given, "initial": {"vx": 3}}, slope("vx", 0.4, 0.6), -0.3 * G)
    # At half the stiction velocity, the cubic step has reached 11/16.
    push = {"at": 0, "duration": 1, "force": [0, 0.5 * G * 11 / 16, 0]}
    meets({**given, "pushes": [push]}, slope("y", 0.4, 0.6), 0.05)


@slow
def test_a_tyre_coasts_down_under_rolling_resistance_and_stays_stopped(scenario):
    tyre = {"link": "disc", **TYRE, "rolling_resistance": 0.1}
    given = scenario(disc(), tyres=[tyre], initial={"speed": 0.5}, duration=1.5)

    def momentum(r):  # about the point of contact, over the radius
        return slope("vx", 0.2, 0.5)(r) + 0.005 / 0.1 * slope("wy", 0.2, 0.5)(r)

    meets(given, momentum, -0.1 * G)
    found = run(given)
    assert found["x"][-1] == approx(0.5**2 * 1.5 / (2 * 0.1 * G), rel=0.01)
    assert abs(found["vx"][-1]) < 1e-4


@slow
def test_turning_friction_is_an_arm_times_the_load(scenario):
    tyre = {"link": "ball", **TYRE, "turning_friction": "2 mm"}
    given = scenario(BALL, tyres=[tyre], initial={"wz": 10})
    meets(given, slope("wz", 0.1, 0.3), -0.002 * G / 0.001)


def rig(left, right):
    """A differential car of 2.2 kg that moves in the plane, each tyre pressed by 20 N."""
    wheel = Inertia.diagonal(0.1, (1e-4, 2e-4, 1e-4))
    sides = {"left": (0.1, left), "right": (-0.1, right)}
    return Mechanism(
        "rig",
        (
            *map(Link, ("ground", "along", "across")),
            Link("body", Inertia.diagonal(2, (0.01,) * 3)),
            *(Link(name, wheel, friction=0.5) for name in sides),
        ),
        (
            Joint("east", "prismatic", "ground", "along", Pose((0, 0, 0.049))),
            Joint("north", "prismatic", "along", "across", axis=(0, 1, 0)),
            Joint("yaw", "revolute", "across", "body", axis=(0, 0, 1)),
            *(
                Joint(f"{n}_axle", "revolute", "body", n, Pose((0, y, 0)), (0, 1, 0), held_rate=w)
                for n, (y, w) in sides.items()
            ),
        ),
        World("floor", anchored=True),
        wheels=tuple(Wheel(name, 0.05, 0.001) for name in sides),
        elements=tuple(Tyre(link=name, **TYRE) for name in sides),
    )


@slow
def test_a_differential_car_corners_as_its_slip_stiffnesses_say():
    def unbalanced(motion):
        ahead, aside, turn = motion
        left, right = (200 * (1 - (ahead - y * turn) / v) for y, v in ((0.1, 0.8), (-0.1, 1.2)))
        side = -100 * aside * (1 / 0.8 + 1 / 1.2)
        return left + right + 2.2 * aside * turn, side - 2.2 * ahead * turn, left - right

    def motion(r):
        velocity = complex(r["east_rate"][-1], r["north_rate"][-1]) * np.exp(-1j * r["yaw"][-1])
        return [velocity.real, velocity.imag, r["yaw_rate"][-1]]

    known = fsolve(unbalanced, [1, 0, 2], xtol=1e-12)
    meets({"robot": rig(16.0, 24.0), "duration": 1.5}, motion, known)


@slow
def test_a_braked_tyre_holds_without_creep_and_slides_at_the_limit():
    def pushed(force):
        push = {"at": 0, "duration": 9, "force": force, "link": "body"}
        return {"robot": rig(0.0, 0.0), "duration": 1.2, "pushes": [push]}

    # The carcass is as stiff as the slip stiffness over the relaxation length, half the radius.
    meets(pushed([8, 4, 0]), lambda r: [r["east"][-1], r["north"][-1]], [4 / 8000, 2 / 4000])

    def friction(r):
        return [18, 24] - 2.2 * np.array([slope(f"{n}_rate", 1, 1.2)(r) for n in ("east", "north")])

    meets(pushed([18, 24, 0]), lambda r: np.hypot(*friction(r)), 0.5 * 40)
    found = run(pushed([18, 24, 0]))
    assert friction(found) == approx([12, 16], rel=2e-3)
    assert {(e.kind, e.subject) for e in found.events if e.kind != "push"} == {
        ("slip", "left"),
        ("slip", "right"),
    }


def test_a_tyre_never_supplies_energy():
    tyre = Tyre(link="w", **TYRE, rolling_resistance=0.05, turning_friction=0.003)
    wheel = Link("w", Inertia.diagonal(1, (1, 1, 1)))
    mechanism = Mechanism(
        "m", (wheel,), world=World("floor"), wheels=(Wheel("w", 0.1, 0.02),), elements=(tyre,)
    )
    x = ca.SX.sym("x", 11)
    height, velocity, spin, deflections = x[0], x[1:4], x[4:7], x[7:]
    state = State(position=column([0, 0, height]), velocity=velocity, angular_velocity=spin)
    levels = {name: deflections[i] for i, name in enumerate(state_names(mechanism))}
    effects = Effects(mechanism, Motion(rigid_tree(mechanism), state.root, {}, {}), levels)
    (load,), rates = effects.loads, column([velocity[2], *[0] * 6, *effects.rates.values()])
    power = ca.dot(load.force, velocity) + ca.dot(load.torque, spin)
    gain = Buffered([x], [power + ca.jtimes(effects.energy, x, rates)])
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 11)) * 10 ** random.uniform(-2, 1, (2000, 11))
    rows = rows * [1e-3, *[0.3] * 3, *[3] * 3, *[1e-3] * 4] + np.eye(11)[0] * 0.099
    assert gain.each_row(rows).max() < 1e-9


def test_a_robot_starts_at_its_static_deflection(scenario):
    start = load_scenario(scenario(BALL, contacts=[HERTZ]), for_engine=False).setup.start
    assert 0.05 - start["z"] == approx((G / 1e8) ** (2 / 3), rel=1e-9)


@slow
@pytest.mark.parametrize("plant", ["exact", "engine"])
def test_tyres_and_a_rigid_caster_share_the_weight_from_the_start(scenario, plant):
    tyres = [{"link": name, **TYRE} for name in ("left", "right")]
    found = run(scenario(cart(), tyres=tyres), plant)
    assert found["left_normal_force"] == approx(0.5 * G, rel=0.01)
    assert found["left_penetration"] == approx(0.5 * G / 2e4, rel=0.01)
    assert found["contact_force"] == approx(1.3 * G, rel=0.01)
    assert not found.events


@slow
def test_the_load_on_a_spinning_tyre_neither_drives_nor_brakes(scenario):
    tyres = [{"link": name, **TYRE} for name in ("left", "right")]
    given = scenario(cart(), tyres=tyres, initial={"speed": 3}, engine={"step": 1.25e-4})
    assert run(given, "engine")["speed"] == approx(3, rel=1e-4)


@slow
def test_a_compliant_link_falls_off_the_edge_of_a_board():
    ball = Link("ball", Inertia.diagonal(1, (1e-3,) * 3), collisions=(Shape(Sphere(0.05)),))
    mechanism = Mechanism("m", (replace(ball, friction=0),), world=World("floor", board=(0.2, 1)))
    given = {"robot": mechanism, "duration": 0.3, "initial": {"vx": 2}, "contacts": [HERTZ]}
    for plant in ("exact", "engine"):
        assert run(given, plant)["z"][-1] == approx(0.05 - G * 0.25**2 / 2, rel=0.01)


@pytest.mark.parametrize(
    "keys",
    [
        {"stiffness": "100 N/mm^1.5"},
        {"stiffness": "100 N/mm^(1.5)"},
        {"stiffness": "100 N/mm", "exponent": 1.5},
        {"stiffness": "0.1 kN / mm**1.5", "exponent": 1.5},
        {"stiffness": f"{100 * 1000**1.5} N/m^1.5"},
    ],
)
def test_a_stiffness_is_read_in_its_own_unit_of_length(scenario, keys):
    built = load_scenario(scenario(BALL, contacts=[{"link": "ball", **keys}]), for_engine=False)
    force, _ = built.robot.mechanism.compliant[0].spring(0.004)
    assert float(force) == approx(100 * 4**1.5)


WALL = [{"shape": "box", "size": [1, 1, 1], "position": [3, 0, 0]}]


@pytest.mark.parametrize(
    ("urdf", "keys", "message"),
    [
        (BALL, {"contacts": [{**HERTZ, "stiffness": 1e8, "exponent": 1.5}]}, "unit of the pene"),
        (BALL, {"contacts": [{**HERTZ, "exponent": 2.2}]}, "power 1.5, but exponent is 2.2"),
        (BALL, {"contacts": [{**HERTZ, "stiffness": "-1 N/mm^2"}]}, "more than zero"),
        (BALL, {"contacts": [{**HERTZ, "stiffness": "1 N/mm^1,5"}]}, "Write it as"),
        (BALL, {"contacts": [HERTZ, HERTZ]}, "two compliant"),
        (BALL, {"contacts": [HERTZ], "world": "free"}, "nothing to touch"),
        (BLOCK, {"contacts": [HERTZ], "obstacles": WALL}, "box of link 'ball'"),
        (BLOCK, {"tyres": [{"link": "ball", **TYRE}]}, "not a wheel"),
    ],
)
def test_mistakes_are_refused(scenario, urdf, keys, message):
    with pytest.raises(cosim.InputError, match=message):
        load_scenario(scenario(urdf, **keys), for_engine=False)


@slow
def test_parameters_reach_it_and_a_stored_result_keeps_it(scenario, tmp_path):
    given = scenario(disc(), tyres=[{"link": "disc", **TYRE}], duration=0.02)
    changes = {"parameters.disc_tyre_stiffness": "10 N/mm"}
    cosim.run(given, plant="exact", overrides=changes, out=tmp_path / "out")
    stored = cosim.load(tmp_path / "out").runs["exact"]
    assert stored["disc_penetration"] == approx(G / 1e4)
    again = cosim.run(tmp_path / "out" / "scenario.toml", plant="exact").runs["exact"]
    assert again["disc_penetration"] == approx(G / 1e4)
