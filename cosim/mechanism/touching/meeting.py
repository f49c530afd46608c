"""The contact of two features, whose numbers are expressions in world axes.

Matrices that a feature holds as rows are given here as columns.
"""

from typing import Any, NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.shapes import Box, Cylinder
from cosim.mechanism.touching.distance import Field, direction, placed_field, side, surface
from cosim.mechanism.touching.features import SLACK, Ball, Edge, Face, Rim, Solid
from cosim.mechanism.touching.touch import Touch, ball_touch, levelled, rim_on_surface, rim_touch
from cosim.symbolic.expressions import column, constant

NEVER = 1e30
_FLUSH = 1e-5  # [m] lines this near are level with each other
_FLATTISH = 0.12  # [rad] within this a rim's side may lie on something; levelling fades before it
_PARALLEL = 1e-3  # [rad] the ends of parallel edges carry them


class Meeting(NamedTuple):
    touch: Touch  # its normal points into the first feature
    # [m] How far the shapes must move before this is where they meet; it may be `NEVER`.
    miss: Scalar = -1.0
    # [m] How far an edge or a face is behind the other. If far, it may be on a shape's far side.
    behind: Scalar = 0.0


def meeting(first: Any, second: Any, branch: Scalar) -> Meeting:
    """`second` is None for the surface. `branch` is ±1 for each crossing of a flat rim, or None."""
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
            field = _field(second, ca.SX.eye(3), constant([0, 0, 0]))
            return _rim_against(first, field, second.axes, second.centre)
        case _, Face():
            return _on_face(first, second)
        case Ball(), Edge():
            return _ball_on_edge(first, second)
        case Rim(), Edge():
            return _rim_on_edge(first, second) if branch is None else _chord(first, second, branch)
        case Rim(), Rim():
            return _overlapping_ends(first, second, branch)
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


def _rim_against(rim: Any, field: Field, rotation: Scalar, position: Scalar) -> Meeting:
    """The field is in a frame of its own, where each trial of the search costs least."""
    centre, axes = rotation.T @ (rim.centre - position), rotation.T @ rim.axes
    touch = rim_touch(centre, rim.radius * axes[:, 0], rim.radius * axes[:, 1], rim.crown, field)
    gap, normal, point = levelled(touch, centre, axes[:, 2], rim.radius, rim.crown)
    # Levelling moves the point off a solid that is against the rim's side, and not its outside.
    on_solid = field(point)[0] - gap < 2e-3 * rim.radius + ca.fabs(gap)
    return Meeting(Touch(gap, rotation @ normal, rotation @ point + position), _only(on_solid))


def _rim_on_edge(rim: Any, edge: Any) -> Meeting:
    """A sharp edge, as the endless wedge that its two faces make."""
    length, along = direction(edge.half)
    angle = ca.acos(edge.spread) - SLACK
    cos, sin = ca.cos(angle), ca.sin(angle)

    def wedge(point: Scalar) -> tuple[Scalar, Scalar]:
        away = direction(point[:2])[1]
        normal = ca.if_else(away[0] > cos, away, column([cos, sin * side(point[1])]))
        return ca.dot(normal, point[:2]), ca.vertcat(normal, 0)

    axes = ca.horzcat(edge.outward, ca.cross(along, edge.outward), along)
    touch, miss, _ = _rim_against(rim, wedge, axes, edge.centre)
    inside = length - ca.fabs(ca.dot(touch.point - edge.centre, along))
    on_edge = (ca.dot(touch.normal, edge.outward) > cos + 1e-12) * (inside > 0) * (miss < 0)
    return Meeting(touch, _only(on_edge), -touch.gap)


def _on_face(feature: Any, face: Any) -> Meeting:
    spokes = [face.spokes[:, index] for index in range(3)]
    normal = direction(ca.cross(spokes[0], spokes[1]))[1]
    if isinstance(feature, Ball):
        height = ca.dot(feature.centre - face.centre, normal)
        touch = Touch(height - feature.radius, normal, feature.centre - feature.radius * normal)
    else:
        centre, axis, radius = feature.centre, feature.axes[:, 2], feature.radius
        height = ca.dot(centre - face.centre, normal) - radius * ca.norm_2(ca.cross(axis, normal))
        touch = levelled(Touch(height, normal, centre), centre, axis, radius)
    offset = touch.point - face.centre
    inwards = [direction(ca.cross(normal, spokes[i] - spokes[i - 1]))[1] for i in range(3)]
    inside = ca.mmin(column(ca.dot(offset - s, n) for s, n in zip(spokes, inwards, strict=True)))
    return Meeting(touch, _only(inside + 1e-9 > ca.fmax(-2 * height, 0)), -height)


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
    # Edges that cross only just short of an end are not what keeps the shapes apart.
    crossed = inside > ca.fmax(2 * (radii - apart), 0)
    # A face that slides over an edge is about to rest on its own edges.
    miss = ca.if_else(crossed, -1.0, ca.if_else(ca.fabs(apart - radii) < _FLUSH, -inside, NEVER))
    normal = ca.if_else(off, away, normal)
    point = one.centre + ca.if_else(off, end, at) * along - one.radius * normal
    touch = Touch(ca.if_else(off, distance, apart) - radii, normal, point)
    return Meeting(touch, ca.if_else(facing, miss, NEVER), -apart)


