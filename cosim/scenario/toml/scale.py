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
    anew = [name for name in table if table.document.is_overridden((*table.key, name))]
    is_set_anew = "scale" in anew
    stated = _stated_otherwise(tables, scaled)
    # A saved scenario states every parameter.
    if is_set_anew and set(stated) - set(anew) == set(scaled.powers()):
        raise table.error(
            "scale",
            "this would not change the machine, since the scenario states each of its values. "
            "Remove from [parameters] those that should follow the scale.",
        )
    if stated and (is_set_anew or scale != defaults.scale):
        table.warn(
            "scale",
            f"stated values are the real machine's, so this does not change {', '.join(stated)}. "
            "Remove those that should follow the scale.",
        )
    if scale != 1 and "cad" in table.document.data:
        table.warn(
            "scale",
            "this does not resize the export, only the values that are not measured from it. "
            "Draw the export at its real size.",
        )
        # Ahead of the export's many remarks, since the terminal shows only the first few.
        table.document.warnings.insert(0, table.document.warnings.pop())
    return scaled


def _stated_otherwise(tables: Sequence[Section], scaled: Scalable) -> list[str]:
    """The parameters that would follow the scale, but are given other values."""
    powers = scaled.powers()
    return [
        p.name
        for p in describe(scaled)
        if p.name in powers
        and any(
            not math.isclose(each.number(p.name, p.unit, p.value), p.value, rel_tol=1e-9)
            for each in tables
        )
    ]
