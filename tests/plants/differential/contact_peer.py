"""A scenario on a floor, run in MuJoCo with elliptic friction cones and stiff contact."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Sphere
from cosim.symbolic.expressions import evaluate

GEOM, JOINT = mujoco.mjtGeom, mujoco.mjtJoint
HARD = [0.9999, 0.9999, 1e-3, 0.5, 2]
# Critically damped, a contact that cannot pull gives back 14 % of the speed.
OVERDAMPED = 20


def wxyz(rotation):
    return np.roll(Rotation.from_matrix(np.array(rotation)).as_quat(), 1)


def outline(spec, geometry):
    match geometry:
        case Sphere(radius):
            return {"type": GEOM.mjGEOM_SPHERE, "size": [radius, 0, 0]}
        case Box(size):
            return {"type": GEOM.mjGEOM_BOX, "size": np.divide(size, 2)}
        case Cylinder(radius, length):
            return {"type": GEOM.mjGEOM_CYLINDER, "size": [radius, length / 2, 0]}
        case Capsule(radius, length):
            return {"type": GEOM.mjGEOM_CAPSULE, "size": [radius, length / 2, 0]}
        case Mesh(vertices):
            mesh = spec.add_mesh(name=f"mesh{len(spec.meshes)}", uservert=vertices.ravel())
            return {"type": GEOM.mjGEOM_MESH, "meshname": mesh.name}


def twin(mechanism, step, give):
    """`give` is the time constant of contacts and stops. A wheel is a ball, so must not lean."""
    spec, soft = mujoco.MjSpec(), [give, OVERDAMPED]
    spec.compiler.degree = False
    spec.option.timestep, spec.option.gravity = step, mechanism.world.gravity
    spec.option.cone, spec.option.tolerance = mujoco.mjtCone.mjCONE_ELLIPTIC, 1e-12
    bodies = {mechanism.root: spec.worldbody.add_body()}
    if mechanism.world.floating:
        bodies[mechanism.root].add_freejoint()
    if mechanism.world.has_surface:
        spec.worldbody.add_geom(type=GEOM.mjGEOM_PLANE, size=[0, 0, 1], contype=0)
    for joint in mechanism.descent:
        at = {"pos": joint.origin.position, "quat": wxyz(joint.origin.rotation)}
        body = bodies[joint.child] = bodies[joint.parent].add_body(**at)
        if joint.kind != "fixed":
            body.add_joint(
                name=joint.name,
                type=JOINT.mjJNT_HINGE if joint.kind == "revolute" else JOINT.mjJNT_SLIDE,
                axis=joint.axis,
                damping=joint.damping,
                range=joint.limits or (0, 0),
                solref_limit=soft,
                solimp_limit=HARD,
            )
    for link in mechanism.links:
        body, inertia = bodies[link.name], link.inertia
        moments, axes = np.linalg.eigh(inertia.central)
        body.explicitinertial, body.mass, body.ipos = True, inertia.mass, inertia.com
        body.inertia, body.iquat = moments, wxyz(axes * np.linalg.det(axes))
    wheels = {wheel.link: Sphere(wheel.radius) for wheel in mechanism.wheels}
    for link in colliding_links(mechanism):
        for shape in link.collisions:
            bodies[link.name].add_geom(
                **outline(spec, wheels.get(link.name, shape.geometry)),
                pos=shape.pose.position,
                quat=wxyz(shape.pose.rotation),
                conaffinity=0,
                priority=1,
                condim=3 if link.friction else 1,
                friction=[link.friction, 0, 0],
                solref=soft,
                solimp=HARD,
            )
    return spec.compile()


def in_mujoco(scenario, run, step=2e-5, give=2e-4, law=None):
    """Configurations as `run` has them, from its start. `law(t, y)` gives torques by joint."""
    mechanism, period = scenario.robot.mechanism, run.t[1]
    model = twin(mechanism, step, give)
    data, names = mujoco.MjData(model), [joint.name for joint in mechanism.movable_joints]
    for name in names:
        data.joint(name).qpos, data.joint(name).qvel = run[name][0], run[f"{name}_rate"][0]
    if mechanism.world.floating:
        root = scenario.robot.configure(scenario.setup.start).root
        data.qpos[:7] = run.configuration[0, :7]
        data.qvel[:3] = evaluate(root.velocity)
        data.qvel[3:6] = evaluate(root.rotation.T @ root.angular_velocity)
    rows = []
    for t in run.t:
        root = data.qpos[:7] if mechanism.world.floating else [0, 0, 0, 1, 0, 0, 0]
        rows.append([*root, *(data.joint(name).qpos[0] for name in names)])
        y = {name: data.joint(name).qpos[0] for name in names}
        y |= {f"{name}_rate": data.joint(name).qvel[0] for name in names}
        for name, torque in (law(t, y) if law else {}).items():
            data.joint(name).qfrc_applied = torque
        mujoco.mj_step(model, data, round(period / step))
    assert not data.warning.number.any()
    return np.array(rows)


def apart(one, other):
    """The largest distance [m], turn [rad] and joint's difference between two runs' rows."""
    turns = [Rotation.from_quat(np.roll(rows[:, 3:7], -1, axis=1)) for rows in (one, other)]
    return np.array(
        [
            np.linalg.norm(one[:, :3] - other[:, :3], axis=1).max(),
            (turns[0].inv() * turns[1]).magnitude().max(),
            np.abs(one[:, 7:] - other[:, 7:]).max(initial=0.0),
        ]
    )
