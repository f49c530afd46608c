"""Joint trajectories, and the controllers that follow a path on any robot."""

import math
from dataclasses import replace

import numpy as np
import pytest
from machines import Y, pendulum

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Loop, Mimic, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.world import World
from cosim.robot.generic.robot import MechanismRobot
from cosim.scenario.spec import Scenario
from cosim.scenario.toml.reader import build
from cosim.simulation.loop import simulate

PID, TORQUE, LQR = ({"use": name} for name in ("joint-pid", "computed-torque", "tracking-lqr"))
MOVE = {"shape": "move", "to": 1.0, "rise": 0.8}
VOLTAGE = {"mode": "voltage", "torque_constant": 0.05, "resistance": 2, "gear": 30, "voltage": 24}
slow = pytest.mark.slow


def arm(mimic=None):
    inertia = Inertia.diagonal(1.0, (0.01,) * 3, (0, 0, -0.2))
    joints = (
        Joint("shoulder", "revolute", "base", "upper", axis=Y),
        Joint("elbow", "revolute", "upper", "lower", Pose((0, 0, -0.4)), axis=Y, mimic=mimic),
    )
    return Mechanism("arm", (Link("base"), Link("upper", inertia), Link("lower", inertia)), joints)


def built(mechanism, controller, paths=None, **keys):
    """Each joint of `paths` has a motor, unless `actuators` says otherwise."""
    tables = {"robot": MechanismRobot(mechanism), "duration": 1, "controller": controller}
    if paths:
        tables |= {"path": {"joints": paths}, "actuators": {name: {} for name in paths}}
    return build(Scenario.read(tables | keys))


def gains(scenario):
    return scenario.controller.build(setup=scenario.setup).feedback_gains


def test_a_joint_path_has_its_derivatives_and_holds_the_other_driven_joints():
    sine = {"shape": "sine", "amplitude": "30 deg", "frequency": "2 Hz"}
    initial, motors = {"shoulder": 0.2, "elbow": 0.3}, {"shoulder": {}, "elbow": {}}
    path = built(arm(), {}, {"elbow": sine}, initial=initial, actuators=motors).setup.reference
    wave = math.pi / 6 * np.exp(4j * math.pi * np.arange(201) / 200)
    assert path["elbow"] == pytest.approx(0.3 + wave.imag)
    assert path["elbow_rate"] == pytest.approx(4 * math.pi * wave.real)
    assert path["elbow_acceleration"] == pytest.approx(-16 * math.pi**2 * wave.imag)
    assert set(path["shoulder"]) == {0.2}


def test_a_joint_path_comes_from_a_csv_file(tmp_path):
    (file := tmp_path / "path.csv").write_text("t,pivot [deg]\n0,0\n0.5,22.5\n1,90\n2,360\n")
    path = built(pendulum(), {}, {"pivot": {"file": str(file)}}).setup.reference
    assert path["pivot_acceleration"] == pytest.approx(math.pi)


def test_computed_torque_leaves_an_error_two_poles_at_the_bandwidth_and_the_metrics_say_so():
    step = {"shape": "ramp", "rate": 0, "offset": 1.0}
    control = TORQUE | {"bandwidth": 5, "rate": 1000}
    scenario = built(
        pendulum(),
        control,
        path={"joints": {"pivot": step}, "settle": 0.5},
        actuators={"pivot": {}},
    )
    run = simulate(scenario, "exact")
    expected = (1 + 5 * run.t) * np.exp(-5 * run.t)
    assert run["pivot_tracking_error"] == pytest.approx(expected, abs=2e-3)
    assert run.metrics["joint_tracking_max"] == pytest.approx(expected[500], abs=2e-3)
    rms = np.sqrt(np.mean(expected[500:] ** 2))
    assert run.metrics["pivot_tracking_rms"] == pytest.approx(rms, abs=2e-3)
    assert {"joint_tracking_max", "pivot_tracking_rms"} <= set(scenario.metric_units)
    assert gains(scenario)["pivot_torque", "pivot"] == pytest.approx(0.1 * 25)


@slow
@pytest.mark.parametrize(
    "motor",
    [
        {},
        VOLTAGE | {"efficiency": 0.8, "rotor_inertia": 1e-4},
        {"mode": "position", "kp": 50, "kd": 2},
    ],
)
def test_computed_torque_cancels_friction_springs_armature_and_a_mimic_joint(motor):
    law = {"friction": 0.3, "stiffness": 2, "damping": 0.2, "armature": 0.02}
    joints = {
        "shoulder": law | {"load_friction": 0 if "efficiency" in motor else 0.1},
        "elbow": law,
    }
    mechanism = arm(Mimic("shoulder", -0.5))
    keys = {"joints": joints, "actuators": {"shoulder": motor}}
    run = simulate(built(mechanism, TORQUE, {"shoulder": MOVE}, **keys), "engine")
    assert run.metrics["joint_tracking_max"] < math.radians(0.05)


