"""Forward kinematics, as expressions: where each link is and how it moves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.bodies import Tree
from cosim.mechanism.parts import Wheel
from cosim.mechanism.pose import Pose, Vector
from cosim.symbolic.expressions import constant, rotation_about, rotation_from_quaternion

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
        offset = self.direction(pose.position)
        rotation = self.rotation @ constant(pose.rotation)
        return Frame(
            rotation, self.position + offset, self.velocity_at(offset), self.angular_velocity
        )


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
        self.tree, self.joints, self.rates = tree, joints, rates
        self.bodies = [root]
        for body, joint in zip(tree.bodies[1:], tree.joints, strict=True):
            mount = self.bodies[body.parent].moved(joint.origin)
            axis = mount.direction(joint.axis)
            position, rate = joints[joint.name], rates[joint.name]
            if joint.kind == "revolute":
                rotation = mount.rotation @ rotation_about(joint.axis, position)
                spin = mount.angular_velocity + axis * rate
                frame = Frame(rotation, mount.position, mount.velocity, spin)
            else:
                travel = axis * position
                velocity = mount.velocity_at(travel) + axis * rate
                frame = Frame(
                    mount.rotation, mount.position + travel, velocity, mount.angular_velocity
                )
            self.bodies.append(frame)

    def link(self, name: str) -> Frame:
        body, pose = self.tree.placements[name]
        return self.bodies[body].moved(pose)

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
        total = 0
        for body, frame in zip(self.tree.bodies, self.bodies, strict=True):
            centre = frame.moved(body.inertia.frame)
            spin = centre.rotation.T @ centre.angular_velocity
            potential = -ca.dot(constant(gravity), centre.position)
            total += body.inertia.mass * (ca.sumsqr(centre.velocity) / 2 + potential)
            total += ca.dot(spin, constant(body.inertia.tensor) @ spin) / 2
        return total
