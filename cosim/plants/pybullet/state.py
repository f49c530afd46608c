"""The engine's state as PyBullet reports it, and the kinematics of that."""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.pose import Pose, vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.world import EngineWorld
from cosim.symbolic.expressions import column, evaluate, quaternion_product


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


def set_start(world: EngineWorld, layout: Layout, motion: Motion) -> None:
    """Place the robot, before its first step. Nothing sets the engine's state after this."""
    robot, client = world.robot, world.client
    if layout.clean.world.floating:
        root = next(iter(layout.tree.placements))
        centre = motion.link(root).moved(layout.centre(0))
        pose = Pose(vector(evaluate(centre.position)), evaluate(centre.rotation))
        attitude = bullet.getQuaternionFromEuler(pose.rpy)
        bullet.resetBasePositionAndOrientation(robot, pose.position, attitude, client)
        velocity, spin = evaluate(centre.velocity), evaluate(centre.angular_velocity)
        bullet.resetBaseVelocity(robot, vector(velocity), vector(spin), client)
    for name, index in world.joints.items():
        position, rate = evaluate(column([motion.joints[name], motion.rates[name]]))
        bullet.resetJointState(robot, index, position, rate, client)
