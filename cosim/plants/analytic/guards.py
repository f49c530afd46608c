"""The edges of the ideal equations: joint stops, and contacts that they do not have."""

import math
from itertools import product

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.collisions import ball_of, colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import bounding_radius, lowest, thickness
from cosim.mechanism.kinematics import NORMAL, Frame, Motion
from cosim.mechanism.parts import Wheel
from cosim.mechanism.shapes import Geometry, Mesh
from cosim.mechanism.touching.distance import obstacle_field
from cosim.mechanism.touching.hull import corners
from cosim.mechanism.touching.touch import FALLEN
from cosim.mechanism.world import Bump, World
from cosim.plants.analytic.model import Guard
from cosim.symbolic.expressions import column, constant, function, subroutine

_ROUNDING = 1e-9  # [m or rad] so that starting exactly at a stop is not past it


def clearances(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    guards = []
    for joint in mechanism.movable_joints:
        if joint.limits:
            position, (lower, upper) = motion.joints[joint.name], joint.limits
            margin = ca.fmin(position - lower, upper - position) + _ROUNDING
            guards.append(Guard(margin, f"joint {joint.name!r} reached its stop"))
    if mechanism.world.has_surface:
        guards += _surface(mechanism, motion)
    return guards + _obstacles(mechanism, motion) + _self_collisions(mechanism, motion)


def _surface(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    world, guards = mechanism.world, []
    depths: dict[bytes, Scalar] = {}
    supports = [*mechanism.wheels, *map(ball_of, mechanism.skids)]
    for support in supports if world.board else ():
        margin = _ROUNDING - _overhang(_foot(support, motion), world)
        guards.append(Guard(margin, f"link {support.link!r} passed the edge of the board"))
    for wheel in mechanism.wheels:
        if wheel.crown < wheel.radius:
            axle = motion.link(wheel.link).direction(wheel.axis)
            margin = math.cos(FALLEN) - ca.fabs(axle[2])
            guards.append(Guard(margin, f"wheel {wheel.link!r} fell flat"))
    for link in colliding_links(mechanism):
        if all(link.name != support.link for support in supports):
            frame, heights = motion.link(link.name), []
            for shape in link.collisions:
                placed = frame.moved(shape.pose)
                height = _lowest(shape.geometry, placed, depths)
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
        distance = function(
            [centre], [ca.mmin(column(obstacle_field(s)(centre)[0] for s in shapes))]
        )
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


def _self_collisions(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    """Again by the sphere around each shape."""
    if not mechanism.self_collisions:
        return []
    shapes, guards = {link.name: link.collisions for link in colliding_links(mechanism)}, []
    for one, other in mechanism.self_collisions:
        gaps, hastes = [], []
        for a, b in product(shapes.get(one, ()), shapes.get(other, ())):
            here, there = motion.link(one).moved(a.pose), motion.link(other).moved(b.pose)
            away = ca.norm_2(here.position - there.position)
            gaps.append(away - bounding_radius(a.geometry) - bounding_radius(b.geometry))
            depth = (thickness(a.geometry) + thickness(b.geometry)) / 2 + _ROUNDING
            hastes.append(ca.norm_2(here.velocity - there.velocity) / ca.fmax(away, depth))
        if gaps:
            margin, haste = ca.mmin(column(gaps)) + _ROUNDING, ca.mmax(column(hastes))
            guards.append(Guard(margin, f"link {one!r} came within reach of link {other!r}", haste))
    return guards


def _lowest(geometry: Geometry, frame: Frame, depths: dict[bytes, Scalar]) -> Scalar:
    """A mesh is thinned to the corners of its hull, and lowered by what that leaves out.

    `depths` keeps a subroutine for each mesh, so that its copies add nothing to compile.
    """
    if not isinstance(geometry, Mesh):
        return lowest(geometry, frame)
    kept, error = corners(geometry.vertices)
    if (key := kept.tobytes()) not in depths:
        up = ca.SX.sym("up", 3)
        depths[key] = subroutine([up], [ca.mmin(constant(kept) @ up)])
    return frame.position[2] + depths[key](frame.rotation[2, :].T) - error
