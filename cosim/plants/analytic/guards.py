"""The edges of the exact model: joint stops, and contacts that it does not have."""

import math

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.collisions import ball_of, colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import bounding_radius, lowest, thickness
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.mechanism.parts import Wheel
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.world import Bump, World
from cosim.plants.analytic.model import Guard
from cosim.symbolic.expressions import column, constant, function

_ROUNDING = 1e-9  # [m or rad] so that starting exactly at a stop is not past it
# A rim that lies flat has no single point of contact, and that point races round as it nears this.
_FLAT = math.radians(3)


def clearances(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    guards = []
    for joint in mechanism.movable_joints:
        if joint.limits:
            position, (lower, upper) = motion.joints[joint.name], joint.limits
            margin = ca.fmin(position - lower, upper - position) + _ROUNDING
            guards.append(Guard(margin, f"joint {joint.name!r} reached its stop"))
    if mechanism.world.has_surface:
        guards += _surface(mechanism, motion)
    return guards + _obstacles(mechanism, motion)


def _surface(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    world, guards = mechanism.world, []
    supports = [*mechanism.wheels, *map(ball_of, mechanism.skids)]
    for support in supports if world.board else ():
        margin = _ROUNDING - _overhang(_foot(support, motion), world)
        guards.append(Guard(margin, f"link {support.link!r} passed the edge of the board"))
    for wheel in mechanism.wheels:
        if wheel.crown < wheel.radius:
            axle = motion.link(wheel.link).direction(wheel.axis)
            margin = math.cos(_FLAT) - ca.fabs(axle[2])
            guards.append(Guard(margin, f"wheel {wheel.link!r} fell flat"))
    for link in colliding_links(mechanism):
        if all(link.name != support.link for support in supports):
            frame, heights = motion.link(link.name), []
            for shape in link.collisions:
                placed = frame.moved(shape.pose)
                height = lowest(shape.geometry, placed)
                if world.board:
                    beside = _overhang(placed.position, world) - bounding_radius(shape.geometry)
                    height = ca.fmax(height, beside)
                heights.append(height)
            margin = ca.mmin(ca.vertcat(*heights)) + _ROUNDING
            what = "came within reach of the board" if world.board else f"touched the {world.kind}"
            guards.append(Guard(margin, f"link {link.name!r} {what}"))
    return guards


def _foot(wheel: Wheel, motion: Motion) -> Scalar:
    """The centre of the rim's cross-section above the point of contact."""
    frame = motion.link(wheel.link)
    if wheel.crown == wheel.radius:
        return frame.point(wheel.centre)
    axle = frame.direction(wheel.axis)
    spoke = (NORMAL - axle[2] * axle) / ca.hypot(axle[0], axle[1])
    return frame.point(wheel.centre) - (wheel.radius - wheel.crown) * spoke


def _overhang(point: Scalar, world: World) -> Scalar:
    """How far a point is beyond the board's nearest edge; negative over the board."""
    return ca.mmax(ca.fabs(point[:2]) - constant(world.board) / 2)


def _obstacles(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    """Each shape of the robot is taken as the sphere around it, so a guard may trip early."""
    world, guards = mechanism.world, []
    bumps = [shape for shape in world.obstacles if isinstance(shape.geometry, Bump)]
    groups = [("the uneven ground", bumps)] if bumps else []
    groups += [
        (f"obstacle {shape.name!r}" if shape.name else "an obstacle", [shape])
        for shape in world.obstacles
        if not isinstance(shape.geometry, Bump)
    ]
    centre = ca.SX.sym("centre", 3)
    for name, shapes in groups:
        distance = function([centre], [ca.mmin(column(_distance(centre, s) for s in shapes))])
        depth = min(thickness(shape.geometry) for shape in shapes) / 2 + _ROUNDING
        for link in colliding_links(mechanism):
            if not world.floating and motion.tree.placements[link.name][0] == 0:
                continue
            frame = motion.link(link.name)
            gaps, hastes = [], []
            for shape in link.collisions:
                placed = frame.moved(shape.pose)
                away = distance(placed.position)
                gaps.append(away - bounding_radius(shape.geometry))
                hastes.append(ca.norm_2(placed.velocity) / (ca.fmax(away, 0) + depth))
            margin, haste = ca.mmin(column(gaps)) + _ROUNDING, ca.mmax(column(hastes))
            guards.append(Guard(margin, f"link {link.name!r} came within reach of {name}", haste))
    return guards


def _distance(point: Scalar, obstacle: Shape) -> Scalar:
    """From a point to an obstacle; zero or less inside it. A mesh is taken as its bounding box."""
    geometry, pose = obstacle.geometry, obstacle.pose
    if isinstance(geometry, Bump):
        return ca.norm_2(point - constant(pose.point(geometry.centre))) - geometry.radius
    local = constant(pose.rotation.T) @ (point - constant(pose.position))
    match geometry:
        case Sphere(radius):
            return ca.norm_2(local) - radius
        case Capsule(radius, length):
            past_end = ca.fmax(ca.fabs(local[2]) - length / 2, 0)
            return ca.norm_2(column([local[0], local[1], past_end])) - radius
        case Box(size):
            beyond = ca.fabs(local) - constant(size) / 2
        case Cylinder(radius, length):
            beyond = column([ca.norm_2(local[:2]) - radius, ca.fabs(local[2]) - length / 2])
        case Mesh(vertices):
            beyond = ca.fmax(local - vertices.max(axis=0), constant(vertices.min(axis=0)) - local)
    return ca.norm_2(ca.fmax(beyond, 0))
