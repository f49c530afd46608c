"""Accelerations of random trees, against an independent implementation."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.world import World
from cosim.plants.analytic.articulated import Articulated
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.exact import exact_model
from cosim.robot.generic.robot import MechanismRobot
from cosim.symbolic.expressions import Buffered


def twins(rng, world, size=1):
    spec = mujoco.MjSpec()
    kinds = rng.permutation(["revolute"] * 3 + ["prismatic"] * 2 + ["fixed"]).tolist() * size
    links, joints, bodies = [], [], []

    def placement():
        position, turn = rng.uniform(-0.5, 0.5, 3), Rotation.from_quat(rng.normal(size=4))
        return Pose(position, turn.as_matrix()), position, np.roll(turn.as_quat(), 1)

    for index, kind in enumerate([None, *kinds]):
        if kind is None:
            body = spec.worldbody.add_body()
            if world == "free":
                body.add_freejoint()
        else:
            parent, axis = rng.integers(max(0, index - 3), index), rng.normal(size=3)
            axis /= np.linalg.norm(axis)
            origin, position, quaternion = placement()
            body = bodies[parent].add_body(pos=position, quat=quaternion)
            joints.append(Joint(f"j{index}", kind, f"l{parent}", f"l{index}", origin, tuple(axis)))
            if kind != "fixed":
                types = mujoco.mjtJoint
                kind = types.mjJNT_HINGE if kind == "revolute" else types.mjJNT_SLIDE
                body.add_joint(name=f"j{index}", type=kind, axis=axis)
        frame, body.ipos, body.iquat = placement()
        body.mass, body.inertia = rng.uniform(0.5, 2), rng.uniform(0.05, 0.1, 3)
        body.explicitinertial = True
        links.append(Link(f"l{index}", Inertia(body.mass, np.diag(body.inertia), frame)))
        bodies.append(body)
    motors = tuple(Motor(name=joint.name) for joint in joints if joint.kind != "fixed")
    ours = Mechanism("tree", tuple(links), tuple(joints), World(world), actuators=motors)
    return ours, spec.compile()


@pytest.mark.parametrize("world", ["fixed", "free"])
@pytest.mark.parametrize(("seed", "size"), [*((seed, 1) for seed in range(5)), (5, 5)])
def test_accelerations(seed, size, world):
    rng = np.random.default_rng(seed)
    mechanism, peer = twins(rng, world, size)
    factors = Coordinates(mechanism).rigid_bodies({}).factors()
    assert isinstance(factors, Articulated) == (size > 1)
    robot, data = MechanismRobot(mechanism), mujoco.MjData(peer)
    model = exact_model(robot)
    measured = model.symbols.measured
    y, u = robot.reading(rng.uniform(-1.5, 1.5, measured.numel())), rng.normal(size=5 * size)
    state = Buffered([measured], [model.start])(list(y))[0]
    slope = Buffered([model.state, model.symbols.inputs], [model.derivative])(state, u)[0]

    names = [joint.name for joint in mechanism.movable_joints]
    for name, effort in zip(names, u, strict=True):
        joint = data.joint(name)
        joint.qpos, joint.qvel, joint.qfrc_applied = y[name], y[f"{name}_rate"], effort
    if world == "free":
        turn = Rotation.from_euler("ZYX", [y.heading, y.pitch, y.roll])
        data.qpos[:7] = y.x, y.y, y.z, *np.roll(turn.as_quat(), 1)
        data.qvel[:6] = y.vx, y.vy, y.vz, *turn.inv().apply([y.wx, y.wy, y.wz])
    mujoco.mj_forward(peer, data)

    # The state holds the joints in the order of the rigid tree.
    expected = [data.joint(joint.name).qacc[0] for joint in rigid_tree(mechanism).joints]
    if world == "free":
        linear = turn.inv().apply(data.qacc[:3]) - np.cross(
            data.qvel[3:6], turn.inv().apply(data.qvel[:3])
        )
        expected = [*linear, *data.qacc[3:6], *expected]
    assert slope[-len(expected) :] == pytest.approx(expected, abs=1e-9, rel=0)
