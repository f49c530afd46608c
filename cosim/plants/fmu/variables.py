"""An FMU's variables as single values: each element of an FMI 3 array has a name of its own."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

Value: TypeAlias = float | str
REALS = ("Real", "Float32", "Float64")


@dataclass(frozen=True)
class Port:
    """One value, which times `factor` plus `offset` is in the signal's unit."""

    variable: Any  # as FMPy describes it
    index: int = 0  # among the variable's values, the last subscript running fastest
    factor: float = 1.0
    offset: float = 0.0

    @property
    def reference(self) -> int:
        return int(self.variable.valueReference)

    @property
    def unit(self) -> str:
        return self.variable.unit or getattr(self.variable.declaredType, "unit", None) or ""


def size_of(variable: Any) -> int:
    return int(math.prod(variable.shape))


def elements(variable: Any) -> dict[str, Port]:
    """By name, such as `gain[1,2]`. Subscripts count from 1, as in Simulink and Modelica."""
    if size_of(variable) == 1:
        return {variable.name: Port(variable)}
    subscripts = product(*(range(1, length + 1) for length in variable.shape))
    return {
        f"{variable.name}[{','.join(map(str, subscript))}]": Port(variable, index)
        for index, subscript in enumerate(subscripts)
    }


def start_values(variable: Any) -> list[Value]:
    """What an array holds until it is set. One value stands for all, and texts are left empty."""
    size, words = size_of(variable), (variable.start or "0").split()
    if variable.type == "String":
        return [""] * size
    values: list[Value] = [
        float(word) if variable.type in REALS else int({"true": 1, "false": 0}.get(word, word))
        for word in words
    ]
    if len(values) not in (1, size):
        raise ValueError(f"{variable.name} has {len(values)} start values for {size} elements")
    return values * (size // len(values))


def takes_start(variable: Any) -> bool:
    """Whether the standard lets a host say where a parameter, state or output starts."""
    return variable.initial in ("exact", "approx") and variable.variability != "constant"
