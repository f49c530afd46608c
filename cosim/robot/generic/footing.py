"""How a robot stands: the tilt at which it rests on its feet, and the wheels that do not roll."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Scalar
from cosim.base.units import show
from cosim.mechanism.collisions import ball_of, supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import lowest
from cosim.mechanism.kinematics import Frame, Motion
from cosim.mechanism.shapes import Mesh
from cosim.mechanism.tree import rigid_tree
from cosim.symbolic.expressions import Buffered, column, constant, evaluate

# How far a robot is tilted onto its feet, and onto anything else, such as a caster. One that would
# go further is taken as meant to balance or to fall.
_ONTO_FEET, _ONTO_CASTER = math.radians(30), math.radians(2)
_TOUCHING = 1e-9  # [m]
_NARROW = 1e-4  # [m] points of contact this near to one line do not hold a robot up
_LOOSE = 1e-6  # [m or m/s]
# A cylinder that stands exactly upright has no one lowest point.
_ASKEW = np.array([1e-13, 2e-13, 0.0])


def heights(mechanism: Mechanism, motion: Motion) -> list[tuple[str, Scalar]]:
    """The link and the height above the surface of each wheel, skid and other collision shape."""
    supports = [*mechanism.wheels, *map(ball_of, mechanism.skids)]
    replaced = supporting_links(mechanism)
    return [(support.link, motion.touch(support)[0]) for support in supports] + [
        (link.name, lowest(shape.geometry, motion.link(link.name).moved(shape.pose)))
        for link in mechanism.links
        if link.name not in replaced
        for shape in link.collisions
    ]


def loose_supports(mechanism: Mechanism, motion: Motion) -> list[str]:
    """A phrase for each wheel or skid that is off the surface or slips, in a motion of numbers."""
    found = []
    for support in (*mechanism.wheels, *map(ball_of, mechanism.skids)):
        height, *slip = evaluate(column(motion.touch(support))).ravel()
        speed = math.hypot(*slip) if support in mechanism.wheels else abs(slip[2])
        if height > _LOOSE:
            found.append(f"{support.link!r} {show(height, 'm')} above the {mechanism.world.kind}")
        elif speed > _LOOSE:
            found.append(f"{support.link!r} slipping at {show(speed, 'm/s')}")
    return found


def resting_normal(mechanism: Mechanism, rotation: Array, joints: Mapping[str, float]) -> Array:
    """The floor's normal in the root's axes, once the robot has tipped onto its feet or casters.

    It starts from the root's `rotation`, with its joints locked, and stays there if no such rest
    is near.
    """
    links, arms = _arms(mechanism, rotation, joints)
    up, supports = np.array([0.0, 0.0, 1.0]), len(supporting_links(mechanism))
    most, first = _ONTO_CASTER if supports else _ONTO_FEET, arms(up)
    clear = first[:, 2].max() - first[supports:, 2]
    if supports and clear.min() > most * np.linalg.norm(np.ptp(first, axis=0)):
        return np.array(rotation[2])
    face = _face_below(arms, up, most)
    if face is None:
        return np.array(rotation[2])
    down = arms(face) @ face
    touching = down > down.max() - _TOUCHING
    tree = rigid_tree(mechanism)
    inner = {0, *(body.parent for body in tree.bodies[1:])}
    if any(tree.placements[link][0] in inner for link in np.array(links)[touching]):
        most = _ONTO_CASTER
    rests = touching[:supports].all() and face[2] >= math.cos(most)
    return np.array((face if rests else up) @ rotation)


def _arms(
    mechanism: Mechanism, rotation: Array, joints: Mapping[str, float]
) -> tuple[list[str], Callable[[Array], Array]]:
    """Each shape's link, and for any normal the vector from its lowest point to the mass centre."""
    tree, normal, still = rigid_tree(mechanism), ca.SX.sym("n", 3), dict.fromkeys(joints, 0.0)
    level = Motion(tree, _levelled(constant((0.0, 0.0, 1.0)), rotation), joints, still)
    moment = sum(k.inertia.mass * level.link(k.name).point(k.inertia.com) for k in mechanism.links)
    centre = evaluate(column([moment])) / mechanism.mass
    # Meshes stay numbers: expressions in their thousands of vertices take seconds to build.
    meshes, plain, replaced = [], [], supporting_links(mechanism)
    for link in mechanism.links:
        for shape in link.collisions:
            if isinstance(shape.geometry, Mesh) and link.name not in replaced:
                frame = level.link(link.name).moved(shape.pose)
                points = shape.geometry.vertices @ evaluate(frame.rotation).T
                meshes.append((link.name, centre - evaluate(frame.position) - points))
        others = tuple(shape for shape in link.collisions if not isinstance(shape.geometry, Mesh))
        plain.append(replace(link, collisions=others))
    tilted = Motion(tree, _levelled(normal, rotation), joints, still)
    lows = heights(replace(mechanism, links=tuple(plain)), tilted)
    # A shape's depth below the mass centre, times the normal's length, has that vector as gradient.
    depths = (ca.dot(constant(centre), normal) - low * ca.norm_2(normal) for _, low in lows)
    gradients = Buffered([normal], [ca.jacobian(column(depths), normal)])

    def arms(up: Array) -> Array:
        deepest = (points[(points @ up).argmax()] for _, points in meshes)
        return np.vstack([gradients(up + _ASKEW)[0].reshape(-1, 3), *deepest])

    return [link for link, _ in lows] + [link for link, _ in meshes], arms


def _levelled(normal: Scalar, rotation: Array) -> Frame:
    """The root's frame, turned so that what pointed along `normal` points up."""
    up = normal / ca.norm_2(normal)
    ahead = column([up[2], 0, -up[0]]) / ca.hypot(up[0], up[2])
    turn, zero = ca.horzcat(ahead, ca.cross(up, ahead), up).T, ca.SX.zeros(3)
    return Frame(turn @ constant(rotation), zero, zero, zero)


def _face_below(arms: Callable[[Array], Array], up: Array, most: float) -> Array | None:
    """The normal of a flat face of the convex hull that has the mass centre over it, if any.

    Kelley's cutting planes find the face under the mass centre. Turned level, that face may no
    longer be under it, and the search goes on from there.
    """
    # Imported late: it is slow to load, and few robots need it.
    from scipy.optimize import linprog

    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    cuts, reach = arms(up), 2 * math.tan(most)
    for _ in range(40):
        across = np.linalg.svd(up[None])[2][1:]
        system = np.column_stack([cuts @ across.T, -np.ones(len(cuts))])
        bounds = [(-reach, reach), (-reach, reach), (None, None)]
        *lean, depth = linprog([0, 0, 1], system, -cuts @ up, bounds=bounds, options=tight).x
        normal = up + lean @ across
        if (arms(normal) @ normal).max() > depth + _TOUCHING / 10:
            cuts = np.vstack([cuts, arms(normal)])
            continue
        corners = cuts[cuts @ normal > depth - _TOUCHING]
        spans = np.linalg.svd(corners - corners[0], compute_uv=False)
        if len(corners) < 3 or spans[1] < _NARROW:
            return None
        if math.hypot(*lean) < _TOUCHING:
            return up
        up = normal / np.linalg.norm(normal)
    return None
