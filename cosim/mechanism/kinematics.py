"""Forward kinematics, as expressions: where each link is and how it moves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.mechanism.bodies import Tree
from cosim.mechanism.parts import Wheel
from cosim.mechanism.pose import Pose, Vector
from cosim.symbolic.expressions import constant, rotation_about, rotation_from_quaternion
from cosim.symbolic.inlining import inlined

NORMAL = constant([0, 0, 1])  # of the surface


@dataclass(frozen=True)
class Frame:
    """A moving frame. All vectors are in world axes; `velocity` is that of its origin."""

    rotation: Scalar
    position: Scalar
    velocity: Scalar
    angular_velocity: Scalar

    def direction(self, local: Vector) -> Scalar:
        return self.rotation @ constant(local)

    def point(self, local: Vector) -> Scalar:
        return self.position + self.direction(local)

    def velocity_at(self, offset: Scalar) -> Scalar:
        """The velocity of the material point at this world offset from the origin."""
        return self.velocity + ca.cross(self.angular_velocity, offset)

    def moved(self, pose: Pose) -> "Frame":
        """The frame that is fixed at `pose` within this one."""
        matrix = constant(np.column_stack([pose.rotation, pose.position]))
        rotation, position, velocity = _moved(*self._parts, matrix)
        return Frame(rotation, position, velocity, self.angular_velocity)

    @property
    def _parts(self) -> tuple[Scalar, Scalar, Scalar, Scalar]:
        return self.rotation, self.position, self.velocity, self.angular_velocity


@dataclass(frozen=True, kw_only=True)
class State:
    """The root link's motion in world axes, and each movable joint's by name."""

    position: Scalar = field(default_factory=lambda: constant([0, 0, 0]))
    quaternion: Scalar = field(default_factory=lambda: constant([1, 0, 0, 0]))
    velocity: Scalar = field(default_factory=lambda: constant([0, 0, 0]))
    angular_velocity: Scalar = field(default_factory=lambda: constant([0, 0, 0]))
    joints: Mapping[str, Scalar] = field(default_factory=dict)
    rates: Mapping[str, Scalar] = field(default_factory=dict)

    @property
    def root(self) -> Frame:
        rotation = rotation_from_quaternion(self.quaternion)
        return Frame(rotation, self.position, self.velocity, self.angular_velocity)


class Motion:
    """Every link's frame, given the root body's and the joints' positions and rates."""

    def __init__(
        self, tree: Tree, root: Frame, joints: Mapping[str, Scalar], rates: Mapping[str, Scalar]
    ) -> None:
        self.tree = tree
        self.joints = joints  # each joint's position, by name
        self.rates = rates  # each joint's rate, by name
        self.bodies = [root]
        self._links: dict[str, Frame] = {}
        for body, joint in zip(tree.bodies[1:], tree.joints, strict=True):
            mount = self.bodies[body.parent].moved(joint.origin)
            carried = _turned if joint.kind == "revolute" else _slid
            travel = constant(joint.axis), joints[joint.name], rates[joint.name]
            self.bodies.append(Frame(*carried(*mount._parts, *travel)))

    def link(self, name: str) -> Frame:
        """Return a link's frame and its motion, in world axes."""
        if name not in self._links:
            body, pose = self.tree.placements[name]
            self._links[name] = self.bodies[body].moved(pose)
        return self._links[name]

    def touch(self, wheel: Wheel) -> tuple[Scalar, Scalar]:
        """The height of a wheel's lowest point, and the velocity of the material there."""
        frame, offset = self.link(wheel.link), self.lowest(wheel)
        return frame.position[2] + offset[2], frame.velocity_at(offset)

    def lowest(self, wheel: Wheel) -> Scalar:
        """From the origin of a wheel's link to its lowest point, in world axes."""
        frame = self.link(wheel.link)
        offset = frame.direction(wheel.centre) - wheel.crown * NORMAL
        if wheel.crown < wheel.radius:
            axle = frame.direction(wheel.axis)
            spoke = NORMAL - axle[2] * axle
            offset -= (wheel.radius - wheel.crown) / ca.hypot(axle[0], axle[1]) * spoke
        return offset

    def energy(self, gravity: Vector) -> Scalar:
        """Kinetic plus gravitational [J], the latter counted from the origin."""
        total, down = 0, constant(gravity)
        for body, frame in zip(self.tree.bodies, self.bodies, strict=True):
            centre, tensor = frame.moved(body.inertia.frame), constant(body.inertia.tensor)
            total += _energy(*centre._parts, body.inertia.mass, tensor, down)
        return total


# Each of these takes a frame's rotation, position, velocity and angular velocity first.


@inlined
def _moved(r: Scalar, p: Scalar, v: Scalar, w: Scalar, pose: Scalar) -> tuple[Scalar, ...]:
    offset = r @ pose[:, 3]
    return r @ pose[:, :3], p + offset, v + ca.cross(w, offset)


@inlined
def _turned(
    r: Scalar, p: Scalar, v: Scalar, w: Scalar, axis: Scalar, angle: Scalar, rate: Scalar
) -> tuple[Scalar, ...]:
    return r @ rotation_about(axis, angle), p, v, w + r @ axis * rate


@inlined
def _slid(
    r: Scalar, p: Scalar, v: Scalar, w: Scalar, axis: Scalar, travel: Scalar, rate: Scalar
) -> tuple[Scalar, ...]:
    along = r @ axis
    return r, p + along * travel, v + ca.cross(w, along * travel) + along * rate, w


@inlined
def _energy(
    r: Scalar, p: Scalar, v: Scalar, w: Scalar, mass: Scalar, tensor: Scalar, gravity: Scalar
) -> Scalar:
    spin = r.T @ w
    return mass * (ca.sumsqr(v) / 2 - ca.dot(gravity, p)) + ca.dot(spin, tensor @ spin) / 2
