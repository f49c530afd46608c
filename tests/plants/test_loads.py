"""Reaction loads: closed forms, MuJoCo, PyBullet's own sensors, and one plant against the other."""

import math
from dataclasses import replace
from importlib.metadata import version

import mujoco
import numpy as np
import pytest
from machines import cart, disc, four_wheeler, parallelogram, pendulum
from plants.analytic.test_against_mujoco import twins
from scipy.spatial.transform import Rotation

import cosim
from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Mimic
from cosim.mechanism.pose import Pose
from cosim.mechanism.reaction_loads import signals_of, sites
from cosim.mechanism.world import World
from cosim.plants.analytic.exact import exact_model
from cosim.plants.bullet import bullet
from cosim.robot.generic.robot import MechanismRobot
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.simulation.stepper import Stepper
from cosim.symbolic.expressions import Buffered, column

G, Y, Z = 9.81, (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def scenario(robot, duration=0.1, loads=True, **keys):
    return {"robot": robot, "duration": duration, "record": {"loads": loads}, **keys}


def both(keys, step=1e-4):
    """Each load on `exact`, and on the engine at a step of zero."""
    built = load_scenario(keys)
    exact = simulate(built, "exact")
    coarse, fine = (
        simulate(load_scenario(keys, {"engine.step": each}), "engine") for each in (step, step / 2)
    )
    assert exact.stop.reason == coarse.stop.reason == "finished"
    names = [signal.name for signal in built.robot.loads]
    return {n: exact[n] for n in names}, {n: 2 * fine[n] - coarse[n] for n in names}


def assert_agree(exact, engine, share=1e-3):
    """A moment is judged as a force on a lever of 0.1 m."""
    size = max(np.abs(values).max() for name, values in exact.items() if "_force" in name)
    assert size > 1
    for name, values in exact.items():
        allowed = share * size * (0.1 if "_moment" in name else 1)
        assert engine[name] == pytest.approx(values, abs=allowed), name


def components(loads, joint, kind):
    return np.array([loads[f"{joint}_reaction_{kind}_{axis}"] for axis in "xyz"])


def test_a_compound_pendulum_at_release_and_at_the_bottom():
    quarter = math.sqrt(0.1 / (0.3 * G)) * 1.8540746773013719  # K(1/2)
    keys = scenario(
        pendulum(), quarter, initial={"pivot": "90 deg"}, controller={"rate": 50 / quarter}
    )
    for loads, error in zip(both(keys, quarter / 2000), (1e-6, 1e-3), strict=True):
        ends = loads["pivot_reaction_force"][[0, -1]]
        assert ends == pytest.approx([G * (1 - 0.9), G * (1 + 2 * 0.9)], rel=error)
        # The base holds the bob up.
        assert loads["pivot_reaction_force_z"][[0, -1]] == pytest.approx(ends, rel=error)
        assert np.abs(loads["pivot_reaction_moment"]).max() < error


def test_an_unbalanced_rotor_pulls_its_bearing_round():
    mass, off, height, speed = 2.0, 1e-3, 0.05, 300.0
    rotor = Link("rotor", Inertia.diagonal(mass, (0.01, 0.01, 0.02), (off, 0, height)))
    shaft = Joint("shaft", "revolute", "base", "rotor", axis=Z)
    keys = scenario(Mechanism("rotor", (Link("base"), rotor), (shaft,)), 0.03)
    pull, angle = mass * off * speed**2, speed * np.arange(7) * 0.005
    found = both(keys | {"initial": {"shaft_rate": speed}}, 5e-5)
    for loads, error in zip(found, (1e-6, 1e-3), strict=True):
        wanted = [-pull * np.cos(angle), -pull * np.sin(angle), np.full(7, mass * G)]
        assert components(loads, "shaft", "force") == pytest.approx(
            np.array(wanted), abs=error * pull
        )
        assert loads["shaft_reaction_force_radial"] == pytest.approx(pull, rel=error)
        assert loads["shaft_reaction_force_axial"] == pytest.approx(mass * G, rel=error)
        tilting = pull * height + mass * G * off
        assert loads["shaft_reaction_moment_radial"] == pytest.approx(tilting, rel=error)


@pytest.mark.parametrize(("seed", "world"), [(0, "fixed"), (1, "free"), (2, "free")])
def test_exact_agrees_with_mujoco_on_random_trees(seed, world):
    rng = np.random.default_rng(seed)
    mechanism, peer = twins(rng, world)
    signals = tuple(signal for site in sites(mechanism) for signal in signals_of(site))
    robot, data = MechanismRobot(mechanism).replaced(loads=signals), mujoco.MjData(peer)
    model = exact_model(robot)
    measured = model.symbols.measured
    y, u = robot.reading(rng.uniform(-1.5, 1.5, measured.numel())), rng.normal(size=5)
    state = Buffered([measured], [model.start])(list(y))[0]
    wanted = column(model.diagnostics[signal] for signal in signals)
    values = Buffered([model.state, model.symbols.inputs], [wanted])(state, u)[0]
    loads = {signal.name: value for signal, value in zip(signals, values, strict=True)}

    for joint, effort in zip(mechanism.movable_joints, u, strict=True):
        twin = data.joint(joint.name)
        twin.qpos, twin.qvel, twin.qfrc_applied = y[joint.name], y[f"{joint.name}_rate"], effort
    if world == "free":
        turn = Rotation.from_euler("ZYX", [y.heading, y.pitch, y.roll])
        data.qpos[:7] = y.x, y.y, y.z, *np.roll(turn.as_quat(), 1)
        data.qvel[:6] = y.vx, y.vy, y.vz, *turn.inv().apply([y.wx, y.wy, y.wz])
    mujoco.mj_forward(peer, data)
    mujoco.mj_rnePostConstraint(peer, data)
    for joint in mechanism.joints:
        body = peer.body_mass.tolist().index(mechanism.link(joint.child).inertia.mass)
        moment, force = data.cfrc_int[body].reshape(2, 3)
        moment = moment + np.cross(
            data.subtree_com[peer.body_rootid[body]] - data.xpos[body], force
        )
        axes = data.xmat[peer.body_parentid[body]].reshape(3, 3) @ joint.origin.rotation
        assert components(loads, joint.name, "force") == pytest.approx(force @ axes, abs=1e-9)
        assert components(loads, joint.name, "moment") == pytest.approx(moment @ axes, abs=1e-9)


def tree(seed, world):
    return twins(np.random.default_rng(seed), world)[0]


@pytest.mark.skipif(
    version("pybullet") == "3.2.5",
    reason="for the same motion its sensors, which cosim does not use, are 10 % off later ones",
)
def test_the_engine_agrees_with_its_own_joint_sensors_while_it_is_slow():
    keys = scenario(tree(3, "fixed"), engine={"step": 1e-5})
    stepper = Stepper(load_scenario(keys), "engine")
    world = stepper.plant._world
    for number in world.joints.values():
        bullet.enableJointForceTorqueSensor(world.robot, number, True, world.client)
    stepper.step([0.5, -1.0, 2.0, 1.0, -0.5])
    loads = dict(zip((signal.name for signal in stepper.outputs), stepper.observed, strict=True))
    for name, number in world.joints.items():
        sensed = bullet.getJointState(world.robot, number, world.client)[2]
        assert loads[f"{name}_reaction_force"] == pytest.approx(math.hypot(*sensed[:3]), rel=1e-3)
    stepper.close()


class Steady:
    def __init__(self, setup):
        self.inputs = np.linspace(0.05, 0.1, len(setup.robot.inputs))

    def command(self, t, y):
        return self.inputs


def geared_tree():
    """With a gear, damping, a servo on a slide, friction, an armature and a fixed joint."""
    mechanism = tree(4, "free")
    a, b, c = (joint.name for joint in mechanism.joints if joint.kind == "revolute")
    slide = next(joint.name for joint in mechanism.joints if joint.kind == "prismatic")
    changes = {a: {"damping": 0.3}, b: {"mimic": Mimic(a, -2.0)}}
    joints = tuple(replace(joint, **changes.get(joint.name, {})) for joint in mechanism.joints)
    return scenario(
        replace(mechanism, joints=joints),
        loads=[joint.name for joint in joints],
        initial={f"{a}_rate": 1.0, f"{c}_rate": 3.0, "wx": 1.0},
        actuators={slide: {"mode": "rate", "lag": 0.1}},
        joints={c: {"friction": 0.05, "armature": 0.02}},
        controller={"use": Steady},
    )


def unicycle():
    """The engine takes the wheel as its root."""
    wheel = disc()
    frame = Link("frame", Inertia.diagonal(1.0, (0.01, 0.01, 0.01), (0.01, 0.0, -0.05)))
    axle = Joint("axle", "revolute", "frame", "disc", axis=Y)
    robot = replace(wheel, links=(frame, *wheel.links), joints=(axle,))
    return scenario(robot, initial={"speed": 2.0, "roll": 0.1})


def driven_cart():
    keys = {"actuators": {"left": {}, "right": {}}, "controller": {"use": Steady}}
    return scenario(cart(), initial={"speed": 0.5, "x": 20.0}, **keys)


def swinging_four_bar():
    robot = parallelogram()
    first = robot.joints[0].name
    return scenario(robot, initial={first: 0.5, f"{first}_rate": 2.0})


@pytest.mark.parametrize(
    "keys",
    [
        swinging_four_bar,
        *(pytest.param(k, marks=pytest.mark.slow) for k in (geared_tree, unicycle, driven_cart)),
    ],
)
def test_the_plants_agree(keys):
    assert_agree(*both(keys()))


def test_a_stop_and_a_bolt_carry_what_rests_on_them():
    arm = Link("arm", Inertia.diagonal(1.0, (0.01,) * 3, (0.2, 0, 0)))
    tool = Link("tool", Inertia.diagonal(2.0, (0.01,) * 3, (0.1, 0, 0)))
    joints = (
        Joint("hinge", "revolute", "base", "arm", axis=Y, limits=(-1.0, 0.0)),
        Joint("bolt", "fixed", "arm", "tool", Pose((0.4, 0, 0))),
    )
    robot = Mechanism("arm", (Link("base"), arm, tool), joints)
    run = simulate(load_scenario(scenario(robot, loads=["hinge", "bolt"])), "engine")
    assert run["hinge_reaction_moment_axial"][-1] == pytest.approx(-G * (0.2 + 2 * 0.5), rel=1e-6)
    assert run["bolt_reaction_moment_y"][-1] == pytest.approx(-G * 2 * 0.1, rel=1e-6)
    assert run["bolt_reaction_force_z"][-1] == pytest.approx(2 * G, rel=1e-6)


def recorded(built, site):
    stem = f"{site}_reaction_"
    return [s.name.removeprefix(stem) for s in built.robot.loads if s.name.startswith(stem)]


def test_a_planar_loop_has_loads_only_in_its_plane():
    robot = parallelogram()
    robot = replace(robot, loops=(replace(robot.loops[0], name="pin"),))
    built = load_scenario(scenario(robot))
    in_plane = ["force_x", "force_z", "force_radial"]
    assert recorded(built, "pin") == in_plane
    assert recorded(built, robot.joints[0].name) == [*in_plane, "moment_y", "moment_axial"]
    assert "undetermined" in built.warnings[0]
    assert simulate(built, "exact")["pin_reaction_force_radial"] == pytest.approx(G / 2)


def test_redundant_wheels_leave_out_what_they_share():
    # A wheel's own spin tells its traction, but nothing tells its share of the weight.
    kept = recorded(load_scenario(scenario(four_wheeler())), "fl")
    assert kept == ["force_x", "moment_y", "moment_z", "moment_axial"]
    kept = recorded(load_scenario(scenario(cart())), "left")
    assert "force_radial" in kept
    assert "force_axial" not in kept


def test_servos_that_can_fight_are_named_though_no_load_is_recorded():
    robot = parallelogram()
    servos = {joint.name: {"mode": "rate", "limit": 5} for joint in robot.joints[:2]}
    (warning,) = load_scenario(scenario(robot, loads=False, actuators=servos)).warnings
    assert all(repr(name) in warning for name in servos)
    servos = {name: {"mode": "rate"} for name in ("left", "right")}
    warnings = load_scenario(scenario(cart(), loads=False, actuators=servos)).warnings
    assert not any("undetermined" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"loads": 1}, "true, false or a list"),
        ({"loads": ["loop"]}, "unknown joint or loop 'loop'.*loop1"),
        ({"expect": {"engine": {"loop1_reaction_force_peak": 9}}}, "undetermined.*force_radial"),
        ({"tolerance": {"linear": {"loop1_reaction_force_x": 1}}}, "only exact and the engine"),
        ({"loads": False, "tolerance": {"exact": {"loop1_reaction_force_x": 1}}}, "record.loads"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        load_scenario(scenario(parallelogram(), **keys))


@pytest.mark.slow
def test_loads_are_judged_explained_and_stored(tmp_path):
    keys = scenario(
        replace(pendulum(), world=World()),
        0.5,
        initial={"pivot": "90 deg"},
        tolerance={"exact": {"pivot_reaction_force": "0.001 N"}},
        expect={"engine": {"pivot_reaction_force_peak": "28 N"}},
    )
    cosim.compare(keys, explain=True, out=tmp_path / "out")
    result = cosim.load(tmp_path / "out")
    assert [c.key for c in result.checks if not c.passed] == [
        "tolerance.exact.pivot_reaction_force"
    ]
    assert result.explanation.splits["exact"]["pivot_reaction_force"].cause == "step_size"
    assert result.runs["exact"].metrics["pivot_reaction_force_peak"] == pytest.approx(2.8 * G, 1e-3)
    assert "pivot_reaction_force" not in result.runs["linear"]


@pytest.mark.slow
def test_two_steering_servos_can_fight_and_one_cannot():
    hinges = [f"{side}_steering_hinge_joint" for side in ("left", "right")]
    for count in (1, 2):
        servos = {hinge: {"mode": "rate"} for hinge in (*hinges[:count], "left_rear_wheel_joint")}
        robot = "package://pybullet_data/racecar/racecar.urdf"
        built = load_scenario(scenario(robot, loads=False, world="floor", actuators=servos))
        said = " ".join(warning for warning in built.warnings if "undetermined" in warning)
        assert [hinge in said for hinge in hinges] == [count == 2] * 2


@pytest.mark.slow
def test_a_blow_on_a_stop_is_flagged():
    keys = scenario(pendulum(limits=(0.0, 1.0)), 0.4, initial={"pivot": 0.5})
    assert any("no definite force" in warning for warning in cosim.run(keys).warnings)
