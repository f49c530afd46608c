"""The contact of a ball or a rim with the surface or a solid."""

import math
from collections.abc import Callable
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import NORMAL
from cosim.mechanism.touching.distance import Field
from cosim.symbolic.expressions import column, subroutine

# [rad] A cylinder's end that is within about this of lying flat has no one lowest point.
LEVEL = 2e-4
_FADING = 100 * LEVEL
# [rad] A wheel this near to lying flat has fallen: its point of contact races round the rim.
FALLEN = math.radians(3)
# Samples round a rim, and halvings before and after the choice of a dip: an angle to 1e-13.
_SAMPLES, _ROUGH, _FINE = 24, 12, 30


class Touch(NamedTuple):
    """The gap grows at the speed, along `normal`, of the material at `point`."""

    gap: Scalar
    normal: Scalar  # out of the solid
    point: Scalar


def ball_touch(centre: Scalar, radius: Scalar, field: Field) -> Touch:
    distance, normal = field(centre)
    return Touch(distance - radius, normal, centre - radius * normal)


def rim_on_surface(centre: Scalar, axis: Scalar, radius: Scalar, crown: Scalar) -> Touch:
    """A torus whose tube, of radius `crown`, follows a circle of `radius`."""
    tilt = ca.hypot(axis[0], axis[1])
    spoke = (NORMAL - axis[2] * axis) / ca.fmax(tilt, 1e-12)
    point = centre - radius * spoke - crown * NORMAL
    return Touch(point[2], NORMAL, point)


def rim_touch(centre: Scalar, across: Scalar, along: Scalar, crown: Scalar, field: Field) -> Touch:
    """A torus against a solid. `across` and `along` are radii of its circle, at right angles.

    The nearest point is bracketed by samples, then by halving. Where a sharp rim meets a sharp
    edge the field's normal jumps, and the contact's is the blend that is square to the rim.
    """

    def at(turn: Scalar, rim: Scalar) -> tuple[Scalar, Scalar, Scalar, Scalar]:
        point = rim[:3] + turn[0] * rim[3:6] + turn[1] * rim[6:]
        distance, normal = field(point)
        return distance, normal, ca.dot(normal, turn[0] * rim[6:] - turn[1] * rim[3:6]), point

    rim, turn, circle = column([centre, across, along]), ca.SX.sym("turn", 2), ca.SX.sym("rim", 9)
    distance, _, slope, _ = at(turn, circle)
    sizes = column(ca.symvar(column(field(column([0.1, 0.2, 0.3])))))
    inner = ca.SX.sym("sizes", sizes.numel())
    probed = ca.substitute([distance, slope], [sizes], [inner])
    probe, given = subroutine([turn, column([circle, inner])], probed), column([rim, sizes])
    best, step = _least(lambda turn: probe(turn, given))
    before, after = (at(_turned(best, 4 * step, sense), rim) for sense in (-1, 1))
    falling, rising = ca.fmax(-before[2], 0) + 1e-30, ca.fmax(after[2], 0) + 1e-30
    share = falling / (falling + rising)
    distance, normal, _, point = (a + share * (b - a) for a, b in zip(before, after, strict=True))
    length = ca.fmax(ca.norm_2(normal), 1e-9)
    return Touch(distance / length - crown, normal / length, point - crown * normal / length)


def levelled(
    touch: Touch, centre: Scalar, axis: Scalar, radius: Scalar, crown: Scalar = 0.0
) -> Touch:
    """A rim's contact, changed so that it stays smooth as the rim comes to lie flat.

    Its point then moves to the centre and lifts a little, and other points must carry the rim.
    Within 0.05 rad of flat the gap is too large by up to 0.7 `LEVEL` of the radius.
    """
    spoke = touch.normal - ca.dot(touch.normal, axis) * axis
    tilt = ca.sqrt(ca.sumsqr(spoke) + 1e-30)
    # The lift fades slowly, since a point outside the rim would keep it from tipping over.
    lift, slope = 0.7 * LEVEL * ca.exp(-((tilt / _FADING) ** 2)), ca.erf(tilt / LEVEL)
    drop = tilt * slope + LEVEL / math.sqrt(math.pi) * ca.exp(-((tilt / LEVEL) ** 2)) - lift
    lever = slope / tilt + 2 * lift / _FADING**2  # the derivative of `drop`, over the tilt
    point = centre - radius * lever * spoke - crown * touch.normal
    return Touch(touch.gap + radius * (tilt - drop), touch.normal, point)


def _least(probe: Callable[[Scalar], Scalar]) -> tuple[Scalar, float]:
    """The cosine and sine of the angle at which a value is least, and the error of that angle.

    `probe` gives the value and its slope. An edge across a rim's side makes two dips.
    """

    def halved(turn: Scalar, step: float, count: int) -> Scalar:
        for index in range(1, count + 1):
            turn = _turned(turn, step / 2**index, 1 - 2 * (probe(turn)[1] > 0))
        return turn

    step, start = math.pi / _SAMPLES, column([1, 0])
    samples = [probe(_turned(start, 2 * step * index, 1)) for index in range(_SAMPLES)]
    first = second = column([1e30, 1, 0])  # the value near a dip, and where that is
    for index, (value, slope) in enumerate(samples):
        before, falling = samples[index - 1]
        depth = ca.if_else((falling <= 0) * (slope > 0), ca.fmin(before, value), 1e30)
        dip = column([depth, _turned(start, step * (2 * index - 1), 1)])
        second = ca.if_else(depth < first[0], first, ca.if_else(depth < second[0], dip, second))
        first = ca.if_else(depth < first[0], dip, first)
    one, other = (halved(dip[1:], step, _ROUGH) for dip in (first, second))
    best = ca.if_else((second[0] < 1e30) * (probe(other)[0] < probe(one)[0]), other, one)
    return halved(best, step / 2**_ROUGH, _FINE), step / 2 ** (_ROUGH + _FINE)


def _turned(turn: Scalar, angle: float, sense: Scalar) -> Scalar:
    cos, sin = math.cos(angle), sense * math.sin(angle)
    return column([cos * turn[0] - sin * turn[1], cos * turn[1] + sin * turn[0]])
