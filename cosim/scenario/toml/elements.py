"""`[[elements]]`, and the tables of the built-in elements. A class's fields are its keys."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import MISSING, Field, fields, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

from cosim.base.errors import InputError, unknown
from cosim.base.python_objects import shown
from cosim.base.section import Section
from cosim.control.plugins import blame, read_code
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import unit_of
from cosim.mechanism.elements.catalogue import tables
from cosim.mechanism.elements.element import Element
from cosim.scenario.toml.compliant import read_stiffness, with_wheel_for
from cosim.scenario.toml.curves import read_curve

_ACCEPTED = 'a class that derives from cosim.kit.Element, an instance of one, or "file.py:Class"'


def with_elements(top: Section, mechanism: Mechanism, renamed: Mapping[str, str]) -> Mechanism:
    """`renamed` has the new names of joints that could not keep their own."""
    stated = [(kind, table) for key, kind in tables().items() for table in top.tables(key)]
    for kind, table in [*stated, *((_use(table), table) for table in _listed(top))]:
        if "joint" in table and isinstance(table.raw("joint"), str):
            table.values["joint"] = renamed.get(table.text("joint"), table.text("joint"))
        element = read_element(kind, table, mechanism, ["use"] * (table.key[0] == "elements"))
        taken = [joint.name for joint in mechanism.joints] if element.input else []
        if element.name and element.name in (*taken, *(e.name for e in mechanism.acting)):
            message = f"a joint or another element is named {element.name!r}. Rename it."
            raise table.error("name", message)
        with table.at():
            mechanism = replace(mechanism, elements=(*mechanism.elements, element))
        mechanism = with_wheel_for(table, element, mechanism)
    return mechanism


def read_element(
    kind: type[Element] | Element,
    table: Section,
    mechanism: Mechanism,
    others: Collection[str] = (),
    joint: str | None = None,
) -> Element:
    """Make an element of a class, or change an instance. The keys in `others` are passed over."""
    cls = kind if isinstance(kind, type) else type(kind)
    declared = {field.name: field for field in fields(cls) if field.init}
    table.only([*declared, *others])
    joint = table.text("joint") if "joint" in table else joint or getattr(kind, "joint", None)
    try:
        hints = get_type_hints(cls)
    except NameError:
        hints = {name: field.type for name, field in declared.items()}
    values = {
        name: _value(table, field, hints[name], mechanism, joint)
        for name, field in declared.items()
        if name in table or (kind is cls and _is_required(field))
    }
    with table.at():
        try:
            element = cls(**values) if isinstance(kind, type) else replace(kind, **values)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{cls.__name__} could not be built: {blame(error)}.") from error
        element.check(mechanism.world)
    return element


def _is_required(field: Field[Any]) -> bool:
    has_default = field.default is not MISSING or field.default_factory is not MISSING
    return bool(field.metadata.get("required", not has_default))


def _listed(top: Section) -> list[Section]:
    """From Python, an entry may be the class or the instance alone."""
    entries = top.values.get("elements", [])
    if not isinstance(entries, list):
        raise top.error("elements", f"give a list, each entry of which is {_ACCEPTED}.")
    return [
        Section(top.document, ("elements", index), e if isinstance(e, dict) else {"use": e})
        for index, e in enumerate(entries)
    ]


def _use(table: Section) -> type[Element] | Element:
    found = table.raw("use") if table.holds_object("use") else read_code(table, "use")[1]
    if isinstance(found, Element) or (inspect.isclass(found) and issubclass(found, Element)):
        return found
    raise table.error("use", f"an element is {_ACCEPTED}, not {shown(found)}.")


def _value(table: Section, field: Field[Any], kind: Any, mechanism: Mechanism, joint: Any) -> Any:
    name = field.name
    if name in ("link", "other", "joint"):
        joints = mechanism.joints if "fixed too" in field.metadata else mechanism.movable_joints
        parts = joints if name == "joint" else mechanism.links
        if table.text(name) not in (known := [part.name for part in parts]):
            what = (
                "movable joint"
                if parts is mechanism.movable_joints
                else name.replace("other", "link")
            )
            raise table.error(name, str(unknown(what, table.text(name), known)))
    if "columns" in field.metadata:
        return read_curve(table, name, field.metadata["columns"])
    if "raised" in field.metadata:
        return read_stiffness(table)
    if name in ("axis", "direction"):
        return table.direction(name)
    unit = unit_of(mechanism, joint, field.metadata.get("unit", "1"))
    if kind == tuple[str, ...]:
        return table.texts(name)
    if "spread" in field.metadata and not isinstance(table.raw(name), list):
        return (table.number(name, unit, sign=field.metadata["sign"]),) * 3
    if get_origin(kind) is tuple and set(get_args(kind)) == {float}:
        return table.numbers(name, unit, len(get_args(kind)))
    if get_origin(kind) is Literal:
        return table.choice(name, get_args(kind))
    if kind in (float, float | None):
        return table.number(name, unit, sign=field.metadata.get("sign", "any"))
    if kind in (str, str | None):
        if not table.text(name).strip():
            raise table.error(name, "this is empty. Give a name.")
        return table.text(name)
    if kind is int:
        return table.integer(name)
    return table.flag(name) if kind is bool else table.raw(name)
