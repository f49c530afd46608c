"""A scenario's rolling mechanism in MuJoCo, for work_precision.py."""

import time
from typing import Any, NamedTuple

import mujoco  # type: ignore[import-untyped]
import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.signals import Array
from cosim.mechanism.bodies import Tree
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.wheel_friction import WheelFriction
from cosim.mechanism.pose import Pose
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import is_servo
from cosim.robot.measurements import motion_of
from cosim.scenario.scenario import BuiltScenario
from cosim.symbolic.expressions import evaluate

_THIN = 1e-7  # [m] half the thickness of a wheel's core
_HOLDING = 1e7  # [kg m²] of armature, which keeps a joint's rate without a constraint
_X, _Y, _Z = np.eye(3)


class Settings(NamedTuple):
    integrator: str = "EULER"
    damping: float = 1.0  # of a contact, times the step
    stiffness: float = 0.25  # of a contact, times the step squared
    impedance: float = 0.9999
    reach: float = 0.0  # [m] above the floor at which a contact already acts
    cone: str = "ELLIPTIC"
    solver: str = "NEWTON"
    noslip: int = 0
    wheel: str = "ELLIPSOID"
    free: bool = False  # a free joint at the root, in place of three slides and three hinges


def roll(scenario: BuiltScenario, step: float, settings: Settings) -> tuple[float, Array]:
    """Return the stepping loop's CPU time, and the root's positions: NaN if the run blew up."""
    robot = scenario.engine_robot
    mechanism = robot.mechanism
    root = mechanism.wheels[0].link if len(mechanism.wheels) == 1 else mechanism.root
    tree = rigid_tree(mechanism, root)
    model = _model(mechanism, tree, step, settings)
    data = mujoco.MjData(model)

    motion = motion_of(robot, robot.configure(scenario.setup.start))
    frame = motion.link(root)
    turn, spin = Rotation.from_matrix(evaluate(frame.rotation)), evaluate(frame.angular_velocity)
    data.qpos[:3], data.qvel[:3] = evaluate(frame.position), evaluate(frame.velocity)
    if settings.free:
        data.qpos[3:7], data.qvel[3:6] = np.roll(turn.as_quat(), 1), turn.inv().apply(spin)
    else:
        data.qpos[3:6] = turn.as_euler("ZXY")
        axes = [_Z, Rotation.from_euler("z", data.qpos[3]).apply(_X), turn.apply(_Y)]
        data.qvel[3:6] = np.linalg.solve(np.transpose(axes), spin)
    for joint in tree.joints:
        data.joint(joint.name).qpos = evaluate(motion.joints[joint.name])
        data.joint(joint.name).qvel = evaluate(motion.rates[joint.name])

    positions, position = np.empty((scenario.ticks + 1, 3)), data.qpos[:3]
    positions[0], steps = position, round(scenario.setup.period / step)
    began = time.thread_time()
    for tick in range(1, scenario.ticks + 1):
        mujoco.mj_step(model, data, steps)
        positions[tick] = position
    seconds = time.thread_time() - began
    return seconds, positions * np.nan if data.warning.number.any() else positions


def _model(mechanism: Mechanism, tree: Tree, step: float, settings: Settings) -> Any:
    mujoco.set_mju_user_warning(lambda text: None)  # or it writes a log file
    spec = mujoco.MjSpec()
    option = spec.option
    option.timestep, option.gravity = step, -mechanism.world.g * _Z
    option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{settings.integrator}")
    option.cone = getattr(mujoco.mjtCone, f"mjCONE_{settings.cone}")
    option.solver = getattr(mujoco.mjtSolver, f"mjSOL_{settings.solver}")
    option.noslip_iterations = settings.noslip

    held = {actuator.name for actuator in mechanism.actuators if is_servo(actuator)}
    held |= {joint.name for joint in tree.joints if joint.held_rate is not None}
    hinge = mujoco.mjtJoint.mjJNT_HINGE
    bodies: list[Any] = []
    for own in tree.bodies:
        if own.joint is None:
            body = spec.worldbody.add_body()
            _set_free(body, mechanism, settings)
        else:
            body = bodies[own.parent].add_body(**_placed(own.joint.origin))
            armature = _HOLDING * (own.joint.name in held)
            body.add_joint(name=own.joint.name, type=hinge, axis=own.joint.axis, armature=armature)
        inertia = own.inertia.principal()
        body.ipos, body.iquat = _placed(inertia.frame).values()
        body.mass, body.inertia = inertia.mass, inertia.tensor.diagonal()
        body.explicitinertial = True
        bodies.append(body)

    # A contact lies midway between the shapes, so the plane is as far below the floor as the
    # wheel's core is above it.
    (crown,) = {wheel.crown for wheel in mechanism.wheels}
    unpaired = {"contype": 0, "conaffinity": 0}
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    spec.worldbody.add_geom(name="floor", type=plane, size=(0, 0, 1), pos=-crown * _Z, **unpaired)
    for wheel in mechanism.wheels:
        index, frame = tree.placements[wheel.link]
        core, friction = wheel.radius - crown, mechanism.link(wheel.link).friction
        bodies[index].add_geom(
            name=wheel.link,
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{settings.wheel}"),
            size=(core, core, _THIN) if settings.wheel == "ELLIPSOID" else (core, _THIN, 0),
            **_placed(frame @ Pose.along(wheel.axis, wheel.centre)),
            **unpaired,
        )
        spec.add_pair(
            geomname1="floor",
            geomname2=wheel.link,
            margin=2 * crown + settings.reach,
            friction=(friction, friction, 0, 0, 0),
            solref=(-settings.stiffness / step**2, -settings.damping / step),
            solimp=(settings.impedance, settings.impedance, 0.001, 0.5, 2),
        )
    return spec.compile()


def _set_free(body: Any, mechanism: Mechanism, settings: Settings) -> None:
    """On heading, lean and spin hinges, a wheel's friction torques are plain joint damping."""
    yaw = rolling = 0.0
    for law in mechanism.forces:
        if settings.free or not isinstance(law, WheelFriction):
            raise ValueError(f"{law} has no counterpart with {settings}")
        yaw, rolling = law.yaw, law.rolling
    if settings.free:
        body.add_freejoint()
        return
    for axis in (_X, _Y, _Z):
        body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
    for axis, damping in ((_Z, yaw), (_X, 0.0), (_Y, rolling)):
        body.add_joint(type=mujoco.mjtJoint.mjJNT_HINGE, axis=axis, damping=damping)


def _placed(pose: Pose) -> dict[str, Any]:
    quaternion = Rotation.from_matrix(np.array(pose.rotation)).as_quat()
    return {"pos": pose.position, "quat": np.roll(quaternion, 1)}
