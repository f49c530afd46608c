"""CasADi expressions: rotations, and evaluation without per-call overhead."""

import math
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Scalar
from cosim.symbolic.machine_code import compiled

_TRACING = threading.RLock()


def column(values: Iterable[Scalar]) -> Scalar:
    """Stack numbers and expressions into one dense symbolic column, which may be empty."""
    return ca.densify(ca.vertcat(ca.SX(0, 1), *values))


def entries(expression: Scalar) -> list[Scalar]:
    return [expression[index] for index in range(expression.numel())]


def constant(values: object) -> Scalar:
    """A numeric vector or matrix as an expression, whose zeros and ones then simplify away."""
    return ca.SX(ca.DM(np.asarray(values, dtype=float)))


def evaluate(expression: Scalar) -> Array:
    """The value of an expression without symbols; a column comes back one-dimensional."""
    value: Array = ca.evalf(ca.SX(expression)).full()
    return value[:, 0] if value.shape[1] == 1 else value


def rotation_about(axis: Sequence[float], angle: Scalar) -> Scalar:
    along = np.outer(axis, axis)
    cross = ca.skew(constant(axis))
    return constant(along) + ca.cos(angle) * constant(np.eye(3) - along) + ca.sin(angle) * cross


def quaternion_product(a: Scalar, b: Scalar) -> Scalar:
    """Quaternions are (w, x, y, z)."""
    real = a[0] * b[0] - ca.dot(a[1:], b[1:])
    return ca.vertcat(real, a[0] * b[1:] + b[0] * a[1:] + ca.cross(a[1:], b[1:]))


def quaternion_from_angles(axes: str, angles: Sequence[Scalar]) -> Scalar:
    """Turn about each of `axes` ("zyx") in order, each carried along by the turns before it."""
    result = constant([1, 0, 0, 0])
    for axis, angle in zip(axes, angles, strict=True):
        turn = [ca.sin(angle / 2) if name == axis else 0 for name in "xyz"]
        result = quaternion_product(result, column([ca.cos(angle / 2), *turn]))
    return result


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
    dense = [ca.densify(ca.SX(output)) for output in outputs]
    return ca.Function("f", list(inputs), dense, {"cse": True, **options})


def subroutine(inputs: Sequence[Scalar], outputs: Sequence[Scalar]) -> Scalar:
    """A function that stays one call in an expression, so repeating it adds little to compile."""
    return function(inputs, outputs, never_inline=True)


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
    """

    def __init__(self, inputs: Sequence[Scalar], outputs: Sequence[Scalar]) -> None:
        self.function = function(inputs, outputs)
        buffer, self.run = self.function.buffer()
        self.inputs = [np.zeros(symbol.numel()) for symbol in inputs]
        self.outputs = [np.zeros(self.function.numel_out(i)) for i in range(len(outputs))]
        for index, array in enumerate(self.inputs):
            buffer.set_arg(index, array.data)
        for index, array in enumerate(self.outputs):
            buffer.set_res(index, array.data)
        # CasADi holds bare addresses, and `run` may be kept for longer than this object.
        self.run.kept_alive = self.function, buffer, self.inputs, self.outputs
        self._shapes = [self.function.size_out(i) for i in range(len(outputs))]

    def compile(self) -> Self:
        """Turn it into machine code where that can be done, which pays after some 2000 runs."""
        if code := compiled(self.function):
            self.run = code.bound([*self.inputs, *self.outputs])
        return self

    def __call__(self, *values: Sequence[float] | Array | float) -> list[Array]:
        """Evaluate and return copies, with columns one-dimensional."""
        for array, value in zip(self.inputs, values, strict=True):
            array[:] = value
        self.run()
        return [
            array.copy() if shape[1] == 1 else array.reshape(shape, order="F").copy()
            for array, shape in zip(self.outputs, self._shapes, strict=True)
        ]
