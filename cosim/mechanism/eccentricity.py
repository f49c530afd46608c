"""Moves a rotor's centre of mass off its axis."""

import math
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.imbalance import Imbalance
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.tree import rigid_tree


def rotor_mass(mechanism: Mechanism, joint: str) -> float:
    """[kg] of a joint's child, with all that is fixed to it."""
    tree = rigid_tree(mechanism)
    return tree.bodies[tree.placements[mechanism.joint(joint).child][0]].inertia.mass


def unbalanced(mechanism: Mechanism, by: Imbalance) -> Mechanism:
    """The rotor keeps its mass, and its inertia about its centre of mass.

    The angle counts about the joint's axis, from the first of x, y and z that is most across it.
    """
    joint, placements = mechanism.joint(by.joint), rigid_tree(mechanism).placements
    if not (mass := rotor_mass(mechanism, by.joint)):
        raise InputError(f"link {joint.child!r} has no mass to be off centre. Give it some.")
    axis = np.array(joint.axis)
    first = np.eye(3)[np.abs(axis).argmin()]
    first -= first @ axis * axis
    first /= np.linalg.norm(first)
    toward = math.cos(by.imbalance_angle) * first
    toward += math.sin(by.imbalance_angle) * np.cross(axis, first)
    rotor = placements[joint.child][0]

    def moved(link: Link) -> Link:
        body, pose = placements[link.name]
        if body != rotor:
            return link
        shift = vector(pose.rotation.T @ toward * by.imbalance / mass)
        return replace(link, inertia=link.inertia.moved(Pose(shift)))

    return replace(mechanism, links=tuple(map(moved, mechanism.links)))
