import math
from dataclasses import asdict, replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

import cosim
from cosim import assets
from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.urdf_writer import write_urdf
from cosim.models.gyrobot.robot import Gyrobot
from cosim.models.qball2.parameters import ROTORS
from cosim.models.qball2.robot import QBall
from cosim.models.wallbot.robot import Wallbot
from cosim.scenario.toml.reader import load_scenario, resolved

TASKS = {"gyrobot": "gyrobot/balance", "qball2": "qball2/roll-step", "wallbot": "wallbot/figure8"}
BODIES = {"gyrobot": Gyrobot, "qball2": QBall, "wallbot": Wallbot}


def own(robot):
    return str(Path(assets.__file__).parent / robot / "robot.urdf")


def load(mechanism, folder, robot="gyrobot", cad=None, **overrides):
    path = str(write_urdf(mechanism, folder))
    return load_scenario(TASKS[robot], {"cad": {"file": path, **cad} if cad else path, **overrides})


def fixed(mechanism, parent, name, at, mass=0.0):
    link = Link(name, Inertia.diagonal(mass, (mass * 1e-5,) * 3))
    joint = Joint(f"{name}_mount", "fixed", parent, name, Pose(at))
    return replace(mechanism, links=(*mechanism.links, link), joints=(*mechanism.joints, joint))


def reframed(mechanism, frames):
    """The same machine with new link frames, each given in the old one, and every axis flipped."""
    links, joints = [], []
    for link in mechanism.links:
        back = frames.get(link.name, Pose()).inverse()
        shapes = tuple(shape.moved(back) for shape in link.collisions)
        links.append(replace(link, inertia=link.inertia.moved(back), collisions=shapes))
    for j in mechanism.joints:
        parent, child = frames.get(j.parent, Pose()), frames.get(j.child, Pose())
        origin, axis = parent.inverse() @ j.origin @ child, child.inverse().direction(j.axis)
        limits = j.limits and (-j.limits[1], -j.limits[0])
        joints.append(replace(j, origin=origin, axis=tuple(-np.array(axis)), limits=limits))
    return replace(mechanism, links=tuple(links), joints=tuple(joints))


def assert_same_body(one, other):
    for a, b in zip(one.links, other.links, strict=True):
        assert a.inertia.mass == pytest.approx(b.inertia.mass)
        assert a.inertia.com == pytest.approx(b.inertia.com, abs=1e-9)
        assert a.inertia.central == pytest.approx(b.inertia.central, abs=1e-10)
    for a, b in zip(one.joints, other.joints, strict=True):
        assert a.origin.position == pytest.approx(b.origin.position, abs=1e-9)
        assert (a.axis, a.limits) == (b.axis, b.limits)


@pytest.mark.parametrize("robot", TASKS)
def test_a_robots_own_export_gives_its_parameters_and_its_run(robot, tmp_path):
    plain, cad = load_scenario(TASKS[robot]), load_scenario(TASKS[robot], {"cad": own(robot)})
    assert asdict(cad.robot.parameters) == pytest.approx(asdict(plain.robot.parameters), rel=1e-10)
    sources = {p.name: p.provenance for p in describe(cad.robot.parameters)}
    assert sources.get("mass", sources.get("frame_mass")) == "measured"
    assert all(link.visuals for link in cad.robot.drawn().links[:1])
    short = (
        {"duration": 0.2, "expect": {}, "path.settle": 0}
        if robot == "wallbot"
        else {"duration": 0.2}
    )
    runs = [
        cosim.run(TASKS[robot], overrides=short | more).runs["engine"]
        for more in ({}, {"cad": own(robot)})
    ]
    for signal in plain.robot.signals:
        assert runs[1][signal.name] == pytest.approx(runs[0][signal.name], abs=1e-6)
    (saved := tmp_path / "saved.toml").write_text(resolved(cad))
    assert describe(load_scenario(saved).robot.parameters) == describe(cad.robot.parameters)


def test_a_changed_mass_changes_the_parameter_and_the_gains(tmp_path):
    heavy = Gyrobot(Gyrobot.Parameters(flywheel_mass=3.0)).mechanism
    scenarios = (
        load(heavy, tmp_path),
        load_scenario(TASKS["gyrobot"], {"parameters.flywheel_mass": 3.0}),
        load_scenario(TASKS["gyrobot"]),
    )
    cad, typed, plain = (
        np.array(s.controller.build(setup=s.setup).command(0.0, s.setup.start)) for s in scenarios
    )
    assert scenarios[0].robot.parameters.flywheel_mass == 3.0
    assert cad == pytest.approx(typed)
    assert cad != pytest.approx(plain, rel=0.01)


