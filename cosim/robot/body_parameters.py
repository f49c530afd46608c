"""A link's centre of mass and inertia, and a joint's position, as parameters of any robot.

There are a dozen for each link, so a robot's `parameters` list only those that have been set.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, make_dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter, Provenance, Sign, describe, identifier, parameter
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose, vector
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot

_ROUNDING = 1e-9  # of the sum of a link's moments


class _Number(NamedTuple):
    part: Link | Joint
    quantity: str  # "com", "inertia" or "origin"
    place: tuple[int, ...]  # within that vector or tensor
    declared: Parameter


def names_body_parameter(name: str) -> bool:
    """Whether a name looks like one of these, spelt rightly or not."""
    return bool(re.search(r"_((com|origin)_?[xyz]?|i_?[xyz]{1,2})$", name, re.IGNORECASE))


def unlisted_parameters(robot: Robot) -> list[Parameter]:
    """Those that could be set, and are not among `robot.parameters`."""
    return [number.declared for number in _numbers(robot).values()]


def all_parameters(robot: Robot) -> list[Parameter]:
    return [*describe(robot.parameters), *unlisted_parameters(robot)]


def with_body_parameters(robot: Robot, values: Mapping[str, float]) -> Robot:
    """The robot, as it was built, with these of its `unlisted_parameters` set and listed."""
    numbers, mechanism, own = _numbers(robot), robot.mechanism, robot.parameters
    chosen = {name: numbers[name] for name in values}

    def changed(part: Link | Joint, quantity: str, old: object) -> np.ndarray:
        new = np.array(old, float)
        for name, number in chosen.items():
            if number.part is part and number.quantity == quantity:
                new[number.place] = new[number.place[::-1]] = values[name]
        return new

    def link(old: Link) -> Link:
        if not any(number.part is old for number in chosen.values()):
            return old
        tensor = changed(old, "inertia", old.inertia.central)
        centre = Pose(vector(changed(old, "com", old.inertia.com)))
        new = replace(old, inertia=Inertia(old.inertia.mass, tensor, centre))
        _check_possible(new, old)
        return new

    def joint(old: Joint) -> Joint:
        position = vector(changed(old, "origin", old.origin.position))
        return replace(old, origin=replace(old.origin, position=position))

    declared = (number.declared for number in chosen.values())
    added = [
        (p.name, float, parameter(p.value, p.unit, p.provenance, p.meaning, p.sign))
        for p in declared
    ]
    kind = make_dataclass("Parameters", added, bases=(type(own),), frozen=True)
    links, joints = tuple(map(link, mechanism.links)), tuple(map(joint, mechanism.joints))
    mechanism = replace(mechanism, links=links, joints=joints)
    return robot.replaced(
        parameters=kind(**{f.name: getattr(own, f.name) for f in fields(own) if f.init}, **values),
        mechanism=mechanism,
        bare=mechanism,
    )


def _check_possible(new: Link, old: Link) -> None:
    """The rule that no moment exceeds the other two also keeps each from being negative."""
    slack = max(old.inertia.excess, 0.0) + _ROUNDING * abs(np.trace(new.inertia.tensor))
    if new.inertia.excess > slack:
        moments = ", ".join(f"{each:.6g}" for each in np.linalg.eigvalsh(new.inertia.tensor))
        raise InputError(
            f"link {new.name!r} would have the principal moments {moments} kg m², which no body "
            "has: none can be more than the sum of the other two. Change its other moments too, "
            "or change this one less."
        )


def _numbers(robot: Robot) -> dict[str, _Number]:
    """A robot's own parameter wins a name. Parts whose names would clash gain underscores."""
    own = {p.name: p.provenance for p in describe(robot.parameters)}
    mechanism = robot.bare or robot.mechanism
    held = () if isinstance(robot, MechanismRobot) else _placing_joints(mechanism)
    links = [link for link in mechanism.links if link.inertia.mass]
    joints = [joint for joint in mechanism.joints if joint.name not in held]
    found: dict[str, _Number] = {}
    for parts in (links, joints):
        stems: set[str] = set()
        for part in parts:
            stem = identifier(part.name)
            while stem in stems:
                stem += "_"
            stems.add(stem)
            guessed = own.get(f"{stem}_mass") == "assumed" and isinstance(part, Link)
            for number in _of_part(part, stem, "assumed" if guessed else "derived"):
                found[number.declared.name] = number
    return {name: number for name, number in found.items() if name not in own}


def _of_part(part: Link | Joint, stem: str, origin: Provenance) -> Iterator[_Number]:
    if isinstance(part, Joint):
        quantity, point = "origin", part.origin.position
        meaning = f"the joint's position in the frame of {part.parent}"
    else:
        quantity, point, meaning = (
            "com",
            part.inertia.com,
            "the centre of mass, in the link's frame",
        )
    for axis, letter in enumerate("xyz"):
        declared = Parameter(
            f"{stem}_{quantity}_{letter}", point[axis], "m", origin, meaning, "any"
        )
        yield _Number(part, quantity, (axis,), declared)
    if isinstance(part, Link):
        tensor, meaning = part.inertia.central, "about the centre of mass, in the link's axes"
        for row, col in combinations_with_replacement(range(3), 2):
            name, value = f"{stem}_i{'xyz'[row]}{'xyz'[col]}", float(tensor[row, col])
            sign: Sign = "any" if row != col else "non-negative"
            declared = Parameter(name, value, "kg m^2", origin, meaning, sign)
            yield _Number(part, "inertia", (row, col), declared)


def _placing_joints(mechanism: Mechanism) -> set[str]:
    """The joints that carry a contact or a loop. A robot's own `place` assumes where those are."""
    links = {link.name for link in colliding_links(mechanism)}
    links |= {end for loop in mechanism.loops for end in (loop.link, loop.other)}
    joints = set()
    for joint in reversed(mechanism.descent):
        if joint.child in links:
            links.add(joint.parent)
            joints.add(joint.name)
    return joints
