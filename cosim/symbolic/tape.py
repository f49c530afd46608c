"""Records what a derivation does with its numbers, so that it can be replayed for other numbers.

Each number is a `Traced` stand-in. Arithmetic on it is recorded, and in an expression it becomes
a symbol. Whatever else Python learns from it, such as the outcome of a comparison, is recorded
as a condition. Other numbers that meet every condition would lead to the same expressions.
"""

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from copy import deepcopy
from functools import partial, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.symbolic.structure import Walk

P = ParamSpec("P")
R = TypeVar("R")

RECORDING: ContextVar["Tape | None"] = ContextVar("recording", default=None)
VALUES = "values"  # the key, in `copy.deepcopy`'s memo, of the values that a replay gave
_TEMPLATE = "template"  # in that memo while a template is made


class _Step(NamedTuple):
    operation: Callable[..., Any]
    arguments: tuple[int | tuple[Any], ...]  # each an index among the values, or (a literal,)
    structure: list[Hashable] | None  # of the result; None for a list of any floats


class _Blank(NamedTuple):
    """The place in a template for one of a replay's values."""

    at: int

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return memo[VALUES][self.at]


def filled(template: R, values: list[Any]) -> R:
    """A copy of a derivation's result, for the values of a replay."""
    memo: dict[Any, Any] = {VALUES: values}
    return deepcopy(template, memo)


def replay(steps: Sequence[_Step], values: list[Any]) -> bool:
    """Append each step's results to `values`, and say whether every condition holds."""
    walk = Walk(values)
    for operation, arguments, structure in steps:
        try:
            result = operation(*[values[a] if isinstance(a, int) else a[0] for a in arguments])
        except Exception:
            return False  # Deriving afresh reports it.
        if structure is None:
            values += result
            continue
        walk.restart()
        walk(result)
        if walk.structure != structure:
            return False
    return True


def unchanged(values: Sequence[Any]) -> _Step:
    """The condition that every number among `values` is just what it is now."""
    indices = tuple(index for index, value in enumerate(values) if type(value) is float)
    return _Step(_spelt, indices, [_spelt(*(values[index] for index in indices))])


def _spelt(*numbers: float) -> str:
    return " ".join(map(float.hex, numbers))


