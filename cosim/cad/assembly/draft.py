"""The text of an assembly file: a first draft, and the same file for a new revision."""

import math
from collections.abc import Sequence

import tomlkit

from cosim.base.signals import Array
from cosim.cad.assembly.parts import Part
from cosim.cad.assembly.reader import FORMAT
from cosim.mechanism.shapes import Mesh

_DRAFT = """\
# What the export cannot say. Edit this file, then give it to `cosim import` again.
# Importing a new revision into this folder keeps your settings and comments.
format = {format}
name = {name}
{source}
ignore = []  # parts to leave out, such as ["screw*"]

# A guess, with a warning, for each part that has no material. Remove it when all have one.
assume = "aluminium"

# Give each {{ material = "steel" }}, {{ density = "1.2 g/cm^3" }} or {{ mass = "85 g" }}.
[parts]
{parts}

# A link is parts that move as one. "*" takes those that no other link names.
[links.body]
parts = ["*"]

# [links.wheel]
# parts = ["rim", "spoke*"]

# [joints.axle]
# parent = "body"
# child = "wheel"
# around = "rim"  # a round part; or axis = [0, 1, 0] and origin = [0, 0, "-50 mm"]
"""


def draft(
    name: str, key: str, files: Sequence[str], unit: str | None, parts: Sequence[Part]
) -> str:
    """The text of a new assembly file, with every part listed and in one link."""
    source = tomlkit.dumps(_source(key, files) | ({"unit": unit} if unit else {})).strip()
    lines = [f"{_quoted(family)} = {{}}  # {about}" for family, about in _families(parts).items()]
    return _DRAFT.format(format=FORMAT, name=_quoted(name), source=source, parts="\n".join(lines))


def revised(
    text: str, key: str, files: Sequence[str], unit: str | None, new_parts: Sequence[Part]
) -> str:
    """Point an assembly file at a new export, keeping its settings and comments.

    Each new part that no entry matches gets a blank entry.
    """
    document = tomlkit.parse(text)
    document.pop("meshes" if key == "step" else "step", None)
    for name, value in (_source(key, files) | {"unit": unit}).items():
        if value is None:
            document.pop(name, None)
        elif document.get(name) != value:
            document[name] = value
    table = document.get("parts")
    if isinstance(table, tomlkit.items.Table):
        unlisted = [part for part in new_parts if not any(map(part.fit, table))]
        for family, about in _families(unlisted).items():
            table[family] = tomlkit.inline_table()
            table[family].comment(f"new: {about}")
    return tomlkit.dumps(document)


def _source(key: str, files: Sequence[str]) -> dict[str, object]:
    return {key: files[0] if key == "step" else list(files)}


def _families(parts: Sequence[Part]) -> dict[str, str]:
    """A description of each part's size, by family, or by name where the copies differ."""
    copies: dict[str, list[Part]] = {}
    for part in parts:
        copies.setdefault(part.family, []).append(part)
    described = {}
    for family, namesakes in copies.items():
        # Mirrored and turned copies have the same distances from their own middles.
        spreads = [float(_points(part).var(axis=0).sum()) for part in namesakes]
        if math.isclose(min(spreads), max(spreads), rel_tol=1e-4):
            described[family] = _described(namesakes)
        else:
            described |= {part.name: _described([part]) for part in namesakes}
    return described


def _points(part: Part) -> Array:
    assert isinstance(part.shape.geometry, Mesh)
    return part.shape.geometry.vertices


def _described(copies: Sequence[Part]) -> str:
    points = _points(copies[0])
    size = " × ".join(f"{side * 1e3:.4g}" for side in points.max(axis=0) - points.min(axis=0))
    return f"{size} mm" + f", {len(copies)} copies" * (len(copies) > 1)


def _quoted(text: str) -> str:
    return tomlkit.string(text).as_string()
