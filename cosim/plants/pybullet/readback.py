"""Checks that PyBullet holds the mechanism that it was given. It changes some things in silence."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.parts import GREATEST_FRICTION, Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Mesh
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout

_KINDS = {
    "revolute": bullet.JOINT_REVOLUTE,
    "prismatic": bullet.JOINT_PRISMATIC,
    "fixed": bullet.JOINT_FIXED,
}
_SAME = 1e-9  # of a quantity's size


def check_loaded(layout: Layout, robot: int, index: Mapping[str, int], client: int) -> None:
    """Raise InputError for the first difference. The robot must still be as it was loaded."""
    clean = layout.clean
    above = {joint.child: joint for joint in clean.joints}
    frames = {clean.root: Pose()}
    for joint in clean.descent:
        frames[joint.child] = frames[joint.parent] @ joint.origin
    size = max(
        float(np.abs((frames[k.name] @ k.inertia.frame).position).max()) for k in clean.links
    )
    for link in clean.links:
        number, name = index[link.name], _users_name(layout, link.name)
        _check_friction(layout, link)
        pairs = list(
            _dynamics(link, robot, number, client, moves=number >= 0 or clean.world.floating)
        )
        if number >= 0:
            pairs += _joint(above[link.name], index, robot, number, client)
            held, wanted = bullet.getLinkState(robot, number, 0, 1, client), frames[link.name]
            wanted = wanted @ link.inertia.frame
            turn = np.reshape(bullet.getMatrixFromQuaternion(held[1]), (3, 3))
            pairs += [("place", np.append(held[0], size), np.append(wanted.position, size))]
            pairs += [("attitude", turn, wanted.rotation)]
        for what, found, meant in pairs:
            if not np.abs(np.subtract(found, meant)).max() <= _SAME * np.abs(meant).max():
                raise InputError(
                    f"PyBullet changed the {what} of link {name!r} from {_shown(meant)} to "
                    f"{_shown(found)}, so its run would be of another machine. Check that value, "
                    "or run --plant exact."
                )


def _users_name(layout: Layout, clean: str) -> str:
    if not clean.startswith("body"):
        return layout.surfaces.get(clean, clean)
    body = int(clean.removeprefix("body"))
    return next(name for name, (owner, _) in layout.tree.placements.items() if owner == body)


def _check_friction(layout: Layout, link: Link) -> None:
    """PyBullet reports a friction as given, and clamps it only in its solver."""
    world = layout.clean.world
    can_touch = link.collisions and (world.has_surface or world.obstacles or layout.pairs)
    if can_touch and link.friction > GREATEST_FRICTION:
        raise InputError(
            f"link {layout.surfaces[link.name]!r} has a friction of {link.friction:g}, and "
            f"the engine would use {GREATEST_FRICTION:g}. Give at most that."
        )


def _dynamics(
    link: Link, robot: int, number: int, client: int, moves: bool
) -> Iterator[tuple[str, Any, Any]]:
    mass, friction, moments, _, _, restitution, *rest = bullet.getDynamicsInfo(
        robot, number, client
    )
    if moves:
        yield "mass", mass, link.inertia.mass
        yield "inertia", moments, link.inertia.tensor.diagonal()
    shapes = bullet.getCollisionShapeData(robot, number, physicsClientId=client)
    if not any(isinstance(shape.geometry, Mesh) for shape in link.collisions):
        yield "number of shapes", len(shapes), len(link.collisions)
    else:
        yield "presence of shapes", float(bool(shapes)), 1.0
    if link.collisions:
        yield "friction", friction, link.friction
        yield "restitution", restitution, link.restitution
        yield "rolling and spinning friction", rest[:2], (0.0, 0.0)


def _joint(
    joint: Joint, index: Mapping[str, int], robot: int, number: int, client: int
) -> Iterator[tuple[str, Any, Any]]:
    info = bullet.getJointInfo(robot, number, client)
    yield "kind of joint", info[2], _KINDS[joint.kind]
    yield "parent", info[16], index[joint.parent]
    if joint.kind != "fixed":
        yield "joint's damping and friction", info[6:8], (joint.damping, 0.0)
        yield "joint's axis", np.linalg.norm(info[13]), 1.0
        if joint.limits:
            yield "joint's limits", info[8:10], joint.limits


def _shown(values: Any) -> str:
    return " ".join(f"{value:.6g}" for value in np.ravel(values))