@slow
@pytest.mark.parametrize("controller", [TORQUE, LQR])
def test_a_linkage_is_driven_through_its_loop(controller):
    bar = Inertia.diagonal(0.5, (0.005,) * 3, (0, 0, -0.1))
    links = (Link("base"), *(Link(name, bar) for name in ("first", "coupler", "second")))
    joints = (
        Joint("crank", "revolute", "base", "first", axis=Y),
        Joint("knee", "revolute", "first", "coupler", Pose((0, 0, -0.2)), axis=Y),
        Joint("rocker", "revolute", "base", "second", Pose((0.4, 0, 0.1)), axis=Y),
    )
    loop = Loop(link="coupler", point=(0.4, 0, 0), other="second", other_point=(0, 0, -0.3))
    linkage = Mechanism("four-bar", links, joints, loops=(loop,))
    run = simulate(built(linkage, controller, {"crank": MOVE | {"to": 0.6}}), "engine")
    assert run.metrics["joint_tracking_max"] < math.radians(0.05)


@slow
def test_the_integral_of_computed_torque_removes_a_load_that_the_model_lacks():
    def lasting(integral):
        scenario = built(pendulum(), TORQUE | {"integral": integral}, {"pivot": MOVE}, duration=2)
        heavier = MechanismRobot(pendulum(scenario.robot.mechanism.actuators, g=12.81))
        return simulate(replace(scenario, model_robot=heavier), "exact")["pivot_tracking_error"][-1]

    assert lasting(False) == pytest.approx(0.3 * 3 * math.sin(0.98) / 40, rel=0.01)
    assert abs(lasting(True)) < 1e-5


def test_pid_gains_are_typed_in_units_or_designed():
    typed = {"pivot": {"kp": "1 N m/deg", "ki": "3 N m/rad/s", "kd": "2 N m s/rad"}}
    stated = gains(built(pendulum(), PID | {"gains": typed}, {"pivot": MOVE}))
    assert stated.K[0] == pytest.approx([180 / math.pi, 3, 2])
    designed = gains(built(pendulum(), PID | {"bandwidth": 10}, {"pivot": MOVE}))
    assert designed.K[0] == pytest.approx([10, 100 * 4 / 27, 2])


@slow
@pytest.mark.parametrize(
    "motor",
    [
        {},
        VOLTAGE,
        {"mode": "rate"},
        {"mode": "position", "kp": 20, "kd": 1},
        VOLTAGE | {"mode": "rate", "kd": 3},
        VOLTAGE | {"mode": "position", "voltage_kp": 100},
    ],
)
def test_pid_drives_each_kind_of_actuator_to_its_set_point_against_gravity(motor):
    scenario = built(pendulum(), PID, {"pivot": MOVE}, actuators={"pivot": motor}, duration=3)
    error = simulate(scenario, "exact")["pivot_tracking_error"]
    assert np.abs(error).max() < 0.05
    assert abs(error[-1]) < 1e-4


def test_gravity_compensation_holds_a_pose_with_no_gains():
    control = PID | {"gravity": True, "gains": {"pivot": {}}}
    scenario = built(pendulum(), control, actuators={"pivot": {}}, initial={"pivot": 1.0})
    command = scenario.controller.build(setup=scenario.setup).command(0, scenario.setup.start)
    assert command == pytest.approx([0.3 * 9.81 * math.sin(1)])


@pytest.mark.parametrize("motor", [{"limit": 1}, {"mode": "position", "kp": 20, "limit": 1}])
def test_pid_does_not_wind_up_against_a_limit(motor):
    control = PID | {"gains": {"pivot": {"kp": 1, "ki": 50}}}
    scenario = built(pendulum(), control, actuators={"pivot": motor})
    pid, robot = scenario.controller.build(setup=scenario.setup), scenario.robot
    for tick in range(100):
        pid.command(tick / 200, robot.reading([-2.0, 0.0]))
    assert pid.command(0.5, scenario.setup.start) == pytest.approx([0])


