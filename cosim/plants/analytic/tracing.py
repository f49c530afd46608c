"""A user's equations, written in any Python, as expressions.

They are traced with symbols if that gives the same numbers as calling them. Otherwise (an `if`,
`math.sin`, `np.linalg.solve`) they are called at each evaluation, which is slower.
"""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import casadi as ca
import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.base.signals import Array, Reading, Scalar, reading_type
from cosim.robot.body_rates import body_rate_signals
from cosim.robot.equations import PartialEquations
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, entries, floated_symbols, function

# How far from the start a trace is checked, in SI units. An angle may wrap only far from it.
_SPREADS = (0.1, 1.0, 10.0, 100.0) * 5


class Supplied(PartialEquations):
    """Checks `own` against the robot's signals at `start`. `describe` words an exception."""

    def __init__(
        self, own: Any, robot: Robot, start: Reading, describe: Callable[[Exception], str]
    ) -> None:
        self._own, self._describe, self.failure = own, describe, ""
        names = [signal.name for signal in robot.signals]
        self.states = _states(own, names, robot)
        self._x, self._u = reading_type(self.states), reading_type(s.name for s in robot.inputs)
        point = np.array([*(start[name] for name in self.states), *[0.0] * len(robot.inputs)])
        try:
            self._check(point, names)
            first = self._numbers(point)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the equations failed at the start: {describe(error)}.") from error
        if not np.isfinite(first).all():
            raise InputError("the equations are not finite at the start. Check for a zero divisor.")
        self._held = {name: start[name] for name in self.missing}
        self._function = self._traced(point) or _Called(self._guarded, len(point), len(first))

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        return self._at(x, u)[: len(self.states)]

    def outputs(self, x: Reading, u: Reading) -> Mapping[str, Scalar]:
        values = self._at(x, u)[len(self.states) :] if self._others else []
        return self._held | dict(zip(self._others, values, strict=False))

    def energy(self, x: Reading) -> Scalar | None:
        return self._at(x, [0.0] * len(self._u._index))[-1] if self._has_energy else None

    def _at(self, x: Reading, u: Reading | Sequence[float]) -> list[Scalar]:
        return entries(self._function(column([*x, *u])))

    def _check(self, point: Array, names: Sequence[str]) -> None:
        x, u = self._split(point.tolist())
        rates = self._own.derivative(x, u)
        if _count(rates) != len(self.states):
            raise InputError(
                f"derivative must return a list of {len(self.states)} rates, for "
                f"{', '.join(self.states)}; it returned {repr(rates)[:80]}."
            )
        given = self._own.outputs(x, u) if hasattr(self._own, "outputs") else {}
        if not isinstance(given, Mapping):
            raise InputError(
                f"outputs must return a dict of values by signal; it returned {repr(given)[:80]}."
            )
        self._others = [name for name in names if name in given and name not in self.states]
        self.missing = tuple(n for n in names if n not in given and n not in self.states)
        # A misspelt output would otherwise pass for a signal that was left out.
        for name in (name for name in given if self.missing and name not in names):
            raise InputError(
                f"the output {name!r} is no measurement. {suggest(str(name), self.missing)}"
            )
        self._has_energy = hasattr(self._own, "energy") and self._own.energy(x) is not None

    def _split(self, point: Sequence[Scalar]) -> tuple[Reading, Reading]:
        return self._x(point[: len(self.states)]), self._u(point[len(self.states) :])

    def _values(self, point: Sequence[Scalar]) -> list[Scalar]:
        """The rates, the other signals, and the energy if there is one."""
        x, u = self._split(point)
        rates = self._own.derivative(x, u)
        given = self._own.outputs(x, u) if self._others else {}
        return [
            *(entries(rates) if isinstance(rates, ca.SX | ca.DM) else rates),
            *(given[name] for name in self._others),
            *([self._own.energy(x)] if self._has_energy else []),
        ]

    def _numbers(self, point: Array) -> Array:
        return np.array([np.asarray(v, float).item() for v in self._values(point.tolist())])

    def _guarded(self, point: Array) -> Array | float:
        try:
            with np.errstate(all="ignore"):
                return self._numbers(point)
        except Exception as error:
            self.failure = f"the equations raised {self._describe(error)}"
            return math.nan

    def _traced(self, point: Array) -> Any:
        symbols, random = ca.SX.sym("p", len(point)), np.random.default_rng(0)
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with floated_symbols() as floated:
                values = self._values(entries(symbols))
            traced = function([symbols], [column(values)])
            probes = (point + random.normal(0, spread, len(point)) for spread in _SPREADS)
            if not floated and all(self._agrees(traced, probe) for probe in (point, *probes)):
                return traced
        return None

    def _agrees(self, traced: Any, point: Array) -> bool:
        try:
            numbers = self._numbers(point)
        except Exception:
            return True  # The equations need not hold everywhere.
        return np.allclose(traced(point).full().ravel(), numbers, 1e-9, 1e-12, equal_nan=True)


class _Called(ca.Callback):  # type: ignore[misc]
    """A Python function inside an expression. Its derivatives are central differences."""

    def __init__(
        self, evaluate: Callable[[Array], Array | float], inputs: int, outputs: int
    ) -> None:
        ca.Callback.__init__(self)
        self._evaluate, self._sizes = evaluate, (inputs, outputs)
        self.construct(
            "supplied", {"enable_fd": True, "fd_method": "central", "never_inline": True}
        )

    def get_sparsity_in(self, index: int) -> Any:
        return ca.Sparsity.dense(self._sizes[0])

    def get_sparsity_out(self, index: int) -> Any:
        return ca.Sparsity.dense(self._sizes[1])

    def has_eval_buffer(self) -> bool:
        return True

    def eval_buffer(self, arguments: Any, results: Any) -> int:
        if results[0] is not None:
            given = (
                np.zeros(self._sizes[0]) if arguments[0] is None else np.frombuffer(arguments[0])
            )
            np.frombuffer(results[0])[:] = self._evaluate(given)
        return 0


def _count(rates: Any) -> int:
    if isinstance(rates, list | tuple):
        # One by one, since CasADi's functions return a number as a matrix.
        return len(rates) if all(np.asarray(rate).size == 1 for rate in rates) else -1
    return -1 if isinstance(rates, Mapping) else np.asarray(rates).size


def _states(own: Any, names: Sequence[str], robot: Robot) -> tuple[str, ...]:
    states = getattr(own, "states", None)
    if not isinstance(states, list | tuple) or not states or not hasattr(own, "derivative"):
        raise InputError(
            "the class needs `states`, a list of signal names, and a method derivative(x, u). "
            f"The signals are: {', '.join(names)}."
        )
    for state in states:
        if any(state == signal.name for signal in body_rate_signals(robot)):
            raise InputError(
                f"{state!r} is computed from the measurements, and cannot be a state. "
                f"Choose from: {', '.join(names)}."
            )
        if state not in names:
            raise InputError(f"the state {state!r} is no signal. {suggest(str(state), names)}")
        if states.count(state) > 1:
            raise InputError(f"the state {state!r} is listed twice. Remove one.")
    return tuple(states)
