"""CasADi expressions: rotations, and evaluation without per-call overhead."""

import math
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cache, lru_cache
from typing import Any, NoReturn, Self

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Scalar
from cosim.symbolic.deferred import Deferred
from cosim.symbolic.machine_code import MachineCode, compiled
from cosim.symbolic.structure import NotReusable
from cosim.symbolic.tape import RECORDING, VALUES

_TRACING = threading.RLock()


def column(values: Iterable[Scalar]) -> Scalar:
    """Stack numbers and expressions into one dense symbolic column, which may be empty."""
    values = list(values)
    if values and all(type(value) is float for value in values):
        return ca.SX(values)  # five times as quick
    return ca.densify(ca.vcat([ca.SX(0, 1), *values]))


def entries(expression: Scalar) -> list[Scalar]:
    return [expression[index] for index in range(expression.numel())]


def constant(values: object) -> Scalar:
    """A numeric vector or matrix as an expression, whose zeros and ones then simplify away."""
    if RECORDING.get() and (array := np.asarray(values)).dtype == object:
        shape = (*array.shape, 1, 1)[:2]
        return ca.reshape(column(array.ravel("F")), *shape)
    array = np.asarray(values, dtype=float)
    return ca.SX(array.tolist() if array.size else ca.DM(array))


def evaluate(expression: Scalar) -> Array:
    """The value of an expression without symbols; a column comes back one-dimensional."""
    value: Array = ca.evalf(ca.SX(expression)).full()
    return value[:, 0] if value.shape[1] == 1 else value


def rotation_about(axis: Sequence[float] | Scalar, angle: Scalar) -> Scalar:
    unit = axis if isinstance(axis, ca.SX) else constant(axis)
    return _rotation()(unit, column([angle]))


@cache
def _rotation() -> Any:
    """A call is written out in place, and the axis's zeros and ones still simplify away."""
    unit, angle = ca.SX.sym("axis", 3), ca.SX.sym("angle")
    along = unit @ unit.T
    turn = along + ca.cos(angle) * (ca.SX.eye(3) - along) + ca.sin(angle) * ca.skew(unit)
    return ca.Function("rotation", [unit, angle], [turn])


def quaternion_product(a: Scalar, b: Scalar) -> Scalar:
    """Quaternions are (w, x, y, z)."""
    real = a[0] * b[0] - ca.dot(a[1:], b[1:])
    return ca.vertcat(real, a[0] * b[1:] + b[0] * a[1:] + ca.cross(a[1:], b[1:]))


def quaternion_from_angles(axes: str, angles: Sequence[Scalar]) -> Scalar:
    """Turn about each of `axes` ("zyx") in order, each carried along by the turns before it."""
    return _turns(axes)(column(angles))


@cache
def _turns(axes: str) -> Any:
    """One call of it is ten times as quick as writing out the products."""
    result, angles = constant([1, 0, 0, 0]), ca.SX.sym("angles", len(axes))
    for axis, angle in zip(axes, entries(angles), strict=True):
        turn = [ca.sin(angle / 2) if name == axis else 0 for name in "xyz"]
        result = quaternion_product(result, column([ca.cos(angle / 2), *turn]))
    return ca.Function("turns", [angles], [result])


