"""Schemas from what the code declares: a spec's or an element's fields, and a class's options."""

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import Field, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from cosim.base.registry import Kind, registered
from cosim.base.spec import Spec, keys_of
from cosim.mechanism.elements.element import Element
from cosim.workflows.schema import shapes
from cosim.workflows.schema.shapes import Schema, described

_SUPPLIED = ("setup", "start", "robot", "radio", "camera")  # by cosim, so they are no options
_ON_A_HINGE = {"effort": "N m", "travel": "rad", "inertia": "kg m^2"}
_ON_A_SLIDE = {"effort": "N", "travel": "m", "inertia": "kg"}
# For the fields that many elements have, where the declaration says nothing.
_USUAL = {
    "name": "Begins the names of its signals and parameters.",
    "link": "The link that it acts on.",
    "other": "The link at its other end; by default the world.",
    "joint": "The joint that it acts on.",
    "position": "In the link's frame.",
    "point": "In the link's frame.",
    "other_point": "In the other link's frame.",
    "lag": "The time constant with which it follows its command.",
    "limit": "The greatest effort.",
}


@cache
def _source(kind: type[Any]) -> str:
    return inspect.getsource(kind)


def remarks(kind: type[Any]) -> dict[str, str]:
    """By field, the comment at the end of its declaration, as a sentence."""
    found: dict[str, str] = {}
    for each in reversed(kind.__mro__[:-1]):
        if "__dataclass_fields__" in vars(each):
            found |= dict(re.findall(r"^    (\w+): .*?  # (.*)$", _source(each), re.M))
    return {name: _sentence(remark) for name, remark in found.items()}


def spec_keys(kind: type[Spec], schemas: Mapping[str, Schema]) -> dict[str, Schema]:
    """One for each of the spec's fields. Those that say nothing take the field's comment."""
    if odd := set(schemas) ^ set(keys_of(kind)):
        raise KeyError(f"{kind.__name__} and its schema differ in {sorted(odd)}")
    about = remarks(kind)
    return {
        key: schemas[key]
        if "description" in schemas[key]
        else described(schemas[key], about.get(key, ""))
        for key in keys_of(kind)
    }


def summary(kind: type[Any]) -> str:
    return " ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split())


def element_keys(kind: type[Element], without: Sequence[str] = ()) -> dict[str, Schema]:
    hints, about = get_type_hints(kind), _USUAL | remarks(kind)
    about["name"] = _USUAL["name"]
    return {
        field.name: _with_default(
            described(_field(field, hints[field.name]), about.get(field.name, "")),
            None if field.metadata.get("required") else field.default,
        )
        for field in fields(kind)
        if field.init and field.name not in without
    }


def plugin_options(kind: Kind) -> dict[str, dict[str, Schema]]:
    """By each name that a scenario may give for a built-in class, the options that it takes."""
    found: dict[str, dict[str, Schema]] = {}
    for name, entry in sorted(registered(kind).items()):
        if entry.module.startswith("cosim."):
            parameters = inspect.signature(entry.load(), eval_str=True).parameters.values()
            options = {
                p.name: _with_default(_annotated(p.annotation), p.default)
                for p in parameters
                if p.name not in _SUPPLIED
            }
            found[name] = options
            # A robot's own controller goes by its short name too, which others may share.
            shared = found.setdefault(name.rpartition("/")[2], {})
            for key, schema in options.items():
                is_same = shared.get(key, schema) == schema
                shared[key] = schema if is_same else shapes.either(shared[key], schema)
    return found


def _field(field: Field[Any], kind: Any) -> Schema:
    about = field.metadata
    if "columns" in about:
        rows = ", ".join(f"{name} in {unit}" for name, unit in about["columns"].items())
        curve = shapes.array(shapes.numbers("", 2))
        return shapes.either(curve, shapes.text(), about=f"Rows of {rows}, or a CSV file's name.")
    unit = about.get("unit", "")
    if "{" in unit:
        unit = f"{unit.format_map(_ON_A_HINGE)}, or {unit.format_map(_ON_A_SLIDE)} on a slide"
    if "spread" in about:
        both = shapes.either(shapes.number(sign=about["sign"]), shapes.numbers("", 3))
        return described(both, "One value, or one for each axis.", unit)
    return _annotated(kind, unit, about.get("sign", "any"))


def _annotated(kind: Any, unit: str = "", sign: str = "any") -> Schema:
    origin, inside = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        members = [member for member in inside if member is not NoneType]
        return _annotated(members[0], unit, sign) if len(members) == 1 else shapes.ANYTHING
    if origin is Annotated:
        words = ", ".join(word for word in inside[2:] if word != "scaled")
        return described(_annotated(inside[0], inside[1]), _sentence(words))
    if origin is Literal:
        return shapes.choice(inside)
    if origin is tuple and inside[0] is float:
        return shapes.numbers(unit, None if ... in inside else len(inside))
    if origin is tuple and inside[0] is str:
        return shapes.texts()
    if origin is Mapping:
        return shapes.by_name(_annotated(inside[1]))
    if origin is Sequence:
        return shapes.array(_annotated(inside[0]))
    plain = {
        float: shapes.number(unit, sign=sign),
        int: shapes.integer(least=None),
        bool: shapes.flag(),
        str: shapes.text(),
        Path: shapes.text("A file's path."),
    }
    return plain.get(kind, shapes.ANYTHING)


def _with_default(schema: Schema, default: object) -> Schema:
    is_plain = isinstance(default, int | float) and math.isfinite(default)
    return schema | {"default": default} if is_plain else schema


def _sentence(remark: str) -> str:
    return f"{remark[0].upper()}{remark[1:].rstrip('.')}." if remark else ""
