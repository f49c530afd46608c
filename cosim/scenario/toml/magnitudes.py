"""Masses too small for the engine, which would move them wrongly and say nothing."""

import numpy as np

from cosim.base.errors import InputError
from cosim.cad.urdf.joint_loads import loads
from cosim.mechanism.description import Mechanism
from cosim.mechanism.tree import rigid_tree

# Bullet stops accelerating a joint whose load is under 2.2e-16, in kg or kg m².
_LEAST_LOAD = 1e-15
# Below this share of the whole, rounding swallows a free base's own mass.
_LEAST_SHARE = 1e-12
_REMEDY = "Check that masses are in kg and lengths in metres."


def check_magnitudes(mechanism: Mechanism) -> None:
    for joint, load in loads(mechanism):
        if joint.kind == "prismatic":
            _require(load.mass, _LEAST_LOAD, f"joint {joint.name!r} moves", "kg")
        else:
            moment = load.trace if load.bends else load.about_axis
            _require(moment, _LEAST_LOAD, f"joint {joint.name!r} turns", "kg m²")
    if mechanism.world.floating:
        base = rigid_tree(mechanism).bodies[0].inertia
        what = f"the free base {mechanism.root!r} has"
        _require(base.mass, max(_LEAST_LOAD, _LEAST_SHARE * mechanism.mass), what, "kg")
        _require(np.linalg.eigvalsh(base.central)[0], _LEAST_LOAD, what, "kg m²")


def _require(value: float, least: float, what: str, unit: str) -> None:
    if not value >= least:
        raise InputError(
            f"{what} only {value:.3g} {unit}, and the engine needs {least:.3g} or more. {_REMEDY}"
        )
