"""The contact of a ball or a rim with the surface or a solid."""

import math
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
_SAMPLES, _HALVINGS = 16, 44  # round a rim; together they fix an angle to 1e-13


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
    step = math.tau / _SAMPLES
    best, least = column([1, 0]), math.inf
    for index in range(_SAMPLES):
        sample = column([math.cos(index * step), math.sin(index * step)])
        distance = probe(sample, given)[0]
        best, least = ca.if_else(distance < least, sample, best), ca.fmin(distance, least)
    for _ in range(_HALVINGS):
        step /= 2
        best = _turned(best, step, 1 - 2 * (probe(best, given)[1] > 0))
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


def _turned(turn: Scalar, angle: float, sense: Scalar) -> Scalar:
    cos, sin = math.cos(angle), sense * math.sin(angle)
    return column([cos * turn[0] - sin * turn[1], cos * turn[1] + sin * turn[0]])