def test_an_off_centre_mass_is_listed_and_parts_only_the_published_model(tmp_path):
    path = write_urdf(fixed(QBall().mechanism, "body", "camera", (0, 0.1, 0), 0.1), tmp_path)
    overrides = {"cad": str(path), "duration": 0.3, "initial.z": 1.0}
    result = cosim.compare("qball2/hover", models=["exact", "published"], overrides=overrides)
    assert any("rotors' axis: 5.291 mm to the left" in warning for warning in result.warnings)
    roll = {name: run["roll"] for name, run in result.runs.items()}
    missed = np.abs(roll["exact"] - roll["published"]).max()
    assert missed > 0.01
    assert np.abs(roll["exact"] - roll["engine"]).max() < 0.01 * missed


@pytest.mark.parametrize("seed", range(2))
def test_frames_axis_signs_names_and_root_do_not_matter(seed, tmp_path):
    random = np.random.default_rng(seed)
    machine = fixed(Gyrobot().mechanism, "frame", "battery", (0.03, 0.02, -0.08), 0.3)
    drive, tilt, *rest = machine.joints
    machine = replace(machine, joints=(drive, replace(tilt, limits=(-0.3, 0.4)), *rest))
    expected = load(machine, tmp_path / "plain").robot
    assert expected.parameters.frame_mass == pytest.approx(4.7)
    assert expected.mechanism.link("frame").inertia.central[0, 1] < -1e-4
    drive = replace(drive, name="Revolute 1", parent="wheel", child="frame", axis=(0, -1, 0))
    machine = replace(machine, joints=(drive, *machine.joints[1:]))
    slides = {"frame": (0, 0.02, 0), "gimbal": (0.03, 0, 0), "flywheel": (0, -0.01, 0)}
    frames = {name: Pose.from_rpy(at, random.uniform(-3, 3, 3)) for name, at in slides.items()}
    frames["wheel"] = Pose(random.uniform(-1, 1, 3))
    found = load(reframed(machine, frames), tmp_path, cad={"joints": {"drive": "Revolute 1"}})
    assert_same_body(found.robot.mechanism, expected.mechanism)


def test_a_turned_export_is_taken_only_when_that_is_certain(tmp_path):
    y_up = Pose.from_rpy(rpy=(math.pi / 2, 0, 0))
    turned = reframed(Gyrobot().mechanism, {"frame": y_up})
    with pytest.raises(InputError, match='forward = "x", up = "y"; or forward = "-x", up = "y"'):
        load(turned, tmp_path)
    assert_same_body(load(turned, tmp_path, cad={"up": "y"}).robot.mechanism, Gyrobot().mechanism)
    found = load(reframed(Wallbot().mechanism, {"body": y_up}), tmp_path, "wallbot")
    assert_same_body(found.robot.mechanism, Wallbot().mechanism)
    with pytest.raises(InputError, match='up = "y"'):
        load(reframed(QBall().mechanism, {"body": y_up}), tmp_path, "qball2")


def test_named_rotors_give_the_arm_and_a_payload_still_counts(tmp_path):
    machine = QBall().mechanism
    for name, (x, y, _) in ROTORS.items():
        machine = fixed(machine, "body", name, (0.22 * x, 0.22 * y, 0.0))
    found = load(machine, tmp_path, "qball2", **{"engine.parameters.payload_mass": 0.2})
    assert found.robot.parameters.arm_length == 0.22
    assert found.robot.mechanism.actuators[0].position == pytest.approx((0.22, 0, 0))
    assert found.engine_robot.mechanism.mass == pytest.approx(1.99)


def test_an_unbalanced_rotor_and_a_wheel_that_is_no_hoop_are_listed(tmp_path):
    machine = fixed(Gyrobot().mechanism, "flywheel", "screw", (0.04, 0, 0), 0.001)
    warnings = load(fixed(machine, "wheel", "hub", (0, 0, 0), 0.5), tmp_path).warnings
    assert any("a turning force of 21.5 N" in warning for warning in warnings)
    assert any("the wheel is not a hoop" in warning for warning in warnings)


@pytest.mark.parametrize("key", ["parameters.frame_mass", "engine.parameters.frame_mass"])
def test_a_measured_parameter_cannot_be_set(key, tmp_path):
    with pytest.raises(InputError, match=r"measured from robot\.urdf as 4\.4 kg"):
        load(Gyrobot().mechanism, tmp_path, **{key: 5})


@pytest.mark.parametrize(("robot", "other"), list(permutations(TASKS, 2)))
def test_another_kind_of_machine_is_refused(robot, other, tmp_path):
    with pytest.raises(InputError, match="expected"):
        load(BODIES[other]().mechanism, tmp_path, robot)
