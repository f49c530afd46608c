"""The contact of two features, whose numbers are expressions in world axes.

Matrices that a feature holds as rows are given here as columns.
"""

from typing import Any, NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.shapes import Box, Cylinder
from cosim.mechanism.touching.distance import Field, direction, placed_field, side, surface
from cosim.mechanism.touching.features import Ball, Edge, Face, Rim, Solid
from cosim.mechanism.touching.touch import Touch, ball_touch, levelled, rim_on_surface, rim_touch
from cosim.symbolic.expressions import column, constant

NEVER = 1e30
# [m] An edge or a face that is further than this behind another is taken for the shape's far side.
_DEEPEST = 5e-4
_FLUSH = 1e-5  # [m] lines this near are level with each other
_PARALLEL = 1e-3  # [rad] the ends of parallel edges carry them


class Meeting(NamedTuple):
    touch: Touch  # its normal points into the first feature
    # [m] How far the shapes must move before this is where they meet; it may be `NEVER`.
    miss: Scalar = -1.0


def meeting(first: Any, second: Any, branch: Scalar) -> Meeting:
    """`second` is None for the surface. `branch`, ±1, is which of two crossings of a rim."""
    match first, second:
        case Ball(), None:
            return Meeting(ball_touch(first.centre, first.radius, surface))
        case Rim(), None:
            centre, axis, radius = first.centre, first.axes[:, 2], first.radius
            touch = rim_on_surface(centre, axis, radius, first.crown)
            return Meeting(touch if first.wheel else levelled(touch, centre, axis, radius))
        case Ball(), Solid():
            field = _field(second, second.axes, second.centre)
            return Meeting(ball_touch(first.centre, first.radius, field))
        case Rim(), Solid():
            return _rim_on_solid(first, second)
        case Ball(), Face():
            return _ball_on_face(first, second)
        case Ball(), Edge():
            return _ball_on_edge(first, second)
        case Rim(), Edge():
            return _chord(first, second, branch)
    return _crossing(first, second)


def _only(condition: Scalar) -> Scalar:
    return ca.if_else(condition, -1.0, NEVER)


def _field(solid: Any, rotation: Scalar, position: Scalar) -> Field:
    x, y, z = (solid.half[index] for index in range(3))
    core = Cylinder(x, 2 * z) if solid.cylinder else Box((2 * x, 2 * y, 2 * z))

    def field(point: Scalar) -> tuple[Scalar, Scalar]:
        distance, normal = placed_field(core, rotation, position)(point)
        return distance - solid.radius, normal

    return field


def _rim_on_solid(rim: Any, solid: Any) -> Meeting:
    """It is sought in the solid's axes, where each trial costs least."""
    field = _field(solid, constant([[1, 0, 0], [0, 1, 0], [0, 0, 1]]), constant([0, 0, 0]))
    centre, axes = solid.axes.T @ (rim.centre - solid.centre), solid.axes.T @ rim.axes
    touch = rim_touch(centre, rim.radius * axes[:, 0], rim.radius * axes[:, 1], rim.crown, field)
    gap, normal, point = levelled(touch, centre, axes[:, 2], rim.radius, rim.crown)
    # Levelling moves the point off a solid that is against the rim's side, and not its outside.
    on_solid = field(point)[0] - gap < 2e-3 * rim.radius + ca.fabs(gap)
    touch = Touch(gap, solid.axes @ normal, solid.axes @ point + solid.centre)
    return Meeting(touch, _only(on_solid))


def _ball_on_face(ball: Any, face: Any) -> Meeting:
    spokes, offset = [face.spokes[:, index] for index in range(3)], ball.centre - face.centre
    normal = direction(ca.cross(spokes[0], spokes[1]))[1]
    height = ca.dot(offset, normal)
    inwards = [direction(ca.cross(normal, spokes[i] - spokes[i - 1]))[1] for i in range(3)]
    inside = ca.mmin(column(ca.dot(offset - s, n) for s, n in zip(spokes, inwards, strict=True)))
    touch = Touch(height - ball.radius, normal, ball.centre - ball.radius * normal)
    over = inside + 1e-9 > ca.fmax(-2 * height, 0)
    return Meeting(touch, _only(over * (height > -_DEEPEST)))


