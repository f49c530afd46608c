"""CasADi expressions as sums of products, with like terms collected and cos² written 1 − sin²."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Scalar
from cosim.symbolic.expressions import function

# A sum: the coefficient of each product, which is a sorted tuple of indices into the factors.
Sum = dict[tuple[int, ...], float]

_MOST_PRODUCTS = 400_000
_MOST_TERMS = 2500
# A sum this much smaller than its parts, or a constant this small, is only rounding.
_CANCELLED, _TINY = 1e-12, 1e-15


@dataclass(frozen=True)
class Operation:
    """How to write it, with %s for each argument."""

    python: str
    latex: str


SINE, COSINE = Operation("np.sin(%s)", r"\sin %s"), Operation("np.cos(%s)", r"\cos %s")
_INVERSE = Operation("1 / (%s)", r"\left(%s\right)^{-1}")
_OPERATIONS = {
    ca.OP_SIN: SINE,
    ca.OP_COS: COSINE,
    ca.OP_INV: _INVERSE,
    ca.OP_SQRT: Operation("np.sqrt(%s)", r"\sqrt{%s}"),
    ca.OP_HYPOT: Operation("np.hypot(%s, %s)", r"\sqrt{(%s)^2 + (%s)^2}"),
    ca.OP_FABS: Operation("np.abs(%s)", r"\left|%s\right|"),
    ca.OP_SIGN: Operation("np.sign(%s)", r"\operatorname{sgn}(%s)"),
    ca.OP_EXP: Operation("np.exp(%s)", r"\exp(%s)"),
    ca.OP_TANH: Operation("np.tanh(%s)", r"\tanh(%s)"),
    ca.OP_FMIN: Operation("np.minimum(%s, %s)", r"\min(%s, %s)"),
    ca.OP_FMAX: Operation("np.maximum(%s, %s)", r"\max(%s, %s)"),
    ca.OP_POW: Operation("np.power(%s, %s)", r"(%s)^{%s}"),
    ca.OP_CONSTPOW: Operation("np.power(%s, %s)", r"(%s)^{%s}"),
    ca.OP_LT: Operation("float(%s < %s)", r"[%s < %s]"),
    ca.OP_LE: Operation("float(%s <= %s)", r"[%s \le %s]"),
    ca.OP_NOT: Operation("float(%s == 0)", r"[%s = 0]"),
    ca.OP_IF_ELSE_ZERO: Operation("0.0 if %s == 0 else %s", r"[%s \ne 0]\,(%s)"),
    ca.OP_LOG: Operation("np.log(%s)", r"\ln(%s)"),
    ca.OP_ATAN2: Operation("np.arctan2(%s, %s)", r"\operatorname{atan2}(%s, %s)"),
}


@dataclass(frozen=True)
class Variable:
    vector: str
    index: int


@dataclass(frozen=True)
class Call:
    operation: Operation
    arguments: tuple[tuple[tuple[tuple[int, ...], float], ...], ...]  # each a Sum's items


def too_large() -> InputError:
    return InputError(
        "this mechanism's equations are too long to read. Fix some joints, or use "
        "`cosim linearize`, which takes any size."
    )


@dataclass
class Expansion:
    """Expands expressions in the named vectors. A factor comes after those that it depends on."""

    vectors: dict[str, Scalar]
    factors: list[Variable | Call] = field(default_factory=list)
    _sines: dict[int, int] = field(default_factory=dict)  # by the cosine of the same angle
    _products: int = 0
    _terms: int = 0

    def __call__(self, expression: Scalar) -> list[list[Sum]]:
        """Return the matrix by rows."""
        steps, names = function(list(self.vectors.values()), [expression]), list(self.vectors)
        height, width = expression.shape
        rows: list[list[Sum]] = [[{} for _ in range(width)] for _ in range(height)]
        work: dict[int, Sum] = {}
        for k in range(steps.n_instructions()):
            code = steps.instruction_id(k)
            source, target = steps.instruction_input(k), steps.instruction_output(k)
            if code == ca.OP_OUTPUT:
                rows[target[1] % height][target[1] // height] = work[source[0]]
                self._terms += len(work[source[0]])
            elif code == ca.OP_INPUT:
                work[target[0]] = {(self._index(Variable(names[source[0]], source[1])),): 1.0}
            elif code == ca.OP_CONST:
                value = steps.instruction_constant(k)
                work[target[0]] = {(): value} if abs(value) > _TINY else {}
            else:
                work[target[0]] = self._apply(code, [work[index] for index in source])
        if self._terms > _MOST_TERMS:
            raise too_large()
        return rows

    def _apply(self, code: int, arguments: Sequence[Sum]) -> Sum:
        first, last = arguments[0], arguments[-1]
        if code in (ca.OP_ADD, ca.OP_SUB):
            total, sign = dict(first), 1 if code == ca.OP_ADD else -1
            for product, coefficient in last.items():
                self._add(total, product, sign * coefficient)
            return total
        if code in (ca.OP_MUL, ca.OP_SQ):
            return self._times(first, last)
        if code in (ca.OP_NEG, ca.OP_TWICE):
            return self._times(first, {(): -1.0 if code == ca.OP_NEG else 2.0})
        if code == ca.OP_DIV:
            return self._times(first, self._apply(ca.OP_INV, [last]))
        if code == ca.OP_HYPOT:
            squares = [self._times(side, side) for side in arguments]
            return self._apply(ca.OP_SQRT, [self._apply(ca.OP_ADD, squares)])
        if code not in _OPERATIONS:
            raise InputError(
                "a force law of this robot uses a function that cannot be written out. "
                "Use `cosim linearize`."
            )
        if not any(any(argument) for argument in arguments):
            numbers = [ca.SX(argument.get((), 0.0)) for argument in arguments]
            value = float((ca.SX.unary if len(numbers) == 1 else ca.SX.binary)(code, *numbers))
            return {(): value} if value else {}
        frozen = tuple(tuple(sorted(argument.items())) for argument in arguments)
        if code == ca.OP_COS:
            sine = self._index(Call(SINE, frozen))
            self._sines[self._index(Call(COSINE, frozen))] = sine
        return {(self._index(Call(_OPERATIONS[code], frozen)),): 1.0}

    def _index(self, factor: Variable | Call) -> int:
        if factor not in self.factors:
            self.factors.append(factor)
        return self.factors.index(factor)

    def _times(self, one: Sum, other: Sum) -> Sum:
        total: Sum = {}
        for left, a in one.items():
            for right, b in other.items():
                pending = [(left + right, a * b)]
                for cosine in self._sines.keys() & left & set(right):
                    rests = [(tuple(i for i in p if i != cosine), c) for p, c in pending]
                    pending = rests + [(p + (self._sines[cosine],) * 2, -c) for p, c in rests]
                for product, coefficient in pending:
                    self._add(total, tuple(sorted(product)), coefficient)
        return total

    def _add(self, total: Sum, product: tuple[int, ...], coefficient: float) -> None:
        self._products += 1
        if self._products > _MOST_PRODUCTS:
            raise too_large()
        value = total.pop(product, 0.0) + coefficient
        if abs(value) > _CANCELLED * abs(coefficient):
            total[product] = value
