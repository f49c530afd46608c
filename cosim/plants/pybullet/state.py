"""The engine's state as PyBullet reports it, and the kinematics of that."""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Array, Scalar
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.pose import Pose, vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.world import EngineWorld
from cosim.symbolic.expressions import column, quaternion_product


class Reported:
    """Symbols for what PyBullet reports, in the order and conventions that it uses."""

    def __init__(self, layout: Layout) -> None:
        names = [joint.name for joint in layout.tree.joints]
        self.pose = ca.SX.sym("pose", 7)  # of the base's principal axes; the quaternion is xyzw
        self.twist = ca.SX.sym("twist", 6)
        self.joints = ca.SX.sym("joints", 3 * len(names))  # position, rate and motor torque of each
        root = State().root
        if layout.clean.world.floating:
            centre = State(
                position=self.pose[:3],
                quaternion=column([self.pose[6], self.pose[3:6]]),
                velocity=self.twist[:3],
                angular_velocity=self.twist[3:],
            )
            root = centre.root.moved(layout.centre(0).inverse())
        positions, rates, self.efforts = (
            {name: self.joints[3 * i + field] for i, name in enumerate(names)} for field in range(3)
        )
        self.motion = Motion(layout.tree, root, positions, rates)

    def rates_of(self, values: Scalar) -> Scalar:
        """The rates of change of expressions in the pose and the joints' positions."""
        attitude = column([self.pose[6], self.pose[3:6]])
        turning = quaternion_product(column([0, self.twist[3:]]), attitude) / 2
        positions = column([self.pose, *self.motion.joints.values()])
        rates = column([self.twist[:3], turning[1:], turning[0], *self.motion.rates.values()])
        return ca.jtimes(values, positions, rates)


def read_state(world: EngineWorld, joints: Sequence[int]) -> tuple[float, ...]:
    """The values of `Reported`'s symbols, in their order. `joints` are PyBullet's numbers."""
    robot, client = world.robot, world.client
    position, attitude = bullet.getBasePositionAndOrientation(robot, client)
    velocity, spin = bullet.getBaseVelocity(robot, client)
    state: tuple[float, ...] = position + attitude + velocity + spin
    if joints:
        for joint in bullet.getJointStates(robot, joints, client):
            state += (joint[0], joint[1], joint[3])
    return state


def placement(layout: Layout, motion: Motion) -> Scalar:
    """What `set_start` takes: each joint's position and rate, then a free base's frame."""
    parts = [of[j.name] for j in layout.tree.joints for of in (motion.joints, motion.rates)]
    if layout.clean.world.floating:
        centre = motion.link(next(iter(layout.tree.placements))).moved(layout.centre(0))
        parts += centre.position, centre.velocity, centre.angular_velocity
        parts.append(ca.vec(centre.rotation.T))
    return column(parts)


def set_start(world: EngineWorld, placed: Array) -> None:
    """Place the robot, before its first step. Nothing sets the engine's state after this."""
    robot, client, count = world.robot, world.client, 2 * len(world.joints)
    if len(base := placed[count:].reshape(-1, 3)):
        pose = Pose(vector(base[0]), base[3:])
        attitude = bullet.getQuaternionFromEuler(pose.rpy)
        bullet.resetBasePositionAndOrientation(robot, pose.position, attitude, client)
        bullet.resetBaseVelocity(robot, vector(base[1]), vector(base[2]), client)
    for index, motion in zip(world.joints.values(), placed[:count].reshape(-1, 2), strict=True):
        bullet.resetJointState(robot, index, *motion, client)
