"""Compiled measurements of one contact. Each kind is compiled once, with its sizes as inputs."""

from copy import deepcopy
from functools import cache
from typing import Any

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.mechanism.touching.distance import direction
from cosim.mechanism.touching.features import Feature, Solid
from cosim.mechanism.touching.meeting import meeting
from cosim.symbolic.expressions import Buffered, column, constant

# No choice of tangents is smooth for every normal. These jump at the opposite of this askew one.
_POLE = np.array([0.31, 0.23, 0.92]) / np.linalg.norm([0.31, 0.23, 0.92])
_ACROSS = np.cross([0.0, 1.0, 0.0], _POLE) / np.hypot(_POLE[0], _POLE[2])
# A feature's class, and for each field its flag, or whether it is an array and its size.
_Layout = tuple[type, tuple[bool | tuple[bool, int], ...]] | None


class Gauge:
    """Fill `frame` with the body's, by rows, and `run()`.

    `reading` is then the gap, the three screws, and `miss` and `behind` of `Meeting`.
    """

    __slots__ = ("frame", "reading", "run")

    def __init__(
        self, first: Feature, second: Feature | Solid | None, swapped: bool = False, branch: int = 0
    ) -> None:
        """The body carries `first`, or if `swapped` it carries `second`. None is the surface."""
        bound = deepcopy(_compiled(_layout(first), _layout(second), bool(branch)))
        numbers = [v for v in (*first, *(second or ())) if not isinstance(v, bool)]
        bound.inputs[2][:] = np.concatenate([[1 - 2 * swapped, branch], *map(np.ravel, numbers)])
        bound.inputs[not swapped][:] = np.eye(3, 4).ravel()
        self.frame, self.reading, self.run = bound.inputs[swapped], bound.outputs[0], bound.run


def _layout(feature: Feature | Solid | None) -> _Layout:
    if feature is None:
        return None
    return type(feature), tuple(
        v if isinstance(v, bool) else (isinstance(v, np.ndarray), np.size(v)) for v in feature
    )


@cache
def _compiled(first: _Layout, second: _Layout, branched: bool) -> Buffered:
    frames, sense, branch = [ca.SX.sym("frame", 12) for _ in "ab"], ca.SX.sym("s"), ca.SX.sym("b")
    numbers = [sense, branch]
    one, other = _placed(first, frames[0], numbers), _placed(second, frames[1], numbers)
    (gap, normal, point), *doubts = meeting(one, other, branch if branched else None)
    if second is None:
        axes = [normal, constant([1, 0, 0]), constant([0, 1, 0])]
    else:
        normal = sense * normal
        mirror = direction(normal + constant(_POLE))[1]
        tangent = constant(_ACROSS) - 2 * ca.dot(mirror, constant(_ACROSS)) * mirror
        axes = [normal, tangent, ca.cross(normal, tangent)]
    screws = [part for axis in axes for part in (axis, ca.cross(point, axis))]
    return Buffered([*frames, column(numbers)], [column([gap, *screws, *doubts])]).compile()


def _placed(layout: _Layout, frame: Scalar, numbers: list[Scalar]) -> Any:
    """A feature in world axes, made of new symbols, which are added to `numbers`."""
    if layout is None:
        return None
    matrix, fields = ca.reshape(frame, 4, 3).T, []
    for field in layout[1]:
        if isinstance(field, bool):
            fields.append(field)
            continue
        turns, size = field
        numbers.append(symbol := ca.SX.sym("size", size))
        fields.append(matrix[:, :3] @ ca.reshape(symbol, 3, size // 3) if turns else symbol)
    return layout[0](fields[0] + matrix[:, 3], *fields[1:])
