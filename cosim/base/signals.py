"""Named signals with units."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import suggest

Array: TypeAlias = NDArray[np.float64]
# A float or a CasADi expression: formulas over these serve numbers and symbols alike.
Scalar: TypeAlias = Any
# The same for a column vector and a matrix. CasADi has no type stubs, so these too are Any.
Column: TypeAlias = Any
Matrix: TypeAlias = Any
Role: TypeAlias = Literal["time", "measurement", "input", "reference", "diagnostic"]


@dataclass(frozen=True)
class Signal:
    """One column of a recording. Its unit is SI; "1" is a pure number."""

    name: str
    unit: str
    role: Role = "measurement"
    # An angle found by atan2. Plants make it continuous, so that two laps read 4π.
    wraps: bool = False

    def __deepcopy__(self, memo: object) -> "Signal":
        return self

    @property
    def header(self) -> str:
        return f"{self.name} [{self.unit}]"


class Reading:
    """Values at one instant: `y.lean`, `y["lean"]`, `y[3]`, unpacking or `np.asarray(y)`."""

    __slots__ = ("_values",)
    _index: ClassVar[dict[str, int]] = {}
    # Signals that are computed when they are read by name, and have no place in the order.
    _computed: ClassVar[Mapping[str, Callable[["Reading"], Scalar]]] = {}

    def __init__(self, values: Sequence[Scalar]) -> None:
        self._values = values

    def __getattr__(self, name: str) -> Scalar:
        if name.startswith("__"):
            raise AttributeError(name)  # NumPy asks at every conversion, and a suggestion is slow.
        raise AttributeError(
            f"no signal {name!r}. {suggest(name, [*self._index, *self._computed])}"
        )

    def __getitem__(self, key: str | int | slice) -> Scalar:
        if not isinstance(key, str):
            return self._values[key]
        if key in self._index:
            return self._values[self._index[key]]
        if key in self._computed:
            return self._computed[key](self)
        raise KeyError(f"no signal {key!r}. {suggest(key, [*self._index, *self._computed])}")

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Any:
        return iter(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values, dtype=dtype or float)

    def keys(self) -> tuple[str, ...]:
        """The names in order, so that `dict(y)` works."""
        return tuple(self._index)

    def __repr__(self) -> str:
        return f"Reading({dict(self)})"


@cache
def _reading_type(names: tuple[str, ...]) -> type[Reading]:
    def getter(index: int) -> property:
        return property(lambda self: self._values[index])

    fields = {name: getter(i) for i, name in enumerate(names) if not hasattr(Reading, name)}
    index = {name: i for i, name in enumerate(names)}
    return type("Reading", (Reading,), {**fields, "__slots__": (), "_index": index})


def reading_type(names: Iterable[str]) -> type[Reading]:
    """Return the Reading class for these signal names."""
    return _reading_type(tuple(names))


ENERGY = Signal("energy", "J", "diagnostic")
