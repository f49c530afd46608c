"""`[joints.NAME]`: springs, friction, drag, armature and backlash, on any robot."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from cosim.base.parameters import Parameter, describe, identifier
from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import unit_of
from cosim.mechanism.elements.backlash import Backlash
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.mechanism.parts import Joint


def _keys(kind: type[Element]) -> dict[str, Mapping[str, Any]]:
    return {field.name: field.metadata for field in fields(kind) if "unit" in field.metadata}


_LAW, _BACKLASH = _keys(JointLaw), _keys(Backlash)
# A link's `friction` is a parameter too, so the parameter has the longer name.
_TYPED = {"dry_friction": "friction"}


def stated_dampings(top: Section, defaults: Any) -> dict[str, float]:
    """Where the robot has a parameter JOINT_damping of its own, a table gives that its value."""
    tables, own = top.table("joints"), {each.name: each for each in describe(defaults)}
    return {
        name: tables.table(joint).number("damping", own[name].unit, sign="non-negative")
        for joint in tables
        if (name := f"{identifier(joint)}_damping") in own and "damping" in tables.table(joint)
    }


def unlisted_joint_parameters(mechanism: Mechanism) -> list[Parameter]:
    """Those that a joint gets once the scenario names one, as they are until then."""
    return [
        Parameter(
            f"{identifier(joint.name)}_{key}",
            joint.damping if key == "damping" else 0.0,
            unit_of(mechanism, joint.name, about["unit"]),
            "assumed",
            f"the {key.replace('_', ' ')} of {joint.name}",
            about["sign"],
        )
        for joint in mechanism.movable_joints
        for key, about in _LAW.items()
    ]


def with_joint_laws(
    top: Section, mechanism: Mechanism, renamed: Mapping[str, str], defaults: Any
) -> Mechanism:
    """`defaults` are the robot's own parameters. Another, such as JOINT_drag, needs no table."""
    own = {parameter.name for parameter in describe(defaults)}
    named = {*top.table("parameters"), *top.table("engine").table("parameters")} - own
    tables = top.table("joints")
    tables.only([*(joint.name for joint in mechanism.movable_joints), *renamed], "movable joint")
    typed = {renamed.get(name, name): name for name in tables}
    joints, elements = [], list(mechanism.elements)
    for joint in mechanism.joints:
        is_named = any(f"{identifier(joint.name)}_{key}" in named for key in _LAW)
        if joint.kind != "fixed" and (joint.name in typed or joint.friction or is_named):
            name = typed.get(joint.name, joint.name)
            is_own = f"{identifier(name)}_damping" in own
            elements += _laws(tables.table(name), joint, mechanism, with_damping=not is_own)
            joint = joint if is_own else replace(joint, damping=0.0)
        joints.append(joint)
    if len(elements) == len(mechanism.elements):
        return mechanism
    return replace(mechanism, joints=tuple(joints), elements=tuple(elements))


def _laws(table: Section, joint: Joint, mechanism: Mechanism, with_damping: bool) -> list[Element]:
    table.only([*(_TYPED.get(key, key) for key in _LAW), *_BACKLASH])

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

    law = {"dry_friction": joint.friction, "damping": joint.damping} | values(_LAW)
    law["damping"] *= with_damping
    found: list[Element] = [JointLaw(name=joint.name, joint=joint.name, **law)]
    if (play := values(_BACKLASH)).get("backlash"):
        found.append(Backlash(name=joint.name, joint=joint.name, **play))
    elif "backlash_stiffness" in table:
        table.warn("backlash_stiffness", "ignored, since the joint has no backlash.")
    with table.at():
        found[0].check(mechanism.world)
    return found
