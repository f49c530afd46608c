"""Compiled measurements of one contact. Each kind is compiled once, with its sizes as inputs."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.mechanism.touching.distance import surface
from cosim.mechanism.touching.features import Ball, Rim
from cosim.mechanism.touching.touch import Touch, ball_touch, levelled, rim_on_surface
from cosim.symbolic.expressions import Buffered, column, constant


def on_surface(feature: Ball | Rim) -> Buffered:
    """Its first input is the body's frame, by rows. Its output is the gap, then the screws."""
    if isinstance(feature, Ball):
        return _given(_ball_on_surface(), [*feature.centre, feature.radius])
    numbers = [*feature.centre, *feature.axes[2], feature.radius, feature.crown]
    return _given(_rim_on_surface(feature.wheel), numbers)


def _given(kind: Buffered, numbers: Sequence[float]) -> Buffered:
    gauge = deepcopy(kind)
    gauge.inputs[1][:] = numbers
    return gauge


def _frame() -> tuple[Scalar, Scalar, Scalar]:
    rows = ca.SX.sym("frame", 12)
    matrix = ca.reshape(rows, 4, 3).T
    return rows, matrix[:, :3], matrix[:, 3]


def _compiled(frame: Scalar, numbers: Scalar, touch: Touch) -> Buffered:
    axes = [touch.normal, *map(constant, np.eye(3)[:2])]
    screws = [part for axis in axes for part in (axis, ca.cross(touch.point, axis))]
    return Buffered([frame, numbers], [column([touch.gap, *screws])]).compile()


@cache
def _ball_on_surface() -> Buffered:
    (frame, rotation, position), given = _frame(), ca.SX.sym("ball", 4)
    return _compiled(frame, given, ball_touch(rotation @ given[:3] + position, given[3], surface))


@cache
def _rim_on_surface(wheel: bool) -> Buffered:
    (frame, rotation, position), given = _frame(), ca.SX.sym("rim", 8)
    centre, axis = rotation @ given[:3] + position, rotation @ given[3:6]
    touch = rim_on_surface(centre, axis, given[6], given[7])
    return _compiled(frame, given, touch if wheel else levelled(touch, centre, axis, given[6]))