class Tape:
    def __init__(self) -> None:
        self.values: list[Any] = []
        self.steps: list[_Step] = []
        self.is_whole = True  # false once an operation has raised, which no step records
        self._copies: dict[int, tuple[int, Any]] = {}  # by id, the index and the copy kept alive
        self._results: dict[Hashable, Any] = {}
        self._symbols: dict[int, Scalar] = {}
        self._indices: dict[int, int] = {}  # by a symbol's hash

    def traced(self, value: Any) -> tuple[Any, list[Hashable]]:
        """A copy of `value` with a stand-in for each number, and its structure."""
        walk = Walk(self.values, partial(Traced, self))
        copy = walk(value)
        self._copies |= {id(part): (index, part) for index, part in walk.copies.items()}
        return copy, walk.structure

    def record(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        """Apply `operation` to what the arguments stand for, and return the result, traced."""
        found = tuple(map(self._reference, arguments))
        key = operation, tuple(a if isinstance(a, int) else repr(a) for a in found)
        if key not in self._results:
            try:
                result = operation(*(self.values[a] if isinstance(a, int) else a[0] for a in found))
            except BaseException:
                self.is_whole = False
                raise
            self._results[key], structure = self.traced(result)
            self.steps.append(_Step(operation, found, structure))
        return self._results[key]

    def template(self, result: R) -> R:
        """A copy of a result with blanks for all that is traced, which `filled` fills."""
        memo: dict[Any, Any] = {key: _Blank(index) for key, (index, _) in self._copies.items()}
        memo[_TEMPLATE] = True
        return deepcopy(result, memo)

    def knows(self, value: Any) -> bool:
        """Whether a replay can supply this argument."""
        if type(value) is tuple:
            return all(map(self.knows, value))
        literal = value is None or isinstance(value, float | int | str)
        return literal or id(value) in self._copies

    def _reference(self, value: Any) -> int | tuple[Any]:
        if type(value) is Traced:
            return value.index
        if id(value) in self._copies:
            return self._copies[id(value)][0]
        if type(value) is tuple:
            items = tuple(map(self._reference, value))
            self.steps.append(_Step(_packed, items, None))
            self.values += _packed(*(self.values[a] if isinstance(a, int) else a[0] for a in items))
            return len(self.values) - 1
        return (value,)

    def symbol(self, index: int) -> Scalar:
        if index not in self._symbols:
            self._symbols[index] = ca.SX.sym(f"number{index}")
            self._indices[self._symbols[index].element_hash()] = index
        return self._symbols[index]

    def numbers_in(self, expression: Scalar) -> tuple[list[int], Scalar]:
        """The indices of the numbers that an expression depends on, and a column of them."""
        hashes = (symbol.element_hash() for symbol in ca.symvar(expression))
        indices = sorted(self._indices[each] for each in hashes if each in self._indices)
        return indices, ca.vertcat(ca.SX(0, 1), *(self._symbols[index] for index in indices))

    def folded(self, expression: Scalar) -> Scalar:
        """Move what depends on numbers alone out of an expression, and onto the tape."""
        indices, numbers = self.numbers_in(expression)
        # CasADi's extraction does not follow a subroutine's arguments.
        if not indices or ca.Function("f", [], [expression], {"allow_free": True}).find_functions():
            return expression
        rest, symbols, parts = ca.extract_parametric(
            ca.cse(expression), numbers, {"extract_trivial": True}
        )
        fold = partial(_evaluated, ca.Function("fold", [numbers], [ca.vertcat(*parts)]))
        for index, symbol in enumerate(symbols, len(self.values)):
            self._symbols[index], self._indices[symbol.element_hash()] = symbol, index
        self.steps.append(_Step(fold, tuple(indices), None))
        self.values += fold(*(self.values[index] for index in indices))
        return rest


def _packed(*items: Any) -> list[Any]:
    return [items]


def _evaluated(function: Any, *numbers: float) -> list[float]:
    values: list[float] = function(numbers).nonzeros()
    return values


def numeric(operation: Callable[P, R]) -> Callable[P, R]:
    """Mark a pure function that needs real floats. A tape records its call, and not its insides.

    Unmarked it would still be right, but the numbers that it reads would become structure.
    """

    @wraps(operation)
    def recorded(*arguments: P.args, **options: P.kwargs) -> R:
        tape = RECORDING.get()
        if tape is None or options or not tape.knows(arguments):
            return operation(*arguments, **options)
        token = RECORDING.set(None)
        try:
            result: R = tape.record(operation, *arguments)
        finally:
            RECORDING.reset(token)
        return result

    return recorded


def _binary(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "Traced", other: Any) -> Any:
        if not isinstance(other, float | int | np.integer):
            return NotImplemented
        return self.tape.record(operation, *((other, self) if reflected else (self, other)))

    return method


def _unary(operation: Callable[[float], Any]) -> Any:
    return lambda self: self.tape.record(operation, self)


class Traced:
    """Stands for a float that is not zero, so it is always true.

    It is no subclass of float, so nothing can read its value unrecorded.
    """

    __slots__ = ("index", "tape")

    def __init__(self, tape: Tape, index: int) -> None:
        self.tape, self.index = tape, index

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance` takes the branch that it takes for the number."""
        return float

    def __SX__(self) -> Scalar:
        return self.tape.symbol(self.index)

    def __float__(self) -> float:
        """The value itself becomes a condition."""
        return float.fromhex(self.tape.record(float.hex, self))

    def __hash__(self) -> int:
        return hash(float(self))

    def __format__(self, specification: str) -> str:
        return format(float(self), specification)

    def __repr__(self) -> str:
        return repr(float(self))

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        return _Blank(self.index) if _TEMPLATE in memo else self

    __add__, __radd__ = _binary(operator.add), _binary(operator.add, True)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, True)
    __mul__, __rmul__ = _binary(operator.mul), _binary(operator.mul, True)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _binary(operator.truediv, True)
    __pow__, __rpow__ = _binary(operator.pow), _binary(operator.pow, True)
    __lt__, __le__, __eq__ = _binary(operator.lt), _binary(operator.le), _binary(operator.eq)
    __gt__, __ge__, __ne__ = _binary(operator.gt), _binary(operator.ge), _binary(operator.ne)
    __neg__, __pos__, __abs__ = _unary(operator.neg), _unary(operator.pos), _unary(abs)
    # NumPy's functions look for methods of their own names.
    sqrt, sin, cos = _unary(math.sqrt), _unary(math.sin), _unary(math.cos)
