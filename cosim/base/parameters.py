"""Physical parameters, each with a unit and a provenance."""

import unicodedata
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from typing import Any, Literal, Self, TypeAlias

from cosim.base.similarity import froude_power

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


@dataclass(frozen=True, kw_only=True)
class Scalable:
    """Parameters whose defaults follow `scale`. Every value is the real machine's own."""

    scale: float = parameter(1.0, "1", "derived", "its size, as a multiple of the source's machine")

    def powers(self) -> dict[str, float]:
        """The power of `scale` in each default that depends on it.

        What a further subclass declares was measured, fitted or stated, so is real already.
        """
        owner: Any = next(kind for kind in type(self).__mro__ if Scalable in kind.__bases__)
        own = (each for each in fields(self) if each in fields(owner))
        return {each.name: p for each in own if (p := froude_power(each.metadata["unit"]))}

    def scaled(self, scale: float) -> Self:
        """Those of the similar machine that has this `scale`."""
        ratio = scale / self.scale
        values = {name: getattr(self, name) * ratio**p for name, p in self.powers().items()}
        return replace(self, scale=scale, **values)


def scale_of(values: Any) -> float:
    return values.scale if isinstance(values, Scalable) else 1.0


def is_scale(values: Any, name: str) -> bool:
    return name == "scale" and isinstance(values, Scalable)


def describe(values: Any) -> tuple[Parameter, ...]:
    """List a parameter dataclass. A changed value loses its provenance to "scenario"."""
    listed, scale = [], scale_of(values)
    powers = values.powers() if scale != 1 else {}
    for declared in fields(values):
        value, about = getattr(values, declared.name), dict(declared.metadata)
        default = declared.default
        if power := powers.get(declared.name):
            default *= scale**power
            about["meaning"] += f" (at full size); scaled by {scale:.6g}^{power:g}"
            if about["provenance"] != "assumed":
                about["provenance"] = "derived"
        if value != default:
            about["provenance"] = "scenario"
            about["meaning"] = declared.metadata["meaning"]
        listed.append(Parameter(declared.name, value, **about))
    return tuple(listed)


@lru_cache(4096)
def identifier(name: str) -> str:
    """A part's name in the form that a parameter's name can begin with."""
    letters = unicodedata.normalize("NFKC", name)
    stem = "".join(c if f"_{c}".isidentifier() else "_" for c in letters).lstrip("_")
    return stem if stem.isidentifier() else f"_{stem or 'part'}"