@pytest.mark.parametrize(
    ("controller", "keys", "message"),
    [
        (TORQUE, {}, "under-actuated: nothing drives elbow"),
        (TORQUE, {"actuators": {"shoulder": {"mode": "rate"}}}, "takes no torque"),
        (PID, {"actuators": {"elbow": {}}}, "'shoulder', which has no actuator"),
        (PID | {"bandwidth": 1000}, {}, "at most 140 rad/s"),
        (PID | {"gains": {"shoulder": {"kp": "3 V/rad"}}}, {}, "gains.shoulder.kp: .*wrong kind"),
        (PID | {"gains": {"kp": 3}}, {}, "gains are by joint"),
        (PID, {"path": {"joints": {"elbo": MOVE}}}, "Did you mean 'elbow'"),
        (PID, {"path": {"shape": "line", "speed": 1}}, "names none"),
        (LQR, {"actuators": {"shoulder": {"limit": 3}}}, "needs shoulder_torque"),
        (LQR, {"motions": {"elbow": MOVE}}, "prescribed motion of 'elbow'"),
    ],
)
def test_what_cannot_be_done_is_refused(controller, keys, message):
    with pytest.raises(InputError, match=message):
        built(arm(), controller, {"shoulder": MOVE}, **keys)


def test_tracking_lqr_at_rest_has_the_gains_of_lqr():
    scales = {"scales": {"pivot": 0.1, "pivot_rate": 2, "pivot_torque": 3}}
    still = {"pivot": {"shape": "ramp", "rate": 0}}
    tracking = built(pendulum(), LQR | scales, still, duration=0.2)
    holding = built(pendulum(), {"use": "lqr"} | scales, actuators={"pivot": {}})
    assert pytest.approx(gains(holding).K, rel=1e-6) == gains(tracking).K


@slow
@pytest.mark.parametrize(("friction", "most"), [(0, 0.05), (0.5, 0.3)])
def test_tracking_lqr_moves_an_arm(friction, most):
    paths = {"shoulder": MOVE | {"rise": 1.5}, "elbow": MOVE | {"to": -1, "rise": 1.5}}
    joints = {name: {"friction": friction} for name in paths}
    run = simulate(built(arm(), LQR, paths, joints=joints, duration=2), "engine")
    assert run.metrics["joint_tracking_max"] < math.radians(most)


def balancer(axle=Y):
    links = [Link("body", Inertia.diagonal(2.0, (0.03,) * 3, (0, 0, 0.2)))]
    joints, wheels = [], []
    for side, sign in (("left", 1), ("right", -1)):
        links.append(Link(f"{side}_wheel", Inertia.diagonal(0.2, (5e-4,) * 3), friction=1.0))
        place = Pose(tuple(0.15 * sign * each for each in axle))
        joints.append(Joint(side, "revolute", "body", links[-1].name, place, axis=axle))
        wheels.append(Wheel(links[-1].name, 0.06, 0.002, axis=axle))
    return Mechanism("balancer", tuple(links), tuple(joints), World("floor"), wheels=tuple(wheels))


@slow
@pytest.mark.parametrize(("axle", "heading"), [(Y, 0), ((1.0, 0.0, 0.0), -math.pi / 2)])
def test_tracking_lqr_brings_a_balancer_onto_a_circle(axle, heading):
    path = {"shape": "circle", "speed": 0.5, "radius": 1, "ramp": 1, "y": 0.05, "settle": 4}
    keys = {"actuators": {"left": {}, "right": {}}, "initial": {"heading": heading}}
    run = simulate(built(balancer(axle), LQR, path=path, duration=5, **keys), "engine")
    assert run.metrics["tracking_max"] < 0.01


@slow
def test_tracking_lqr_flies_through_waypoints(tmp_path):
    (file := tmp_path / "route.csv").write_text("t,x,y,z\n0,0,0,1\n2,1,0.5,1.5\n4,0,1,1\n")
    rotors = tuple(
        Thruster(name=f"m{i}", link="body", position=(x / 5, y / 5, 0), force=6, torque=x * y / 10)
        for i, (x, y) in enumerate([(1, 1), (1, -1), (-1, -1), (-1, 1)])
    )
    body = Link("body", Inertia.diagonal(1.0, (0.01, 0.01, 0.02)))
    flyer = Mechanism("flyer", (body,), world=World("floor"), actuators=rotors)
    path = {"shape": "waypoints", "file": str(file)}
    run = simulate(built(flyer, LQR, path=path, initial={"z": 1}, duration=4), "engine")
    assert run.metrics["tracking_max"] < 0.01
