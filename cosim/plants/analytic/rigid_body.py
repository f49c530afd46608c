"""The unconstrained equations of a tree, M(q) a + bias(q, v) = forces.

Spatial vectors are (linear, angular) in each body's own axes. The velocities v are the root's
spatial velocity, if it floats, then the joint rates in the tree's order.
"""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.mechanism.bodies import Tree
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import ORIGIN
from cosim.symbolic.expressions import column, constant, rotation_about


def mass_and_bias(
    tree: Tree,
    inertias: Sequence[Scalar],
    positions: Scalar,
    velocities: Scalar,
    gravity: Scalar,
    floating: bool,
) -> tuple[Scalar, Scalar]:
    """Composite-body mass matrix and Newton-Euler bias. `gravity` is in the root's axes."""
    base = 6 if floating else 0
    parents = [body.parent for body in tree.bodies]
    axes = [None, *(_motion_axis(joint) for joint in tree.joints)]
    transforms = [None]
    velocity = [velocities[:6] if floating else constant(np.zeros(6))]
    acceleration = [ca.vertcat(-gravity, constant(ORIGIN))]
    for index, joint in enumerate(tree.joints, 1):
        position = 0.0 if _is_rotor(tree, index) else positions[index - 1]
        transforms.append(_transform(joint, position))
        relative = axes[index] * velocities[base + index - 1]
        velocity.append(transforms[index] @ velocity[parents[index]] + relative)
        carried = transforms[index] @ acceleration[parents[index]]
        acceleration.append(carried + _cross(velocity[index]) @ relative)
    forces = [
        inertia @ a - _cross(v).T @ (inertia @ v)
        for inertia, v, a in zip(inertias, velocity, acceleration, strict=True)
    ]
    return _gather(parents, axes, transforms, list(inertias), forces, base)


def _gather(
    parents: list[int],
    axes: list[Scalar],
    transforms: list[Scalar],
    inertias: list[Scalar],
    forces: list[Scalar],
    base: int,
) -> tuple[Scalar, Scalar]:
    """Sum inertias and forces from the leaves to the root."""
    size = base + len(parents) - 1
    mass, bias = ca.SX(size, size), ca.SX(size, 1)
    for index in range(len(parents) - 1, 0, -1):
        row, transform = base + index - 1, transforms[index]
        bias[row] = ca.dot(axes[index], forces[index])
        forces[parents[index]] += transform.T @ forces[index]
        inertias[parents[index]] += _symmetric(transform.T @ inertias[index] @ transform)
        reaction, ancestor = inertias[index] @ axes[index], index
        while ancestor:
            mass[base + ancestor - 1, row] = ca.dot(axes[ancestor], reaction)
            reaction, ancestor = transforms[ancestor].T @ reaction, parents[ancestor]
        if base:
            mass[:6, row] = reaction
    if base:
        mass[:6, :6], bias[:6] = inertias[0], forces[0]
    return _symmetric(mass), column([bias])


def _symmetric(matrix: Scalar) -> Scalar:
    return ca.triu2symm(ca.triu(matrix))


def _is_rotor(tree: Tree, index: int) -> bool:
    """Whether a body is a balanced leaf, whose angle the inertial terms can do without."""
    joint = tree.joints[index - 1]
    is_leaf = all(body.parent != index for body in tree.bodies)
    balanced = tree.bodies[index].inertia.is_balanced(ORIGIN, joint.axis)
    return joint.kind == "revolute" and is_leaf and balanced


def _motion_axis(joint: Joint) -> Scalar:
    return constant(ORIGIN + joint.axis if joint.kind == "revolute" else joint.axis + ORIGIN)


def spatial_inertia(inertia: Inertia) -> Scalar:
    moment = ca.skew(constant(inertia.com)) * inertia.mass
    mass, rotary = constant(np.eye(3) * inertia.mass), constant(inertia.about(ORIGIN))
    return ca.blockcat([[mass, -moment], [moment, rotary]])


def _transform(joint: Joint, position: Scalar) -> Scalar:
    """Takes a motion vector from the parent's frame to the child's."""
    rotation, offset = constant(joint.origin.rotation), constant(joint.origin.position)
    if joint.kind == "revolute":
        rotation = rotation @ rotation_about(joint.axis, position)
    else:
        offset = offset + rotation @ constant(joint.axis) * position
    back = rotation.T
    return ca.blockcat([[back, -back @ ca.skew(offset)], [ca.SX(3, 3), back]])


def _cross(velocity: Scalar) -> Scalar:
    linear, angular = ca.skew(velocity[:3]), ca.skew(velocity[3:])
    return ca.blockcat([[angular, linear], [ca.SX(3, 3), angular]])
