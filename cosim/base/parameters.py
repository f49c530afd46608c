"""Physical parameters, each with a unit and a provenance."""

import unicodedata
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

# "second-hand" was read in public code for the machine, not in its own documentation.
# "measured" was taken from the scenario's CAD export, and "fitted" was found by `cosim fit`.
Provenance: TypeAlias = Literal[
    "published", "second-hand", "derived", "assumed", "measured", "fitted", "scenario"
]
Sign: TypeAlias = Literal["positive", "non-negative", "any"]


@dataclass(frozen=True)
class Parameter:
    """A value in SI units, and where it came from."""

    name: str
    value: float
    unit: str
    provenance: Provenance
    meaning: str
    sign: Sign = "positive"


def parameter(
    default: float, unit: str, provenance: Provenance, meaning: str, sign: Sign = "positive"
) -> float:
    """Declare a field of a robot's frozen parameter dataclass."""
    about = {"unit": unit, "provenance": provenance, "meaning": meaning, "sign": sign}
    return field(default=default, metadata=about)


def describe(values: Any) -> tuple[Parameter, ...]:
    """List a parameter dataclass. A changed value loses its provenance to "scenario"."""
    listed = []
    for declared in fields(values):
        value, about = getattr(values, declared.name), dict(declared.metadata)
        if value != declared.default:
            about["provenance"] = "scenario"
        listed.append(Parameter(declared.name, value, **about))
    return tuple(listed)


def identifier(name: str) -> str:
    """A part's name in the form that a parameter's name can begin with."""
    letters = unicodedata.normalize("NFKC", name)
    stem = "".join(c if f"_{c}".isidentifier() else "_" for c in letters).lstrip("_")
    return stem if stem.isidentifier() else f"_{stem or 'part'}"
