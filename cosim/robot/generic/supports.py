"""The wheels and casters that a mechanism stands on, as its collision shapes show them."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import lowest
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.parts import Joint, Link, Skid, Wheel
from cosim.mechanism.pose import Pose, Vector, vector
from cosim.mechanism.shapes import Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.tree import rigid_tree
from cosim.robot.generic.wheel_alignment import ROUNDING
from cosim.symbolic.expressions import evaluate

# [m] The crown that the engine gives every wheel but a lone one or a sphere.
ENGINE_CROWN = 0.001
_NEAR = 0.1  # of its radius: a round part this near the lowest point is meant to touch
_LOPSIDED = 0.25  # a limb reaches less than this share as far to one side as to the other


class Stance:
    """A mechanism with its root upright at the origin and every joint at zero."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, self._tree = mechanism, rigid_tree(mechanism)
        zeros = {joint.name: 0.0 for joint in self._tree.joints}
        self._motion = Motion(self._tree, State().root, zeros, zeros)
        self._heights = {
            (link.name, shape): self._height(link.name, shape)
            for link in mechanism.links
            for shape in link.collisions
        }
        self.ground = min(self._heights.values(), default=0.0)

    def up(self, link: str) -> Vector:
        """In a link's axes."""
        return vector(evaluate(self._motion.link(link).rotation[2, :].T).ravel())

    def wheels(self) -> list[Wheel]:
        """Round links on the ground that turn on an axle, or that alone carry the robot."""
        found = []
        for link in self._mechanism.links:
            wheel = self.as_wheel(link)
            if not wheel or not self._is_down(link.name, link.collisions[0], wheel.radius):
                continue
            alone = sum(self._is_down(*key, wheel.radius) for key in self._heights) == 1
            level = abs(evaluate(self._motion.link(link.name).direction(wheel.axis))[2]) < 0.7
            if level and (alone or self._on_axle(wheel)):
                found.append(wheel)
        return found

    def casters(self, excepted: Collection[str]) -> list[tuple[str, Shape]]:
        """Spheres on the ground or, if all are a little above it, the one that it tips onto."""
        raised = {
            (link, shape): (height - self.ground) / shape.geometry.radius
            for (link, shape), height in self._heights.items()
            if link not in excepted and isinstance(shape.geometry, Sphere)
        }
        near = [key for key, share in raised.items() if share <= _NEAR]
        level = [key for key in near if raised[key] < ROUNDING]
        if level or len(near) < 2:
            return level or near
        links = self._mechanism.links
        moment = sum(k.inertia.mass * self._point(k.name, k.inertia.com) for k in links)
        centre = np.divide(moment, self._mechanism.mass or 1.0)
        return [min(near, key=lambda k: math.dist(self._point(k[0], k[1].pose.position), centre))]

    def rollers(self) -> list[str]:
        """Links of any shape that turn without end and reach the ground, other than legs."""
        return [
            link.name
            for link in self._mechanism.links
            if self._axles(link.name, own=True)
            and (wheel := self.outline(link))
            and any(self._is_down(link.name, shape, wheel.radius) for shape in link.collisions)
            and not self._is_limb(link.name)
        ]

    def as_wheel(self, link: Link) -> Wheel | None:
        """The wheel that a link is, if it collides as one sphere or one cylinder."""
        if len(link.collisions) != 1:
            return None
        geometry, pose = link.collisions[0].geometry, link.collisions[0].pose
        if isinstance(geometry, Sphere):
            axes = [axle.direction((0, 0, 1)) for axle in self._axles(link.name)]
            axis, crown = axes[0] if axes else (0.0, 1.0, 0.0), geometry.radius
        elif isinstance(geometry, Cylinder):
            axis, crown = pose.direction((0, 0, 1)), min(ENGINE_CROWN, geometry.radius)
        else:
            return None
        wheel = Wheel(link.name, geometry.radius, crown, axis, pose.position)
        axle = self._on_axle(wheel)
        return replace(wheel, axis=axle.direction((0, 0, 1))) if axle else wheel

    def outline(self, link: Link) -> Wheel | None:
        """The wheel that a link's meshes sweep about its axle; of radius 0 if it has none."""
        if wheel := self.as_wheel(link):
            return wheel
        if not (axles := self._axles(link.name, own=True)):
            return None
        axle, points = axles[0], []
        for shape in link.collisions:
            if isinstance(shape.geometry, Mesh):
                pose = axle.inverse() @ shape.pose
                points.append(shape.geometry.vertices @ pose.rotation.T + pose.position)
        x, y, z = np.concatenate(points or [np.zeros((1, 3))]).T
        radii = np.hypot(x, y)
        tread = z[radii >= 0.99 * radii.max()]
        centre = axle.point((0.0, 0.0, (tread.min() + tread.max()) / 2))
        return Wheel(link.name, float(radii.max()), ENGINE_CROWN, axle.direction((0, 0, 1)), centre)

    def _is_limb(self, link: str) -> bool:
        """Whether a link's shapes lie mostly to one side of its joint, as no wheel's do."""
        axle, shapes = self._axles(link, own=True)[0], self._mechanism.link(link).collisions
        for turn in np.arange(4) * math.pi / 4:
            reaches = []
            for side in (turn, turn + math.pi):
                spoke = Pose.along((math.cos(side), math.sin(side), 0.0))
                frame = State().root.moved((axle @ spoke).inverse())
                lows = (evaluate(lowest(s.geometry, frame.moved(s.pose))).item() for s in shapes)
                reaches.append(-min(lows))
            if min(reaches) < _LOPSIDED * max(reaches):
                return True
        return False

    def _point(self, link: str, point: Vector) -> Array:
        return evaluate(self._motion.link(link).point(point)).ravel()

    def _height(self, link: str, shape: Shape) -> float:
        frame = self._motion.link(link).moved(shape.pose)
        return float(evaluate(lowest(shape.geometry, frame)).item())

    def _is_down(self, link: str, shape: Shape, radius: float) -> bool:
        return self._heights[link, shape] - self.ground <= _NEAR * radius

    def _axles(self, link: str, own: bool = False) -> list[Pose]:
        """In a link's frame, z along its body's endless joint and, unless `own`, the root's."""
        index, placed = self._tree.placements[link]
        axles = []
        for number, body in enumerate(self._tree.bodies):
            if (joint := body.joint) and joint.kind == "revolute" and not joint.limits:
                if number == index:
                    axles.append(placed.inverse() @ Pose.along(joint.axis))
                elif body.parent == index == 0 and not own:
                    axles.append(placed.inverse() @ joint.origin @ Pose.along(joint.axis))
        return axles

    def _on_axle(self, wheel: Wheel) -> Pose | None:
        for axle in self._axles(wheel.link):
            back = axle.inverse()
            off = math.hypot(*back.point(wheel.centre)[:2]) / wheel.radius
            if max(off, math.hypot(*back.direction(wheel.axis)[:2])) < ROUNDING:
                return axle
        return None


def with_caster(mechanism: Mechanism, name: str, ball: Shape) -> Mechanism:
    """Make a sphere a skid. One among other shapes moves to a massless link of its own."""
    assert isinstance(ball.geometry, Sphere)
    link, links, joints = mechanism.link(name), mechanism.links, mechanism.joints
    if others := tuple(shape for shape in link.collisions if shape is not ball):
        taken = {part.name for part in links} | {part.name for part in joints}
        names = (f"{link.name}_caster{n if n > 1 else ''}" for n in range(1, len(taken) + 2))
        name = next(name for name in names if name not in taken)
        links = tuple(replace(k, collisions=others) if k is link else k for k in links)
        links += (Link(name, collisions=(ball,)),)
        joints += (Joint(name, "fixed", link.name, name),)
    skid = Skid(name, ball.pose.position, ball.geometry.radius)
    return replace(mechanism, links=links, joints=joints, skids=(*mechanism.skids, skid))


def engine_crown(wheel: Wheel, alone: bool) -> float:
    """The crown nearest to a wheel's that the engine can honour."""
    if wheel.crown == wheel.radius or alone:
        return wheel.crown
    return wheel.radius if wheel.crown > wheel.radius / 2 else min(ENGINE_CROWN, wheel.radius)
