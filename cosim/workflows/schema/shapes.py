"""The shapes of a TOML value, in JSON Schema's draft 7, which editors support best."""

from collections.abc import Iterable, Mapping
from typing import Any

Schema = dict[str, Any]
DRAFT = "http://json-schema.org/draft-07/schema#"
# Tombi takes a table as closed unless it is told otherwise.
ANYTHING: Schema = {"additionalProperties": True}
_SIGNS: dict[str, Schema] = {"positive": {"exclusiveMinimum": 0}, "non-negative": {"minimum": 0}}


def described(schema: Schema, about: str, unit: str = "") -> Schema:
    """`about` goes before what the schema already says."""
    words = (about, f"Unit: {unit}." * (unit not in ("", "1")), schema.get("description", ""))
    description = " ".join(filter(None, words))
    return schema | {"description": description} if description else schema


def number(unit: str = "", about: str = "", sign: str = "any") -> Schema:
    """A number in SI units, or text with a unit, which then holds a digit."""
    return described({"type": ["number", "string"], "pattern": "[0-9]"}, about, unit) | _SIGNS.get(
        sign, {}
    )


def numbers(unit: str, count: int | None, about: str = "") -> Schema:
    return described(array(number(), count=count), about, unit)


def integer(about: str = "", least: int | None = 0) -> Schema:
    return described({"type": "integer"} | ({} if least is None else {"minimum": least}), about)


def flag(about: str = "") -> Schema:
    return described({"type": "boolean"}, about)


def text(about: str = "") -> Schema:
    return described({"type": "string"}, about)


def texts(about: str = "") -> Schema:
    """A list of texts, or one alone."""
    return described({"type": ["array", "string"], "items": text()}, about)


def choice(among: Iterable[object], about: str = "") -> Schema:
    return described({"enum": list(among)}, about)


def either(*schemas: Schema, about: str = "") -> Schema:
    return described({"anyOf": list(schemas)}, about)


def array(item: Schema, about: str = "", count: int | None = None) -> Schema:
    length = {"minItems": count, "maxItems": count} if count else {}
    return described({"type": "array", "items": item, **length}, about)


def table(keys: Mapping[str, Schema], about: str = "", others: Schema | bool = False) -> Schema:
    known = {"properties": dict(keys)} if keys else {}
    return described({"type": "object", **known, "additionalProperties": others}, about)


def by_name(value: Schema, about: str = "") -> Schema:
    """A table whose keys are the user's own names."""
    return table({}, about, value)


def variants(
    key: str, options: Mapping[str, Mapping[str, Schema]], common: Mapping[str, Schema], open_: bool
) -> Schema:
    """A table in which the value of `key` decides the other keys.

    Editors complete from `properties`, so every variant's keys are there too. If it is `open_`,
    `key` may name the user's own code, whose options are anyone's guess.
    """
    offered: dict[str, dict[str, list[str]]] = {}
    for name, keys in options.items():
        for each, schema in keys.items():
            offered.setdefault(each, {}).setdefault(schema.get("description", ""), []).append(name)
    hints = {
        each: ANYTHING
        | {"description": "\n\n".join(f"For {', '.join(n)}. {a}".strip() for a, n in by.items())}
        for each, by in offered.items()
    }
    rules = [
        {
            "if": {"properties": {key: {"const": name}}, "required": [key]},
            "then": table({**dict.fromkeys(common, ANYTHING), **keys}),
        }
        for name, keys in options.items()
    ]
    return table(hints | dict(common), others=open_) | {"allOf": rules}
