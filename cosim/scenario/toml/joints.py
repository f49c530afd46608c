"""`[joints.NAME]`: springs, friction, drag, armature and backlash, on any robot."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace

from cosim.base.parameters import identifier
from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import unit_of
from cosim.mechanism.elements.backlash import Backlash
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.mechanism.parts import Joint


def _keys(kind: type[Element]) -> dict[str, Mapping[str, str]]:
    return {field.name: field.metadata for field in fields(kind) if "unit" in field.metadata}


_LAW, _BACKLASH = _keys(JointLaw), _keys(Backlash)
# A link's `friction` is a parameter too, so the parameter has the longer name.
_TYPED = {"dry_friction": "friction"}


def with_joint_laws(
    top: Section, mechanism: Mechanism, renamed: Mapping[str, str], named: Collection[str]
) -> Mechanism:
    """`named` are the parameters that the scenario sets. One such as JOINT_drag needs no table."""
    tables = top.table("joints")
    movable = [joint.name for joint in mechanism.movable_joints]
    tables.only([*movable, *renamed], "movable joint")
    typed = {renamed.get(name, name): tables.table(name) for name in tables}
    joints, elements = [], list(mechanism.elements)
    for joint in mechanism.joints:
        is_named = any(f"{identifier(joint.name)}_{key}" in named for key in _LAW)
        if joint.kind != "fixed" and (joint.name in typed or joint.friction or is_named):
            table = typed.get(joint.name, tables.table(joint.name))
            elements += _laws(table, joint, mechanism)
            unit = "N s/m" if joint.kind == "prismatic" else "N m s"
            damping = table.number("damping", unit, joint.damping, "non-negative")
            joint = replace(joint, damping=damping)
        joints.append(joint)
    if len(elements) == len(mechanism.elements):
        return mechanism
    return replace(mechanism, joints=tuple(joints), elements=tuple(elements))


def _laws(table: Section, joint: Joint, mechanism: Mechanism) -> list[Element]:
    table.only(["damping", *(_TYPED.get(key, key) for key in _LAW), *_BACKLASH])

    def values(keys: Mapping[str, Mapping[str, str]]) -> dict[str, float]:
        return {
            key: table.number(
                name,
                unit_of(mechanism, joint.name, about["unit"]),
                sign="any" if about["sign"] == "any" else "non-negative",
            )
            for key, about in keys.items()
            if (name := _TYPED.get(key, key)) in table
        }

    law = {"dry_friction": joint.friction} | values(_LAW)
    found: list[Element] = [JointLaw(name=joint.name, joint=joint.name, **law)]
    if (play := values(_BACKLASH)).get("backlash"):
        found.append(Backlash(name=joint.name, joint=joint.name, **play))
    elif "backlash_stiffness" in table:
        table.warn("backlash_stiffness", "ignored, since the joint has no backlash.")
    with table.at():
        found[0].check(mechanism.world)
    return found