def angles_from_rotation(axes: str, rotation: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Invert `quaternion_from_angles` for three different axes. The middle is within ±90°."""
    i, j, k = ("xyz".index(axis) for axis in axes)
    sign = 1 if (j - i) % 3 == 1 else -1
    first = ca.atan2(-sign * rotation[j, k], rotation[k, k])
    middle = ca.atan2(sign * rotation[i, k], ca.hypot(rotation[j, k], rotation[k, k]))
    # The last angle is found from the first, so the three stay a true attitude at gimbal lock.
    row = ca.cos(first) * rotation[j, :] + sign * ca.sin(first) * rotation[k, :]
    return first, middle, ca.atan2(sign * row[i], row[j])


def rotation_from_quaternion(quaternion: Scalar) -> Scalar:
    """The quaternion's length does not matter, so integration cannot skew the rotation."""
    w, x, y, z = entries(quaternion)
    scale = 2 / ca.sumsqr(quaternion)
    sx, sy, sz = scale * x, scale * y, scale * z
    return ca.blockcat(
        [
            [1 - sy * y - sz * z, sx * y - sz * w, sx * z + sy * w],
            [sx * y + sz * w, 1 - sx * x - sz * z, sy * z - sx * w],
            [sx * z - sy * w, sy * z + sx * w, 1 - sx * x - sy * y],
        ]
    )


def unwrapped(angle: Scalar, previous: Scalar) -> Scalar:
    """Add the whole turns that bring an angle nearest to its previous value."""
    return angle + math.tau * ca.floor((previous - angle) / math.tau + 0.5)


def function(inputs: Sequence[Scalar], outputs: Sequence[Scalar], **options: bool) -> Scalar:
    made, indices, numbers = _with_numbers(inputs, outputs, **options)
    return (lambda *arguments: made(*arguments, numbers)) if indices else made


def subroutine(inputs: Sequence[Scalar], outputs: Sequence[Scalar]) -> Scalar:
    """A function that stays one call in an expression, so repeating it adds little to compile."""
    if tape := RECORDING.get():
        outputs = [tape.folded(ca.SX(output)) for output in outputs]
    return function(inputs, outputs, never_inline=True)


def _with_numbers(
    inputs: Sequence[Scalar], outputs: Sequence[Scalar], **options: bool
) -> tuple[Any, list[int], Scalar]:
    """A function whose last input is the traced numbers, if it has any; their indices; and them."""
    dense, tape = [ca.densify(ca.SX(output)) for output in outputs], RECORDING.get()
    indices, numbers = tape.numbers_in(ca.veccat(*dense)) if tape else ([], None)
    inputs = [*inputs, numbers] if indices else list(inputs)
    return ca.Function("f", inputs, dense, {"cse": True, **options}), indices, numbers


@contextmanager
def floated_symbols() -> Iterator[list[Scalar]]:
    """Collect the symbols that are passed to float(), which gives NaN and no error.

    `if math.fabs(x) > limit` would otherwise trace one branch, and no probe need meet the other.
    """
    floated: list[Scalar] = []

    def noting(value: Scalar) -> Scalar:
        if not value.is_constant():
            floated.append(value)
        return original(value)

    with _TRACING:
        original, ca.SX.__float__ = ca.SX.__float__, noting
        try:
            yield floated
        finally:
            ca.SX.__float__ = original


@contextmanager
def traced_whole(owner: object) -> Iterator[None]:
    """Refuse code of `owner` that turns a symbol into a number."""
    with floated_symbols() as floated:
        yield
    if floated:
        raise InputError(
            f"{type(owner).__name__} passes a symbol to float() or to a function of math. "
            "Use CasADi's functions, such as casadi.sin."
        )


def packer(array: Array) -> tuple[Callable[..., None], memoryview]:
    """`pack` and `view`, such that `pack(view, 0, *values)` fills the array, quicker than NumPy."""
    return struct.Struct(f"{array.size}d").pack_into, array.data


class Buffered:
    """Expressions bound to fixed arrays: fill `inputs`, call `run()`, read `outputs`.

    An ordinary CasADi call spends some 30 µs converting its arguments; this takes 0.3 µs.
    Merging repeated terms (`cse`) is most of the time to build one, and pays only over many runs.
    """

    run: Any

    def __init__(
        self, inputs: Sequence[Scalar], outputs: Sequence[Scalar], cse: bool = True
    ) -> None:
        self.function, self._indices, _ = _with_numbers(inputs, outputs, cse=cse)
        self._sizes = [symbol.numel() for symbol in inputs]
        self._shapes = [self.function.size_out(i) for i in range(len(outputs))]
        self._code: MachineCode | None = None
        self._deferred: Deferred | None = None
        self._bind(None if self._indices else [])

    def compile(self) -> Self:
        """Turn it into machine code where that can be done, which pays after some 2000 runs."""
        self._code = compiled(self.function)
        if self._code and self._arrays:
            self.run = self._code.bound(self._arrays)
        return self

    def compile_later(self) -> Self:
        """Interpret it until it and its copies have run often enough to pay for compiling."""
        self._deferred = Deferred(self.function)
        self._bind(self._numbers)
        return self

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """The same function on arrays of its own, with the numbers of a tape's replay if given."""
        other = copy(self)
        if VALUES in memo:
            other._bind([memo[VALUES][index] for index in self._indices])
        else:
            other._bind(self._numbers)
        return other

    def parts(self) -> dict[str, Any]:
        """All but the arrays that it is bound to, which `from_parts` makes anew."""
        bound = ("run", "inputs", "outputs", "_arrays")
        return {name: part for name, part in vars(self).items() if name not in bound}

    @classmethod
    def from_parts(cls, parts: dict[str, Any]) -> Self:
        made = cls.__new__(cls)
        vars(made).update(parts)
        made._bind(made._numbers)
        return made

    def _bind(self, numbers: list[float] | None) -> None:
        """Without its numbers it cannot run: a tape would not see how the results are used."""
        self._numbers = numbers
        self._arrays: list[Array] = []
        self.inputs = [np.zeros(size) for size in self._sizes]
        self.outputs = [np.zeros(rows * columns) for rows, columns in self._shapes]
        self.run = _unbound
        if numbers is None:
            return
        given = [*self.inputs, np.array(numbers)] if numbers else self.inputs
        self._arrays = [*given, *self.outputs]
        if self._code:
            self.run = self._code.bound(self._arrays)
            return
        buffer, self.run = self.function.buffer()
        for index, array in enumerate(given):
            buffer.set_arg(index, array.data)
        for index, array in enumerate(self.outputs):
            buffer.set_res(index, array.data)
        # CasADi holds bare addresses, and `run` may be kept for longer than this object.
        self.run.kept_alive = self.function, buffer, self._arrays
        if self._deferred:
            self.run = self._deferred.bound(self.function, self.run, self._arrays)

    def __call__(self, *values: Sequence[float] | Array | float) -> list[Array]:
        """Evaluate and return copies, with columns one-dimensional."""
        for array, value in zip(self.inputs, values, strict=True):
            array[:] = value
        self.run()
        return [
            array.copy() if shape[1] == 1 else array.reshape(shape, order="F").copy()
            for array, shape in zip(self.outputs, self._shapes, strict=True)
        ]

    def recurrence(self, first: Array, rows: Array) -> Array:
        """`first`, and then each result of a function of the result before and of the next row."""
        (now, given), (after,) = self.inputs, self.outputs
        if len(now) != len(after) or rows.shape[1:] != given.shape:
            raise ValueError("the sizes do not make a recurrence")
        path = np.empty((len(rows) + 1, len(now)))
        path[0] = now[:] = first
        if self._code and self._arrays:
            self._code.recur(path, np.ascontiguousarray(rows, float), self._arrays[2:-1])
            return path
        for index, row in enumerate(rows, 1):
            given[:] = row
            self.run()
            path[index] = now[:] = after
        return path

    def each_row(self, rows: Array) -> Array:
        """A function of one vector, applied to every row in one call."""
        rows = np.ascontiguousarray(rows, float).reshape(len(rows), *self._sizes)
        results = np.empty((len(rows), self.outputs[0].size))
        if self._numbers is None:
            _unbound()
        if results.size:
            numbers = np.tile(self._numbers, len(rows))
            buffer, run = _mapped(self.function, len(rows)).buffer()
            for index, array in enumerate([rows, numbers] if self._numbers else [rows]):
                buffer.set_arg(index, array.data)
            buffer.set_res(0, results.data)
            run()
        return results


@lru_cache(16)
def _mapped(function: Any, count: int) -> Any:
    return function.map(count)


def _unbound() -> NoReturn:
    raise NotReusable
