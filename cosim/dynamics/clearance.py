"""The edges of the exact model: joint stops, and contacts that it does not have."""

import casadi as ca
import numpy as np

from cosim.dynamics.model import Guard
from cosim.mechanism.description import Mechanism
from cosim.mechanism.motion import Frame, Motion
from cosim.mechanism.shapes import Box, Cylinder, Geometry, Mesh, Sphere
from cosim.signals import Scalar
from cosim.symbolic import constant

_ROUNDING = 1e-9  # [m or rad] so that starting exactly at a stop is not past it


def clearances(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    guards = []
    for joint in mechanism.movable_joints:
        if joint.limits:
            position, (lower, upper) = motion.joints[joint.name], joint.limits
            margin = ca.fmin(position - lower, upper - position) + _ROUNDING
            guards.append(Guard(margin, f"joint {joint.name!r} reached its stop"))
    if not mechanism.world.has_surface:
        return guards
    modelled = {wheel.link for wheel in mechanism.wheels} | {skid.link for skid in mechanism.skids}
    for link in mechanism.links:
        if link.collisions and link.name not in modelled:
            frame = motion.link(link.name)
            heights = [lowest(shape.geometry, frame.moved(shape.pose)) for shape in link.collisions]
            margin = ca.mmin(ca.vertcat(*heights)) + _ROUNDING
            guards.append(Guard(margin, f"link {link.name!r} touched the {mechanism.world.kind}"))
    return guards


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
        case Mesh(vertices):
            reach = -ca.mmin(constant(vertices) @ up)
    return frame.position[2] - reach
