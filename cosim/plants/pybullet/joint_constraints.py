"""Dry friction and armature, as gear constraints that PyBullet's own solver holds.

A joint has only one motor, which a servo or a stop may need. So friction is a gear to nothing
that slips past a limit, and an armature is a gear to a flywheel that stands apart.
"""

from collections.abc import Mapping

from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.world import EngineWorld

_AXIS = (0.0, 0.0, 1.0)
_NO_RATIO = 1e-30  # PyBullet reads a ratio of zero as none given


def add_friction(world: EngineWorld, joint: str) -> int:
    """Return the constraint, whose `maxForce` is the friction's limit."""
    # At the usual threshold, joints that hold each other creep by 2e-7 rad/s.
    world.connection.configure(solverResidualThreshold=1e-20)
    return _gear(world, joint, world.robot, world.joints[joint], _NO_RATIO, 0.0)


def add_armatures(
    world: EngineWorld, inertias: Mapping[str, float], rates: Mapping[str, float]
) -> None:
    """Call this before the first step, with the joints' starting rates."""
    client = world.client
    for joint, inertia in inertias.items():
        still = [(0.0, 0.0, 0.0, 1.0)]
        flywheel = bullet.createMultiBody(
            baseMass=0,
            linkMasses=[1.0],
            linkCollisionShapeIndices=[-1],
            linkVisualShapeIndices=[-1],
            linkPositions=[ORIGIN],
            linkOrientations=still,
            linkInertialFramePositions=[ORIGIN],
            linkInertialFrameOrientations=still,
            linkParentIndices=[0],
            linkJointTypes=[bullet.JOINT_REVOLUTE],
            linkJointAxis=[_AXIS],
            physicsClientId=client,
        )
        undamped = {"linearDamping": 0.0, "angularDamping": 0.0, "maxJointVelocity": UNLIMITED}
        bullet.changeDynamics(flywheel, -1, physicsClientId=client, **undamped)
        moments = (inertia, inertia, inertia)
        bullet.changeDynamics(flywheel, 0, localInertiaDiagonal=moments, physicsClientId=client)
        bullet.setJointMotorControl2(
            flywheel, 0, bullet.VELOCITY_CONTROL, force=0.0, physicsClientId=client
        )
        bullet.resetJointState(flywheel, 0, 0.0, rates[joint], client)
        _gear(world, joint, flywheel, 0, -1.0, UNLIMITED)


def _gear(world: EngineWorld, joint: str, body: int, link: int, ratio: float, limit: float) -> int:
    """It holds the joint's rate + ratio × the other's at zero."""
    number, client = world.joints[joint], world.client
    gear: int = bullet.createConstraint(
        world.robot,
        number,
        body,
        link,
        bullet.JOINT_GEAR,
        _AXIS,
        ORIGIN,
        ORIGIN,
        physicsClientId=client,
    )
    bullet.changeConstraint(gear, gearRatio=ratio, maxForce=limit, physicsClientId=client)
    return gear
