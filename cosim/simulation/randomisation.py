"""Random values of named quantities, drawn anew for each episode."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.base.units import to_si

# By name: the ends of a uniform distribution, or a function that draws one value.
Distributions: TypeAlias = Mapping[
    str, Sequence[float | str] | Callable[[np.random.Generator], float | str]
]


class Randomisation:
    """`units` has every name that may vary. `what` is the argument that the user gave them in."""

    def __init__(self, what: str, given: Distributions | None, units: Mapping[str, str]) -> None:
        self._what, self._units = what, units
        self.ranges: dict[str, tuple[float, float]] = {}
        self._draws: dict[str, Callable[[np.random.Generator], float | str]] = {}
        for name, distribution in self._named(given).items():
            if callable(distribution):
                self._draws[name] = distribution
                continue
            if not isinstance(distribution, tuple | list | np.ndarray) or len(distribution) != 2:
                raise InputError(
                    f"{what}[{name!r}] is {distribution!r:.60}. Give a range (low, high), or a "
                    "function that takes a NumPy random generator and returns a value."
                )
            low, high = (self._si(name, end) for end in distribution)
            self.ranges[name] = low, high
            if low > high:
                raise InputError(f"{what}[{name!r}]: give the lower end first.")
            self._draws[name] = partial(np.random.Generator.uniform, low=low, high=high)

    def draw(self, generator: np.random.Generator, fixed: object = None) -> dict[str, float]:
        """In SI units. Values in the mapping `fixed` take the place of those drawn."""
        drawn = {name: draw(generator) for name, draw in self._draws.items()}
        return {name: self._si(name, v) for name, v in (drawn | self._named(fixed)).items()}

    def _named(self, given: object) -> dict[str, Any]:
        if given is None:
            return {}
        if not isinstance(given, Mapping):
            raise InputError(f"{self._what} is a {type(given).__name__}. Give a mapping by name.")
        for name in given:
            if name not in self._units:
                raise InputError(f"{self._what} has no {name!r}. {suggest(str(name), self._units)}")
        return dict(given)

    def _si(self, name: str, value: Any) -> float:
        try:
            plain = value.item() if isinstance(value, np.generic) else value
            return to_si(plain, self._units[name])
        except InputError as error:
            raise InputError(f"{self._what}[{name!r}]: {error}") from None
