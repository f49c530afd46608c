"""Compliant contacts as stiff as they are about to be. One that is open has no stiffness yet."""

from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.compliant import Compliant, Footing, Patch
from cosim.mechanism.footing import footing
from cosim.mechanism.kinematics import Motion
from cosim.symbolic.expressions import column, constant, entries


class Bracing(NamedTuple):
    footings: dict[str, Footing]  # by link, with each patch deeper by one of `sunk`
    sunk: Scalar  # symbols
    expected: Scalar  # their values at the peak of each link's hardest blow to come


def bracing(mechanism: Mechanism, motion: Motion) -> Bracing:
    footings, symbols, expected = {}, [], []
    for element in mechanism.compliant:
        found = footing(mechanism, element, motion)
        sunk = entries(ca.SX.sym("sunk", len(found.patches)))
        pairs = zip(found.patches, sunk, strict=True)
        deeper = [patch._replace(penetration=patch.penetration + by) for patch, by in pairs]
        footings[element.link] = found._replace(patches=deeper)
        peaks = [_peak(mechanism, element, patch) for patch in found.patches]
        hardest = ca.mmax(column([0, *peaks]))
        symbols += sunk
        expected += [
            (peak > 0.999 * hardest) * ca.fmax(peak - patch.penetration, 0)
            for patch, peak in zip(found.patches, peaks, strict=True)
        ]
    return Bracing(footings, column(symbols), column(expected))


def _peak(mechanism: Mechanism, element: Compliant, patch: Patch) -> Scalar:
    """The penetration that would stop this link's share of the robot, were it to coast there."""
    mass = mechanism.mass / len(mechanism.compliant)
    weight = mass * ca.fmax(-ca.dot(constant(mechanism.world.gravity), patch.normal), 0)
    # What rises comes down as fast.
    speed = ca.if_else(weight > 0, patch.approach, ca.fmax(patch.approach, 0))
    energy = mass * speed**2 / 2 + weight * ca.fmax(-patch.penetration, 0)
    peak = 1e-4
    for _ in range(4):
        peak = element.depth_storing(energy + weight * peak)
    return peak
