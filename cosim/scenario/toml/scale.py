"""`parameters.scale`: it changes a robot's defaults, and never a value that is stated."""

import math
from collections.abc import Sequence
from typing import Any

from cosim.base.parameters import Scalable, describe
from cosim.base.section import Section

_SMALLEST, _LARGEST = 0.01, 100.0


def scaled_defaults(tables: Sequence[Section], defaults: Any) -> Any:
    """`tables` are tables of parameters, of which the later wins."""
    table = next((each for each in reversed(tables) if "scale" in each), None)
    if table is None or not isinstance(defaults, Scalable):
        return defaults
    scale = table.number("scale", "1", sign="positive")
    if not _SMALLEST <= scale <= _LARGEST:
        raise table.error(
            "scale",
            f"{scale:g} is out of range. Use {_SMALLEST:g} to {_LARGEST:g}.",
        )
    scaled = defaults.scaled(scale)
    if scale != defaults.scale or table.document.is_overridden((*table.key, "scale")):
        _warn_of_unscaled(table, tables, scaled)
    return scaled


def _warn_of_unscaled(table: Section, tables: Sequence[Section], scaled: Scalable) -> None:
    """A saved scenario states every parameter, so another scale would silently change none."""
    listed, powers = describe(scaled), scaled.powers()
    stated = [
        p.name
        for p in listed
        for each in tables
        if p.name in powers
        and p.name in each
        and not math.isclose(each.number(p.name, p.unit), p.value, rel_tol=1e-9)
    ]
    if stated:
        table.warn(
            "scale",
            f"stated values are the real machine's, so this does not change "
            f"{', '.join(dict.fromkeys(stated))}. Remove those that should follow the scale.",
        )
    if scaled.scale != 1 and "cad" in table.document.data:
        table.warn(
            "scale",
            "this does not resize the export, only the values that are not measured from it. "
            "Draw the export at its real size.",
        )
