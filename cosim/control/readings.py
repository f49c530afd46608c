"""What a controller gets as `y`: the measurements in order, and the body rates by name."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Reading, Scalar, Signal, reading_type
from cosim.robot.body_rates import body_rate_column, body_rate_signals
from cosim.robot.coverage import missing_signals
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered


class MissingSignalError(LookupError):
    """A signal was read that the running model does not give."""


class _PartialReading(Reading):
    """Keeps each signal's place, and refuses every way of reading one that the model lacks."""

    __slots__ = ()
    _plant: ClassVar[str]
    _missing: ClassVar[tuple[str, ...]]

    def __getitem__(self, key: str | int | slice) -> Scalar:
        names = key if isinstance(key, str) else list(self._index)[key]
        self._require([names] if isinstance(names, str) else names)
        return super().__getitem__(key)

    def __iter__(self) -> Any:
        return iter(self[:])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype=dtype or float)

    def keys(self) -> tuple[str, ...]:
        return tuple(name for name in self._index if name not in self._missing)

    def _require(self, names: Sequence[str]) -> None:
        if lacking := [name for name in names if name in self._missing]:
            what = lacking[0] + (f" and {len(lacking) - 1} more" if lacking[1:] else "")
            remedy = "read by name only what it gives" if names[1:] else "do without it"
            needs = "what it is computed from" if lacking[0] not in self._index else "it"
            raise MissingSignalError(
                f"the {self._plant} model does not give {what}. Add {needs} to the equations' "
                f"`states` or `outputs`, or {remedy}."
            )


def reading_of(robot: Robot, plant: str, more: Sequence[Signal] = ()) -> type[Reading]:
    """The Reading class for a plant's measurements, followed by `more`."""
    plain = reading_type(signal.name for signal in (*robot.measurements, *more))
    rates, missing = body_rate_signals(robot), missing_signals(robot, plant)
    if not rates and not missing:
        return plain
    count = len(robot.measurements)

    @cache
    def convert() -> Buffered:
        y = ca.SX.sym("y", count)
        return Buffered([y], [body_rate_column(robot, y)])

    def rate(index: int) -> Callable[[Reading], float]:
        return lambda y: float(convert()(y._values[:count])[0][index])

    def refusal(name: str) -> property:
        return property(lambda y: y._require([name]))

    computed = {signal.name: rate(index) for index, signal in enumerate(rates)}
    members: dict[str, object] = {name: property(get) for name, get in computed.items()}
    members |= {name: refusal(name) for name in missing if not hasattr(Reading, name)}
    members |= {"__slots__": (), "_computed": computed, "_plant": plant, "_missing": missing}
    return type("Reading", (_PartialReading, plain) if missing else (plain,), members)


def needed_values(y: Reading, needed: Sequence[int]) -> Array:
    """All of `y` as an array, for a law that uses only the entries `needed`."""
    if not isinstance(y, _PartialReading):
        return np.asarray(y)
    values = np.zeros(len(y))
    values[list(needed)] = [y[index] for index in needed]
    return values
