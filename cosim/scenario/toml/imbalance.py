"""`[imbalance]`: by joint, how far its rotor is from balance."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cosim.base.section import Section, bounded
from cosim.mechanism.description import Mechanism
from cosim.mechanism.eccentricity import rotor_mass, unbalanced
from cosim.mechanism.elements.imbalance import Imbalance
from cosim.robot.interface import Robot

# An ISO 21940 balance grade is the speed [mm/s] of the centre of mass, at the service speed.
_GRADE = re.compile(r"\s*G\s*(\d+(?:\.\d+)?)\s*(?:(?:at|@)\s*(\S.*))?", re.IGNORECASE)


def with_imbalances(top: Section, mechanism: Mechanism, renamed: Mapping[str, str]) -> Mechanism:
    """Add their numbers as elements, which makes them parameters."""
    table, added = top.table("imbalance"), []
    turning = [joint.name for joint in mechanism.joints if joint.kind == "revolute"]
    table.only([*turning, *(old for old in renamed if renamed[old] in turning)], "turning joint")
    for key in table:
        name = renamed.get(key, key)
        added.append(Imbalance(name=name, joint=name, imbalance=_size(table, key, mechanism, name)))
    return replace(mechanism, elements=(*mechanism.elements, *added)) if added else mechanism


def with_eccentric_rotors(top: Section, robot: Robot) -> Robot:
    """Move the centres of mass, once the parameters have their final values."""
    if not (count := len(top.table("imbalance").values)):
        return robot
    mechanism = robot.mechanism
    # A mechanism from an earlier result holds its imbalances too, which have had their effect.
    for each in [e for e in mechanism.elements if isinstance(e, Imbalance)][-count:]:
        with top.at("imbalance"):
            mechanism = unbalanced(mechanism, each)
    return robot.replaced(mechanism=mechanism)


def _size(table: Section, key: str, mechanism: Mechanism, joint: str) -> float:
    typed = table.raw(key)
    if not (isinstance(typed, str) and typed.strip()[:1] in ("G", "g")):
        return table.number(key, "kg m", sign="non-negative")
    grade = _GRADE.fullmatch(typed)
    with table.at(key):
        speed = grade and (
            bounded(grade[2], "rad/s") if grade[2] else mechanism.joint(joint).held_rate
        )
    if not (grade and speed):
        raise table.error(key, 'give a grade with its service speed, as in "G6.3 at 3000 rpm".')
    return rotor_mass(mechanism, joint) * float(grade[1]) * 1e-3 / abs(speed)
