"""Froude similarity: machines of different sizes that move alike under the same gravity.

With the same densities, masses go as length³. Gravity is not scaled, so times go as √length.
"""

from functools import cache
from typing import Annotated, Any, get_args, get_origin

from cosim.base.units import parse_unit

# After its unit in an option's annotation, this says that its default is for a full-size robot.
SCALED = "scaled"


@cache
def froude_power(unit: str) -> float:
    """The power of the ratio of lengths by which a mechanical quantity in this unit changes."""
    kg, m, s, *_ = parse_unit(unit).powers
    return 3 * kg + m + s / 2


def similar(value: float, unit: str, scale: float) -> float:
    """What a full-size machine's value becomes on one that is `scale` times as long."""
    return float(value * scale ** froude_power(unit))


def scaled_unit(annotation: Any) -> str | None:
    """The unit of an option that is marked SCALED."""
    notes = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return str(notes[0]) if any(note is SCALED for note in notes[1:]) else None
