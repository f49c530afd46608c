"""How large and how thin a shape is, and how low it reaches."""

import math

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Scalar
from cosim.mechanism.kinematics import Frame
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Sphere
from cosim.symbolic.expressions import constant
from cosim.symbolic.tape import numeric


@numeric
def bounding_radius(geometry: Geometry) -> float:
    """The radius of the sphere about a geometry's origin that holds it."""
    match geometry:
        case Sphere(radius):
            return radius
        case Box(size):
            return float(np.linalg.norm(size)) / 2
        case Cylinder(radius, length):
            return math.hypot(radius, length / 2)
        case Capsule(radius, length):
            return radius + length / 2
        case Mesh(vertices):
            return float(np.linalg.norm(vertices, axis=1).max())


def half_extents(geometry: Geometry) -> Array:
    """Of the box about a geometry's origin, in its axes, that holds it."""
    match geometry:
        case Sphere(radius):
            return np.full(3, radius)
        case Box(size):
            return np.divide(size, 2)
        case Cylinder(radius, length):
            return np.array([radius, radius, length / 2])
        case Capsule(radius, length):
            return np.array([radius, radius, radius + length / 2])
        case Mesh(vertices):
            return np.array(np.abs(vertices).max(axis=0))


@numeric
def thickness(geometry: Geometry) -> float:
    """Its least width; for a mesh, the least along the principal axes of its vertices."""
    if not isinstance(geometry, Mesh):
        return 2 * float(half_extents(geometry).min())
    centred = geometry.vertices - geometry.vertices.mean(axis=0)
    return float(np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0).min())


def lowest(geometry: Geometry, frame: Frame) -> Scalar:
    """The least z of a geometry."""
    up = frame.rotation[2, :].T
    match geometry:
        case Sphere(radius):
            reach = radius
        case Box(size):
            reach = ca.dot(ca.fabs(up), constant(np.divide(size, 2)))
        case Cylinder(radius, length):
            reach = radius * ca.hypot(up[0], up[1]) + length / 2 * ca.fabs(up[2])
        case Capsule(radius, length):
            reach = radius + length / 2 * ca.fabs(up[2])
        case Mesh(vertices):
            reach = -ca.mmin(constant(vertices) @ up)
    return frame.position[2] - reach
