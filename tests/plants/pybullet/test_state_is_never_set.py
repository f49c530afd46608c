"""Once a world has taken a step, only forces and motors may act on it."""

from collections import Counter

import machines
import pytest

import cosim
from cosim.mechanism.world import World
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.plant import EnginePlant
from cosim.scenario.toml.team import load_any
from cosim.simulation.team.loop import simulate_team

# What a running world may be sent. Everything that is not listed here counts as setting state,
# so a function that PyBullet adds, or that the engine starts to use, is watched too.
READING = (
    "performCollisionDetection",
    "get",
    "calculate",
    "compute",
    "rayTest",
    "is",
    "invert",
    "multiply",
    "rotate",
)
ACTING = ("applyExternalForce", "applyExternalTorque", "setJointMotorControl2", "stepSimulation")
# These choose between a board's two shapes, and restate a setting that all worlds share.
BOOKKEEPING = ("setCollisionFilterPair", "setPhysicsEngineParameter")
# A sliding link gets a plane of its own, which is turned within itself to set the friction's axes.
ON_A_PLANE = ("changeDynamics", "setCollisionFilterGroupMask", "resetBasePositionAndOrientation")
# Either removes every body, so a run could not go on after it.
ENDING = ("disconnect", "resetSimulation")

SWING = """<robot name="swing"><link name="base"/>
<link name="arm"><inertial><origin xyz="0.3 0 0"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="hinge" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 1 0"/>
<limit lower="-0.1" upper="0.1" effort="1" velocity="10"/></joint></robot>"""
UNJUDGED = {"expect": None, "tolerance": None}
PUSH = {"pushes": [{"at": 0.02, "duration": 0.03, "force": [0, 5, 0]}]}


class Spy:
    """`late` names each call that could set the state of a world which had already stepped."""

    def __init__(self, monkeypatch):
        self.late, self.calls, self._running = [], Counter(), set()
        self._planes, self._plane_shapes, self._moved = set(), set(), set()
        for name in dir(bullet):
            function = getattr(bullet, name)
            if type(function) is type(len) and not name.startswith(READING):
                monkeypatch.setattr(bullet, name, self._watching(name, function))

    def _check_planes(self):
        """In every step, each plane is the surface: at rest in z = 0."""
        while self._moved:
            client, plane = self._moved.pop()
            position, attitude = bullet.getBasePositionAndOrientation(plane, client)
            velocity, spin = bullet.getBaseVelocity(plane, client)
            assert not any((position[2], *attitude[:2], *velocity, *spin))

    def _watching(self, name, function):
        def watched(*arguments, **named):
            if name in ENDING:
                self._moved.clear()
            result = function(*arguments, **named)
            self.calls[name] += 1
            if name == "connect":
                self._running.discard(result)
            elif name == "stepSimulation":
                self._running.add(arguments[0])
                self._check_planes()
            elif name in ENDING:
                client = arguments[0] if arguments else named["physicsClientId"]
                self._running.discard(client)
                self._planes = {plane for plane in self._planes if plane[0] != client}
                self._plane_shapes = {s for s in self._plane_shapes if s[0] != client}
            elif name not in (*ACTING, *BOOKKEEPING):
                # By position the client comes last, and one that is left out is 0.
                last = arguments[-1] if arguments and type(arguments[-1]) is int else 0
                client = named.get("physicsClientId", last)
                if name == "createCollisionShape" and arguments[:1] == (bullet.GEOM_PLANE,):
                    self._plane_shapes.add((client, result))
                elif name == "createMultiBody" and (client, *arguments[1:]) in self._plane_shapes:
                    self._planes.add((client, result))
                elif name in ON_A_PLANE and (client, arguments[0]) in self._planes:
                    self._moved.add((client, arguments[0]))
                elif client in self._running:
                    self.late.append(name)
            return result

        return watched


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)


@pytest.mark.parametrize(
    ("name", "overrides", "event"),
    [
        ("qball2/drop", {"duration": 0.6}, "impact"),
        ("gyrobot/balance", {"duration": 0.1, "record.rate": 1000, **PUSH}, None),
        ("wallbot/coast", {"duration": 0.1}, None),
    ],
)
def test_in_a_run_with_contacts(spy, name, overrides, event):
    run = cosim.run(name, overrides=UNJUDGED | overrides).runs["engine"]
    assert run["contact_force"].max() > 1
    assert event in {None, *(found.kind for found in run.events)}
    assert spy.calls["resetBaseVelocity"] and spy.calls["stepSimulation"] >= 400
    assert spy.late == []


def test_while_a_face_slides(spy):
    assert machines.run(machines.brick(), "engine", {"vx": 1, "wz": 8}, 0.1)["vx"][-1] < 0.8
    assert spy.calls["applyExternalForce"]
    assert spy.late == []


def test_while_tied_robots_collide(spy):
    ball = machines.ball(World("floor"))
    robots = {"a": {"initial": {"z": 0.2, "vx": 2}}, "b": {"initial": {"x": 0.25, "z": 0.2}}}
    spring = {"link": "a.ball", "other": "b.ball", "length": 0.3, "stiffness": 10}
    keys = {"robot": ball, "duration": 0.05, "robots": robots, "springs": [spring]}
    assert simulate_team(load_any(keys), "engine")["b.robot_contact_force"].max() > 1
    assert spy.late == []


def test_at_a_joint_stop(spy, tmp_path):
    (tmp_path / "swing.urdf").write_text(SWING)
    run = cosim.run({"robot": tmp_path / "swing.urdf", "duration": 0.3}).runs["engine"]
    assert [event.kind for event in run.events] == ["joint_stop"]
    assert spy.calls["resetJointState"]
    assert spy.late == []


def test_across_the_resets_of_an_open_plant_and_an_environment(spy, scenario):
    env = cosim.gym_env(scenario(), lambda t, y, u: 0, overrides=PUSH, initial={"lean": (0, 0.1)})
    with env, cosim.open_plant(scenario(), overrides=PUSH) as plant:
        for _ in range(2):
            env.reset()
            plant.reset()
            for _ in range(10):
                env.step([1, 0])
                plant.step([1, 0])
    assert spy.calls["resetBaseVelocity"] >= 6
    assert spy.late == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resetBaseVelocity", ((0, 0, 0), (0, 0, 0))),
        ("resetJointState", (0, 0.0, 0.0)),
        ("resetBasePositionAndOrientation", ((0, 0, 0.3), (0, 0, 0, 1))),
    ],
)
def test_an_engine_that_sets_its_state_is_caught(spy, scenario, monkeypatch, name, arguments):
    advance = EnginePlant.advance

    def helped(plant, inputs):
        advance(plant, inputs)
        getattr(bullet, name)(plant._world.robot, *arguments, plant._world.client)

    monkeypatch.setattr(EnginePlant, "advance", helped)
    with cosim.open_plant(scenario()) as plant:
        plant.step([0, 0])
    assert spy.late == [name]
