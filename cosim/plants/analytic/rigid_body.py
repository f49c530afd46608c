"""The unconstrained equations of a tree, M(q) a + bias(q, v) = forces.

Spatial vectors are (linear, angular) in each body's own axes. The velocities v are the root's
spatial velocity, if it floats, then the joint rates in the tree's order.
"""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.bodies import Tree
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import ORIGIN
from cosim.plants.analytic.articulated import Articulated, Hinge, symmetric
from cosim.plants.analytic.factoring import Eliminated, Factors
from cosim.symbolic.expressions import column, constant, rotation_about
from cosim.symbolic.inlining import inlined

# With more joints than this between the root and a body, on average, the recursion takes fewer
# operations than forming the mass matrix and eliminating. Short of it, constraints cost it more.
_DEEP = 5


class RigidBodies:
    """A tree at these joint positions. `armatures` has a row for each velocity."""

    def __init__(
        self,
        tree: Tree,
        inertias: Sequence[Scalar],
        positions: Scalar,
        armatures: Scalar,
        floating: bool,
    ) -> None:
        self._inertias, self._armatures, self._base = inertias, armatures, 6 if floating else 0
        self._hinges = [
            _hinge(tree.bodies[i].parent, joint, 0.0 if _is_rotor(tree, i) else positions[i - 1])
            for i, joint in enumerate(tree.joints, 1)
        ]

    def bias(self, velocities: Scalar, gravity: Scalar) -> Scalar:
        """By Newton and Euler. `gravity` is in the root's axes."""
        base, inertias = self._base, self._inertias
        root = velocities[:6] if base else ca.SX.zeros(6)
        motions = [(root, ca.vertcat(-gravity, ca.SX.zeros(3)))]
        for i, hinge in enumerate(self._hinges):
            rate = velocities[base + i]
            motions.append(_carried(*motions[hinge.parent], hinge.transform, hinge.axis, rate))
        forces = [_needed(each, *motion) for each, motion in zip(inertias, motions, strict=True)]
        efforts = []
        for i, (parent, axis, _, _, transform) in reversed(list(enumerate(self._hinges))):
            effort, forces[parent] = _borne(forces[i + 1], forces[parent], transform, axis)
            efforts.append(effort)
        return column([*forces[: bool(base)], *reversed(efforts)])

    def mass(self) -> Scalar:
        """The matrix, from composite bodies."""
        base, inertias, size = self._base, list(self._inertias), self._armatures.numel()
        # What a unit acceleration of each joint beyond a body asks of it, and those joints' rows.
        wrenches: list[list[Scalar]] = [[] for _ in inertias]
        beyond: list[list[int]] = [[] for _ in inertias]
        mass = ca.SX(size, size)
        for i, (parent, axis, _, _, transform) in reversed(list(enumerate(self._hinges))):
            own, inertias[parent] = _composite(inertias[i + 1], inertias[parent], transform, axis)
            block, rows = ca.horzcat(own, *wrenches[i + 1]), [base + i, *beyond[i + 1]]
            mass[base + i, rows] = axis.T @ block
            wrenches[parent].append(transform.T @ block)
            beyond[parent] += rows
        if base:
            mass[:6, [*range(6), *beyond[0]]] = ca.horzcat(inertias[0], *wrenches[0])
        return symmetric(mass) + ca.diag(self._armatures) if size else mass

    def factors(self) -> Factors:
        """Of the mass matrix, by whichever way takes fewer operations."""
        depths = [0]
        for hinge in self._hinges:
            depths.append(depths[hinge.parent] + 1)
        if sum(depths) > _DEEP * len(self._hinges):
            return Articulated(self._hinges, self._inertias, self._armatures, self._base)
        return Eliminated(self.mass())


def spatial_inertia(inertia: Inertia) -> Scalar:
    return _spatial(inertia.mass, constant(inertia.com), constant(inertia.about(ORIGIN)))


@inlined
def _spatial(mass: Scalar, centre: Scalar, rotary: Scalar) -> Scalar:
    moment = ca.skew(centre) * mass
    return ca.densify(ca.blockcat([[ca.SX.eye(3) * mass, -moment], [moment, rotary]]))


def _is_rotor(tree: Tree, index: int) -> bool:
    """Whether a body is a balanced leaf, whose angle the inertial terms can do without."""
    joint = tree.joints[index - 1]
    if joint.kind != "revolute" or any(body.parent == index for body in tree.bodies):
        return False
    return tree.bodies[index].inertia.is_balanced(ORIGIN, joint.axis)


def _hinge(parent: int, joint: Joint, position: Scalar) -> Hinge:
    moved = _turned if joint.kind == "revolute" else _slid
    rotation, offset = constant(joint.origin.rotation), constant(joint.origin.position)
    return Hinge(parent, *moved(rotation, offset, constant(joint.axis), position))


@inlined
def _turned(rotation: Scalar, offset: Scalar, axis: Scalar, angle: Scalar) -> tuple[Scalar, ...]:
    return column([0, 0, 0, axis]), *_transforms(rotation @ rotation_about(axis, angle), offset)


@inlined
def _slid(rotation: Scalar, offset: Scalar, axis: Scalar, travel: Scalar) -> tuple[Scalar, ...]:
    return column([axis, 0, 0, 0]), *_transforms(rotation, offset + rotation @ axis * travel)


def _transforms(rotation: Scalar, offset: Scalar) -> list[Scalar]:
    """The shift, the turn and their product, which takes a motion vector to the child's frame."""
    one = ca.SX.eye(3)
    shift = ca.blockcat([[one, -ca.skew(offset)], [ca.SX(3, 3), one]])
    turn = ca.diagcat(rotation.T, rotation.T)
    return [ca.densify(each) for each in (shift, turn, turn @ shift)]


@inlined
def _carried(
    velocity: Scalar, acceleration: Scalar, transform: Scalar, axis: Scalar, rate: Scalar
) -> tuple[Scalar, Scalar]:
    """A body's velocity and acceleration from its parent's, if its joint keeps its rate."""
    own = transform @ velocity + axis * rate
    return own, transform @ acceleration + _cross(own) @ (axis * rate)


@inlined
def _needed(inertia: Scalar, velocity: Scalar, acceleration: Scalar) -> Scalar:
    return inertia @ acceleration - _cross(velocity).T @ (inertia @ velocity)


@inlined
def _borne(force: Scalar, parents: Scalar, transform: Scalar, axis: Scalar) -> tuple[Scalar, ...]:
    return ca.dot(axis, force), parents + transform.T @ force


@inlined
def _composite(own: Scalar, parents: Scalar, transform: Scalar, axis: Scalar) -> tuple[Scalar, ...]:
    return own @ axis, parents + symmetric(transform.T @ own @ transform)


def _cross(velocity: Scalar) -> Scalar:
    linear, angular = ca.skew(velocity[:3]), ca.skew(velocity[3:])
    return ca.blockcat([[angular, linear], [ca.SX(3, 3), angular]])