def _chord(rim: Any, edge: Any, branch: Scalar) -> Meeting:
    """An edge that lies across a rim's side touches it twice. Each is a crossing with a tangent."""
    axis, (length, along), offset = rim.axes[:, 2], direction(edge.half), edge.centre - rim.centre
    slope = ca.dot(along, axis)
    run, start = along - slope * axis, offset - ca.dot(offset, axis) * axis
    square, lead = ca.fmax(ca.sumsqr(run), 1e-20), ca.dot(start, run)
    half = ca.sqrt(ca.fmax(lead**2 - square * (ca.sumsqr(start) - rim.radius**2), 0))
    at = (branch * half - lead) / square
    spoke = direction(start + at * run)[1]
    # Newton's method, since where either is round they are nearest a little beside the crossing.
    for _ in range(4):
        between, tangent = rim.radius * spoke - offset, ca.cross(axis, spoke)
        between -= ca.dot(between, along) * along
        across = rim.radius * ca.sumsqr(ca.cross(tangent, along))
        bend = ca.fmax(across - ca.dot(between, spoke), across / 4 + 1e-12)
        turn = ca.dot(between, tangent) / bend
        spoke = direction(spoke - turn * tangent)[1]
    between = rim.radius * spoke - offset
    at = ca.dot(between, along)
    normal, radii = direction(ca.cross(along, ca.cross(axis, spoke)))[1], rim.crown + edge.radius
    normal *= side(ca.dot(normal, ca.if_else(radii > 0, between, edge.outward)))
    apart = ca.dot(normal, between)
    touch = Touch(apart - radii, normal, rim.centre + rim.radius * spoke - rim.crown * normal)
    flat = ca.fabs(slope) < ca.fmin(_FLATTISH, half / rim.radius / 2)
    crossed = length - ca.fabs(at) > ca.fmax(2 * (radii - apart), 0)
    return Meeting(
        touch, _only(flat * crossed * (ca.fabs(turn) < 1e-6) * _faces(edge, normal)), -apart
    )


def _overlapping_ends(one: Any, other: Any, branch: Scalar) -> Meeting:
    """The rims of two cylinders that lie end on end cross twice."""
    axis, other_axis, offset = one.axes[:, 2], other.axes[:, 2], other.centre - one.centre
    distance, towards = direction(offset - ca.dot(offset, axis) * axis)
    cos = (distance**2 + one.radius**2 - other.radius**2) / ca.fmax(
        2 * distance * one.radius, 1e-20
    )
    sin = ca.sqrt(ca.fmax(1 - cos**2, 0))
    spoke = direction(cos * towards + branch * sin * ca.cross(axis, towards))[1]
    for _ in range(5):
        out = one.radius * spoke - offset
        other_spoke = direction(out - ca.dot(out, other_axis) * other_axis)[1]
        between, tangent = out - other.radius * other_spoke, ca.cross(axis, spoke)
        sine, normal = direction(ca.cross(tangent, ca.cross(other_axis, other_spoke)))
        point = one.centre + one.radius * spoke
        turn = ca.dot(between, tangent) / ca.fmax(one.radius * sine**2, 1e-12)
        spoke = direction(spoke - turn * tangent)[1]
    normal *= side(ca.dot(normal, other_axis))
    apart, tilt = ca.dot(normal, between), ca.norm_2(ca.cross(axis, other_axis))
    flat = (tilt < ca.fmin(_FLATTISH, sine / 2)) * (ca.dot(axis, other_axis) < 0) * (sin > 0)
    found = (ca.fabs(turn) < 1e-6) * (sine > _PARALLEL)
    return Meeting(Touch(apart, normal, point), _only(flat * found), -apart)


def _faces(edge: Any, normal: Scalar) -> Scalar:
    return ca.dot(edge.outward, normal) >= edge.spread


def _clamped(value: Scalar) -> Scalar:
    return ca.fmin(ca.fmax(value, -1), 1)