def _ball_on_edge(ball: Any, edge: Any) -> Meeting:
    offset = ball.centre - edge.centre
    along = ca.dot(offset, edge.half) / ca.sumsqr(edge.half)
    distance, normal = direction(offset - _clamped(along) * edge.half)
    touch = Touch(distance - ball.radius - edge.radius, normal, ball.centre - ball.radius * normal)
    return Meeting(touch, _only((ca.fabs(along) < 1) * _faces(edge, normal)))


def _crossing(one: Any, other: Any) -> Meeting:
    """Two edges, as endless lines until one slides off the other's end."""
    (length, along), (other_length, other_along) = direction(one.half), direction(other.half)
    sine, normal = direction(ca.cross(along, other_along))
    offset, radii = one.centre - other.centre, one.radius + other.radius
    normal *= side(ca.dot(normal, ca.if_else(radii > 0, offset, other.outward - one.outward)))
    apart, cosine = ca.dot(normal, offset), ca.dot(along, other_along)
    lead, other_lead = ca.dot(offset, along), ca.dot(offset, other_along)
    at = (cosine * other_lead - lead) / ca.fmax(sine**2, 1e-20)
    other_at = other_lead + cosine * at
    inside = ca.fmin(length - ca.fabs(at), other_length - ca.fabs(other_at))
    # The nearest points of the edges themselves.
    other_end = other_length * _clamped(
        (other_lead + cosine * length * _clamped(at / length)) / other_length
    )
    end = length * _clamped((cosine * other_end - lead) / length)
    distance, away = direction(offset + end * along - other_end * other_along)
    off = (inside < 0) * _faces(other, away) * _faces(one, -away) + (sine < _PARALLEL / 10) > 0
    facing = _faces(other, normal) * _faces(one, -normal) * (sine > _PARALLEL) * (1 - off)
    crossed = (inside > ca.fmax(-2 * apart, 0)) * (apart > -_DEEPEST)
    # A face that slides over an edge is about to rest on its own edges.
    miss = ca.if_else(crossed, -1.0, ca.if_else(ca.fabs(apart) < _FLUSH, -inside, NEVER))
    normal = ca.if_else(off, away, normal)
    point = one.centre + ca.if_else(off, end, at) * along - one.radius * normal
    touch = Touch(ca.if_else(off, distance, apart) - radii, normal, point)
    return Meeting(touch, ca.if_else(facing, miss, NEVER))


def _chord(rim: Any, edge: Any, branch: Scalar) -> Meeting:
    """An edge that lies across a rim's side touches it twice. Each is a crossing with a tangent."""
    axis, (length, along), offset = rim.axes[:, 2], direction(edge.half), edge.centre - rim.centre
    slope = ca.dot(along, axis)
    run, start = along - slope * axis, offset - ca.dot(offset, axis) * axis
    square, lead = ca.fmax(ca.sumsqr(run), 1e-20), ca.dot(start, run)
    half = ca.sqrt(ca.fmax(lead**2 - square * (ca.sumsqr(start) - rim.radius**2), 0))
    at = (branch * half - lead) / square
    spoke = direction(start + at * run)[1]
    between = rim.radius * spoke - offset - at * along
    normal, radii = direction(ca.cross(along, ca.cross(axis, spoke)))[1], rim.crown + edge.radius
    normal *= side(ca.dot(normal, ca.if_else(radii > 0, between, edge.outward)))
    apart = ca.dot(normal, between)
    touch = Touch(apart - radii, normal, rim.centre + rim.radius * spoke - rim.crown * normal)
    flat = ca.fabs(slope) < ca.fmin(0.05, half / rim.radius / 4)
    crossed = (length - ca.fabs(at) > ca.fmax(-2 * apart, 0)) * (apart > -_DEEPEST)
    return Meeting(touch, _only(flat * crossed * _faces(edge, normal)))


def _faces(edge: Any, normal: Scalar) -> Scalar:
    return ca.dot(edge.outward, normal) >= edge.spread


def _clamped(value: Scalar) -> Scalar:
    return ca.fmin(ca.fmax(value, -1), 1)
