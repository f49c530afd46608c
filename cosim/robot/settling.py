"""The start of a robot with compliant links: placed as if rigid, then sunk to carry its load."""

from collections.abc import Mapping
from dataclasses import replace

import casadi as ca
import numpy as np
import scipy

from cosim.base.signals import Array, Scalar
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects, state_names
from cosim.mechanism.extent import lowest
from cosim.mechanism.footing import footing
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import (
    Buffered,
    column,
    constant,
    entries,
    evaluate,
    quaternion_from_angles,
    quaternion_product,
    rotation_from_quaternion,
)

_TOUCHING = 1e-6  # [m]
_STEEPEST = 0.1  # [rad] a robot that would tilt further is not standing, but falling over


def placed(robot: Robot, initial: Mapping[str, float]) -> State:
    """The robot's state at the start. A height that is typed is kept."""
    mechanism = robot.mechanism
    if not (mechanism.compliant and mechanism.world.floating):
        return robot.place(initial)
    own = {f"{e.label}_{state.name}" for e in mechanism.compliant for state in e.states}
    rigid = robot.replaced(mechanism=mechanism.rigid)
    state = rigid.place({name: value for name, value in initial.items() if name not in own})
    if "z" in initial or not mechanism.world.has_surface:
        return state
    return _settled(mechanism, state, tilts=not {"roll", "pitch"} & set(initial))


def _settled(mechanism: Mechanism, state: State, tilts: bool) -> State:
    """Sink and tilt the whole robot, with its joints held, until the surface carries it."""
    # Obstacles are not stood on, and a start is the same with and without them.
    mechanism = replace(mechanism, world=replace(mechanism.world, obstacles=()), disturbances=())
    tree = rigid_tree(mechanism)

    def motion(of: State) -> Motion:
        return Motion(tree, of.root, of.joints, of.rates)

    start = motion(state)
    points = [
        evaluate(start.link(element.link).position + patch.offset)
        for element in mechanism.compliant
        for patch in footing(mechanism, element, start).patches
        if evaluate(patch.penetration).item() > -_TOUCHING
    ]
    if not points:
        return state
    # About the middle of the patches, a tilt that none of them resists can be left out alone.
    pivot, move = constant(np.mean(points, axis=0)), ca.SX.sym("move", 3)
    moved = motion(_moved(state, pivot, move))
    load = evaluate(_load(mechanism.rigid, start, pivot))
    if not load[0] < 0:
        return state

    patches = [(e, p) for e in mechanism.compliant for p in footing(mechanism, e, moved).patches]
    depths = column(patch.penetration for _, patch in patches)
    carried = sum(element.spring(patch.penetration)[1] for element, patch in patches)
    heights = column(
        lowest(shape.geometry, moved.link(link.name).moved(shape.pose))
        for link in colliding_links(mechanism)
        for shape in link.collisions
    )
    stiffness, reaction = ca.hessian(carried, move)
    terms = [reaction, stiffness, depths, ca.jacobian(depths, move)]
    at = Buffered([move], [*terms, heights, ca.jacobian(heights, move)])
    _, _, depth, slopes, height, rising = at(np.zeros(3))
    # What is rigid and on the surface stays on it.
    stands = height < _TOUCHING
    held = np.vstack([rising.reshape(-1, 3)[stands], np.eye(3)[3 if tilts else 1 :]])
    free = scipy.linalg.null_space(held, rcond=1e-6) if len(held) else np.eye(3)
    pressed = slopes.reshape(-1, 3)[depth > -_TOUCHING] @ free
    if not np.abs(pressed).max(initial=0) > 1e-6:
        return state
    free = free @ scipy.linalg.orth(pressed.T, rcond=1e-6)

    sinking = np.linalg.lstsq(
        slopes.reshape(-1, 3)[depth > -_TOUCHING] @ free, np.ones(len(pressed))
    )
    found: Array = free @ sinking[0] * 1e-4
    for _ in range(100):
        force, slope, _, _, height, rising = at(found)
        reduced = free.T @ slope.reshape(3, 3) @ free
        step = free @ np.linalg.lstsq(reduced, free.T @ (load - force), rcond=1e-12)[0]
        if stands.any():
            step -= np.linalg.pinv(rising.reshape(-1, 3)[stands], rcond=1e-6) @ height[stands]
        # A stiffening spring makes Newton's method overshoot from a shallow start.
        found = found + step * min(1.0, np.abs(found).max() / (np.abs(step).max() + 1e-300))
        if np.abs(step).max() < 1e-13:
            is_standing = np.abs(found[1:]).max() < _STEEPEST and height.min(initial=0) > -1e-9
            return _moved(state, pivot, constant(found)) if is_standing else state
    return state


def _moved(state: State, pivot: Scalar, move: Scalar) -> State:
    """Raised by the first of `move`, and turned about x and y by the others."""
    turn = quaternion_from_angles("xy", entries(move)[1:])
    position = pivot + rotation_from_quaternion(turn) @ (state.position - pivot)
    return replace(
        state,
        position=position + column([0, 0, move[0]]),
        quaternion=quaternion_product(turn, state.quaternion),
    )


def _load(mechanism: Mechanism, motion: Motion, pivot: Scalar) -> Scalar:
    """Of gravity and the idle elements: the force along z, and the moments about x and y."""
    names = (*(actuator.name for actuator in mechanism.actuators), *state_names(mechanism))
    levels = {name: ca.SX(0) for name in names}
    levels |= {f"{e.label}_{s.name}": ca.SX(s.start) for e in mechanism.acting for s in e.states}
    gravity, none = constant(mechanism.world.gravity), constant([0, 0, 0])
    wrenches = [
        (motion.link(link.name).point(link.inertia.com), link.inertia.mass * gravity, none)
        for link in mechanism.links
    ]
    for load in Effects(mechanism, motion, levels).loads:
        frame = motion.link(load.link)
        wrenches.append((frame.point(load.point), *load.in_world(frame)))
    moment: Scalar = sum(
        ca.cross(point - pivot, force) + torque for point, force, torque in wrenches
    )
    return column([sum(force[2] for _, force, _ in wrenches), moment[:2]])
