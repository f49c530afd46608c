"""Gives a joint the freedom that a bushing on it needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.bushing import DIRECTIONS, Bushing, sides_of
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import ORIGIN, Pose, vector
from cosim.mechanism.tree import rigid_tree


def with_bushings_freed(mechanism: Mechanism) -> Mechanism:
    """The same mechanism, if every bushing's joint is free already."""
    bushings = [e for e in mechanism.elements if isinstance(e, Bushing) and e.joint]
    for bushing in bushings:
        if any((b.joint == bushing.joint and b.free != bushing.free) for b in bushings):
            raise InputError(f"the bushings on {bushing.joint!r} must have the same list in free.")
        _check_held(mechanism.joint(bushing.joint), bushings)
        mechanism = freed(mechanism, bushing.joint, bushing.free)
    return mechanism


def _check_held(joint: Joint, bushings: Sequence[Bushing]) -> None:
    """Freedom that was not asked for by name, and that nothing resists, is an oversight."""
    own = [bushing for bushing in bushings if bushing.joint == joint.name]
    for key, directions in (("stiffness", DIRECTIONS[:3]), ("angular_stiffness", DIRECTIONS[3:])):
        if not own[0].free and not any(any(getattr(bushing, key)) for bushing in own):
            loose = [each for each in _directions(joint, ()) if each in directions]
            raise InputError(
                f"nothing holds joint {joint.name!r} in {', '.join(loose)}. Give its bushing "
                f'{key}, or list what gives way, as in free = ["x", "y", "z"].'
            )


def _directions(joint: Joint, free: Sequence[str]) -> list[str]:
    """The joint's own motion is left out: two joints in series along one axis are undetermined."""
    nearest = "xyz"[int(np.abs(joint.axis).argmax())]
    own = {"fixed": "", "prismatic": nearest, "revolute": f"r{nearest}"}[joint.kind]
    if own in free:
        raise InputError(f"joint {joint.name!r} moves in {own!r} already. Remove that from free.")
    return [each for each in DIRECTIONS if each != own and (each in free or not free)]


def _check_inertia(mechanism: Mechanism, joint: Joint, directions: Sequence[str]) -> None:
    """A point mass or a thin rod may do on a hinge, but not where it can turn every way."""
    slide = replace(joint, kind="prismatic")  # so that a fixed joint's child is a body too
    joints = tuple(slide if each is joint else each for each in mechanism.joints)
    tree = rigid_tree(replace(mechanism, joints=joints))
    index = tree.placements[joint.child][0]
    if any(body.parent == index for body in tree.bodies):
        return
    inertia = tree.bodies[index].inertia
    moment = inertia.mass * np.cross(np.eye(3), inertia.com)
    spatial = np.block([[inertia.mass * np.eye(3), -moment], [moment, inertia.about(ORIGIN)]])
    own = {"fixed": [], "prismatic": [joint.axis + ORIGIN], "revolute": [ORIGIN + joint.axis]}
    motions = np.array([*(np.eye(6)[DIRECTIONS.index(d)] for d in directions), *own[joint.kind]])
    if np.linalg.matrix_rank(motions @ spatial @ motions.T) < len(motions):
        raise InputError(
            f"link {joint.child!r} lacks the mass or the inertia to move in "
            f"{', '.join(directions)}. Give it an <inertial>, or list fewer directions in free."
        )


def freed(mechanism: Mechanism, name: str, free: Sequence[str], stem: str = "") -> Mechanism:
    """Put slides and hinges, STEM_x to STEM_rz, between a joint and its parent.

    The joint itself stays, with whatever drives it. `stem` is by default its name.
    """
    joint, stem = mechanism.joint(name), stem or name
    carrier, seat = sides_of(stem)
    if joint.parent == carrier:
        return mechanism
    directions = _directions(joint, free)
    _check_inertia(mechanism, joint, directions)
    links = [seat, *(f"{stem}_{each}_frame" for each in directions[:-1]), carrier]
    chain = [
        Joint(
            f"{stem}_{each}",
            "revolute" if each.startswith("r") else "prismatic",
            links[n],
            links[n + 1],
            axis=vector(np.eye(3)["xyz".index(each[-1])]),
        )
        for n, each in enumerate(directions)
    ]
    joints = (
        replace(j, parent=carrier, origin=Pose()) if j is joint else j for j in mechanism.joints
    )
    return replace(
        mechanism,
        links=(*mechanism.links, *map(Link, links)),
        joints=(*joints, Joint(seat, "fixed", joint.parent, seat, joint.origin), *chain),
    )
