"""A QBall's parameters, measured from a CAD export."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.cad.dimensions import (
    describe_inertia_mismatch,
    describe_offset,
    footprint,
    mm,
    outline,
    reach,
)
from cosim.cad.matching import Assembly, CadBody, Export, OrientationError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import vector
from cosim.mechanism.shapes import Shape
from cosim.models.qball2.parameters import ROTORS, QBallParameters

_ARMS = np.array([(x, y, 0.0) for x, y, _ in ROTORS.values()])
_LEVEL = np.array([1.0, 1.0, 0.0])
_DOWN = (0.0, 0.0, -1.0)
_UNUSED = ("propeller_diameter", "foot_spread", "foot_radius")


def measure(export: Export, own: Mechanism) -> CadBody:
    found = export.match(own, marks=list(ROTORS), lock=True)
    inertia = found.parts["body"].inertia
    if inertia.mass <= 0 or np.linalg.eigvalsh(inertia.central)[0] <= 0:
        raise InputError("the body lacks mass or inertia. Give it both.")
    body = found.parts["body"]
    shapes = outline(body)
    found = replace(found, parts={"body": replace(body, collisions=shapes)}).centred(inertia.com)
    shapes = found.parts["body"].collisions
    sides = np.array([reach(shapes, arm) for arm in _ARMS])
    xx, yy, zz = np.diag(inertia.central).tolist()
    measured = {
        "mass": (inertia.mass, "without payload"),
        "inertia": ((xx + yy) / 2, "J: the mean of roll and pitch"),
        "yaw_inertia": (zz, "about the vertical"),
        "standing_height": (reach(shapes, _DOWN), "of the mass centre when landed"),
        "cage_diameter": (float(sides.sum()) / 2, "the mean of length and width"),
    }
    remarks = [*found.remarks]
    omissions: list[str] = []
    if not body.collisions:
        remarks.append("there are no collision shapes, so the visible ones touch the floor")
    if hubs := _hubs(found):
        middle = np.mean(hubs, axis=0)
        arms = (hubs - middle) * _LEVEL
        length = float(np.linalg.norm(arms, axis=1).mean())
        _check_cross(arms, length)
        measured["arm_length"] = length, "L: the mean from the rotors' middle to a hub"
        for name, miss in zip(ROTORS, arms - length * _ARMS, strict=True):
            omissions += describe_offset(f"the {name} rotor", miss, f"a cross of {mm(length)} arms")
    else:
        _check_unmarked(export, found)
        middle = sides @ _ARMS / 2
        remarks.append(
            f"no links are named {', '.join(ROTORS)}, so the rotors are put at "
            "parameters.arm_length from the cage's axis, along x and y. Name them in cad.links"
        )
    if not export.axes_stated:
        _check_upright(shapes)
    omissions += describe_offset("the mass centre", -middle * _LEVEL, "the rotors' axis")
    moments = ((xx + yy) / 2, (xx + yy) / 2, zz)
    omissions += describe_inertia_mismatch("the body", inertia, moments, "alike in roll and pitch")
    centre = np.where(np.abs(middle) < 1e-9, 0.0, middle) * _LEVEL

    def graft(mine: Mechanism, p: QBallParameters) -> Mechanism:
        (link,) = found.graft(mine).links
        link = replace(link, inertia=link.inertia + Inertia(p.payload_mass))
        places = hubs or centre + p.arm_length * _ARMS
        rotors = (
            replace(rotor, position=vector(at))
            for rotor, at in zip(mine.actuators, places, strict=True)
            if isinstance(rotor, Thruster)
        )
        return replace(mine, links=(link,), actuators=tuple(rotors))

    return CadBody(measured, graft, omissions, remarks, _UNUSED)


def _hubs(found: Assembly) -> list[Array]:
    if missing := [name for name in ROTORS if name not in found.marks]:
        if found.marks:
            raise InputError(f"the {missing[0]} rotor has no link. Name it in cad.links.")
        return []
    # Some exports give every link one origin, so a rotor's mass says more surely where it is.
    marks = (found.marks[name] for name in ROTORS)
    return [np.array(link.inertia.com if link.inertia.mass else at) for link, at in marks]


def _check_unmarked(export: Export, found: Assembly) -> None:
    if export.mechanism.movable_joints:
        names = ", ".join(repr(joint.name) for joint in export.mechanism.movable_joints)
        raise InputError(
            f"expected one rigid body, or one with four named rotors, but {names} can move. "
            f"If they carry rotors, name those links as {', '.join(ROTORS)} in cad.links."
        )
    moments = np.diag(found.parts["body"].inertia.central)
    if not export.axes_stated and moments[2] < moments.max():
        raise OrientationError("the greatest moment of inertia is not about the vertical")


def _check_cross(arms: Array, length: float) -> None:
    if np.linalg.norm(arms - length * _ARMS, axis=1).max() >= 0.25 * length:
        raise OrientationError(
            "the rotors must form a level + with the front one ahead and the left one to the left"
        )


def _check_upright(shapes: Sequence[Shape]) -> None:
    """Nothing else tells up from down. A ball's footprint is under a hundredth of its radius."""
    least = 0.02 * reach(shapes, _DOWN)
    for across in np.eye(3)[:2]:
        low, high = footprint(shapes, _DOWN, across)
        if high - low <= least:
            raise OrientationError("it has no feet to stand on, so it may not be upright")
