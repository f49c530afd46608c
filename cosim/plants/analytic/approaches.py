"""Keeps the integrator from stepping over a compliant impact, however brief."""

import math

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.compliant import Patch
from cosim.mechanism.footing import footing
from cosim.mechanism.kinematics import Motion
from cosim.plants.analytic.model import Guard
from cosim.symbolic.expressions import column

_OVERSHOOT = 1e-6  # [m] by which the step that closes a gap may pass first touch
_FLAT = math.radians(3)  # a rim this near to lying flat has no single point of contact


def compliant_guards(mechanism: Mechanism, motion: Motion) -> list[Guard]:
    """One for each compliant link. Only a rim's can be breached."""
    guards = []
    for element in mechanism.compliant:
        patches, _, wheel = footing(mechanism, element, motion)
        margin: Scalar = ca.SX(1)
        if wheel and wheel.crown < wheel.radius and mechanism.world.has_surface:
            flat = ca.fabs(motion.link(wheel.link).direction(wheel.axis)[2])
            margin = ca.fmax(math.cos(_FLAT) - flat, -patches[0].penetration)
        haste = ca.mmax(column([0, *(_haste(patch, mechanism.world.g) for patch in patches)]))
        guards.append(Guard(margin, f"wheel {element.link!r} fell flat", haste))
    return guards


def _haste(patch: Patch, gravity: float) -> Scalar:
    """[1/s] One over the time in which an open patch could close, by its speed or by falling.

    Towards a convex solid, a straight path closes no sooner than its present approach says.
    """
    gap = ca.fmax(-patch.penetration, 0)
    falling = ca.sqrt(gravity / (gap + 1e-3)) / 2
    return (gap > 0) * (ca.fmax(patch.approach, 0) / (gap + _OVERSHOOT) + falling)
