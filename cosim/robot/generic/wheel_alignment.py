"""Wheels made parallel and level, where a file's rounded numbers leave them nearly so.

Ideal rolling has no give. Four wheels that miss one plane by a micron cannot all touch it, and
axles that miss one line by as little cannot turn.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint, Wheel
from cosim.mechanism.pose import Pose, Vector, vector

ROUNDING = 2e-3  # [rad, or of a radius] which lets 1.57 stand for a right angle
_EXACT = 1e-12


def squared(mechanism: Mechanism, links: Collection[str]) -> Mechanism:
    """Make true the nearly right angles of the joints that carry these links."""
    carrying = {joint.name for link in links for joint in _above(mechanism, link)}
    for joint in (joint for joint in mechanism.descent if joint.name in carrying):
        square = np.round(joint.origin.rotation)
        if _EXACT < np.abs(joint.origin.rotation - square).max() < ROUNDING:
            mechanism = _mounted(mechanism, joint, Pose(joint.origin.position, square))
    for name in (j.name for j in mechanism.descent if j.name in carrying and j.kind != "fixed"):
        joint = mechanism.joint(name)
        parent = _poses(mechanism)[joint.parent].rotation
        axis = np.array(joint.origin.direction(joint.axis))
        square = parent.T @ np.round(parent @ axis)
        if _EXACT < np.linalg.norm(axis - square) < ROUNDING:
            rotation = _turn(axis, square) @ joint.origin.rotation
            mechanism = _mounted(mechanism, joint, Pose(joint.origin.position, rotation))
    return mechanism


def levelled(mechanism: Mechanism, up: Vector) -> Mechanism:
    """Centre each wheel on its axle, and line it up with the others where it nearly is.

    `up` is in the root's axes. Skids are brought level with the wheels.
    """
    mechanism = replace(mechanism, wheels=tuple(_centred(mechanism, w) for w in mechanism.wheels))
    normal = np.array(up)
    feet: list[Array] = []
    for wheel in mechanism.wheels:
        poses = _poses(mechanism)
        pose, axle = poses[wheel.link], _axle(mechanism, wheel)
        forward = np.cross(pose.direction(wheel.axis), normal)
        foot = pose.point(wheel.centre) - wheel.radius * normal
        shift = _to_nearest(foot, feet, normal, wheel.radius)
        shift += _to_nearest(foot, feet, forward, wheel.radius)
        if axle and np.linalg.norm(shift) > _EXACT:
            position = axle.origin.position + poses[axle.parent].rotation.T @ shift
            mechanism = _mounted(mechanism, axle, Pose(vector(position), axle.origin.rotation))
            foot = foot + shift
        feet.append(foot)
    poses, skids = _poses(mechanism), []
    for skid in mechanism.skids:
        pose = poses[skid.link]
        foot = pose.point(skid.centre) - skid.radius * normal
        shift = pose.rotation.T @ _to_nearest(foot, feet, normal, skid.radius)
        skids.append(replace(skid, centre=vector(skid.centre + shift)))
    return replace(mechanism, skids=tuple(skids))


def largest_change(before: Mechanism, after: Mechanism) -> tuple[float, float]:
    """The angle and the distance by which any link was moved."""
    old, new = _poses(before), _poses(after)
    turns = (np.linalg.norm(old[k].rotation - new[k].rotation, 2) for k in old)
    shifts = (np.linalg.norm(np.subtract(old[k].position, new[k].position)) for k in old)
    return float(max(turns)), float(max(shifts))


def _to_nearest(point: Array, others: list[Array], way: Array, radius: float) -> Array:
    """The move along `way` that brings a point abreast of another, if only rounding parts them."""
    apart = min((float((other - point) @ way) for other in others), key=abs, default=0.0)
    return way * (apart if _EXACT < abs(apart) < ROUNDING * radius else 0.0)


def _centred(mechanism: Mechanism, wheel: Wheel) -> Wheel:
    if not (axle := _axle(mechanism, wheel)):
        return wheel
    poses = _poses(mechanism)
    hub = poses[wheel.link].inverse() @ poses[axle.child]
    axis, spoke = np.array(hub.direction(axle.axis)), np.subtract(wheel.centre, hub.position)
    aside = spoke - axis * (axis @ spoke)
    error = max(np.linalg.norm(np.cross(axis, wheel.axis)), np.linalg.norm(aside) / wheel.radius)
    if not _EXACT < error < ROUNDING:
        return wheel
    axis *= np.sign(axis @ wheel.axis)
    return replace(wheel, axis=vector(axis), centre=vector(wheel.centre - aside))


def _axle(mechanism: Mechanism, wheel: Wheel) -> Joint | None:
    return next((joint for joint in _above(mechanism, wheel.link) if joint.kind != "fixed"), None)


def _above(mechanism: Mechanism, link: str) -> Iterator[Joint]:
    """The joints from a link up to the root."""
    for joint in reversed(mechanism.descent):
        if joint.child == link:
            link = joint.parent
            yield joint


def _poses(mechanism: Mechanism) -> dict[str, Pose]:
    """Each link in the root's frame, with every joint at zero."""
    poses = {mechanism.root: Pose()}
    for joint in mechanism.descent:
        poses[joint.child] = poses[joint.parent] @ joint.origin
    return poses


def _mounted(mechanism: Mechanism, joint: Joint, origin: Pose) -> Mechanism:
    joints = (replace(j, origin=origin) if j is joint else j for j in mechanism.joints)
    return replace(mechanism, joints=tuple(joints))


def _turn(one: Array, other: Array) -> Array:
    """The least rotation that takes one unit vector to another."""
    skew = np.outer(other, one) - np.outer(one, other)
    rotation: Array = np.eye(3) + skew + skew @ skew / (1 + one @ other)
    return rotation
