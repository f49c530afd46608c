"""How quickly joint damping acts, which limits the step of an explicit integrator."""

from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.rigid_body import mass_and_bias, spatial_inertia
from cosim.symbolic.expressions import constant, evaluate


class Decay(NamedTuple):
    time: float  # [s] the time constant
    joint: str  # the one that takes most part


def fastest_decay(mechanism: Mechanism, positions: Array) -> Decay | None:
    """The quickest damped motion at these positions of the joints, with nothing touching."""
    if not any(joint.damping for joint in mechanism.movable_joints):
        return None
    tree, floating = rigid_tree(mechanism), mechanism.world.floating
    by_name = dict(zip((joint.name for joint in mechanism.movable_joints), positions, strict=True))
    angles = constant([by_name[joint.name] for joint in tree.joints])
    base = 6 if floating else 0
    inertias = [spatial_inertia(body.inertia) for body in tree.bodies]
    still = constant(np.zeros(base + len(tree.joints)))
    mass = evaluate(mass_and_bias(tree, inertias, angles, still, constant(ORIGIN), floating)[0])
    mass = mass.reshape(still.numel(), -1)
    # Scaled to a unit diagonal, since one machine may hold both tiny and huge links.
    scale = 1 / np.sqrt(np.maximum(mass.diagonal(), 1e-300))
    inverse = np.linalg.pinv(mass * np.outer(scale, scale), rcond=1e-13, hermitian=True)
    weights = scale[base:] * np.sqrt([joint.damping for joint in tree.joints])
    rates, shapes = np.linalg.eigh(inverse[base:, base:] * np.outer(weights, weights))
    if not rates[-1] > 0:
        return None
    return Decay(1 / float(rates[-1]), tree.joints[int(np.abs(shapes[:, -1]).argmax())].name)


def damping_cause(decay: Decay) -> str:
    return f"the damping of joint {decay.joint!r} acts within {decay.time * 1e3:.3g} ms"
