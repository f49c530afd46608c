"""Signed distances from a point to the surface and to solids, with their gradients."""

from collections.abc import Callable

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import NORMAL
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Shape, Sphere
from cosim.mechanism.world import Bump
from cosim.symbolic.expressions import column, constant

# From a point to its distance from a convex solid, negative inside, and the outward unit normal.
Field = Callable[[Scalar], tuple[Scalar, Scalar]]


def surface(point: Scalar) -> tuple[Scalar, Scalar]:
    """The field of the endless surface."""
    return point[2], NORMAL


def obstacle_field(obstacle: Shape) -> Field:
    """A mesh is taken as its bounding box."""
    geometry, pose = obstacle.geometry, obstacle.pose
    if isinstance(geometry, Bump):
        centre, radius = constant(pose.point(geometry.centre)), geometry.radius
        return lambda point: _rounded(point - centre, radius)
    return placed_field(geometry, constant(pose.rotation), constant(pose.position))


def placed_field(geometry: Geometry, rotation: Scalar, position: Scalar) -> Field:
    """The field of a geometry, whose sizes may be expressions, in a frame."""

    def field(point: Scalar) -> tuple[Scalar, Scalar]:
        distance, normal = _local(rotation.T @ (point - position), geometry)
        return distance, rotation @ normal

    return field


def direction(vector: Scalar) -> tuple[Scalar, Scalar]:
    """A vector's length and its unit vector, which for a zero vector is the first axis."""
    length = ca.norm_2(vector)
    none = length == 0
    return length, ca.vertcat(vector[0] + none, vector[1:]) / (length + none)


def side(value: Scalar) -> Scalar:
    """The sign, with zero counted as positive."""
    return 1 - 2 * (value < 0)


def _local(point: Scalar, geometry: Geometry) -> tuple[Scalar, Scalar]:
    match geometry:
        case Sphere(radius):
            return _rounded(point, radius)
        case Capsule(radius, length):
            past_end = point[2] - ca.fmin(ca.fmax(point[2], -length / 2), length / 2)
            return _rounded(column([point[0], point[1], past_end]), radius)
        case Box(size):
            return _box(point, column(size) / 2)
        case Cylinder(radius, length):
            out, spoke = direction(point[:2])
            distance, normal = _box(column([out, point[2]]), column([radius, length / 2]))
            return distance, ca.vertcat(normal[0] * spoke, normal[1])
        case Mesh(vertices):
            low, high = constant(vertices.min(axis=0)), constant(vertices.max(axis=0))
            return _box(point - (low + high) / 2, (high - low) / 2)


def _rounded(offset: Scalar, radius: Scalar) -> tuple[Scalar, Scalar]:
    length, normal = direction(offset)
    return length - radius, normal


def _box(point: Scalar, half: Scalar) -> tuple[Scalar, Scalar]:
    """In any number of dimensions. Inside, the nearest face gives the normal."""
    beyond = ca.fabs(point) - half
    most = ca.mmax(beyond)
    inside, nearest, taken = most <= 0, [], 0
    for index in reversed(range(point.numel())):
        nearest.append((beyond[index] == most) * (1 - taken))
        taken = taken + nearest[-1]
    outside = ca.fmax(beyond, 0)
    # The root is kept away from zero, where it has no derivative.
    length = ca.sqrt(ca.sumsqr(outside) + inside)
    normal = ca.if_else(inside, column(reversed(nearest)), outside / length)
    return ca.if_else(inside, most, length), side(point) * normal
