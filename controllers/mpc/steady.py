"""A steady motion, and the linear law that holds it: the plan's last cost, and the last resort."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array
from cosim.controllers.design import discretise, spectral_radius
from cosim.plants.analytic.linearisation import LinearModel
from cosim.plants.analytic.modes import without_rounding

# A horizon this long [steps] stands for an endless one, and also exists where no input can change
# some state, such as a balancer's side position.
_ENDLESS = 1000


@dataclass(frozen=True, eq=False)
class Regulator:
    """Both matrices take a deviation of all the measurements."""

    gains: Array
    cost: Array  # of the steps to come
    growth: float  # [1/s] of the least stable mode that is left


def regulator(linear: LinearModel, weights: Mapping[str, float], step: float) -> Regulator:
    """LQR for the sum of (weight × deviation)². `weights` has every measurement and input."""
    a, b = discretise(without_rounding(linear.A), without_rounding(linear.B), step)
    costed = np.array([weights[name] for name in linear.outputs])[:, None] * linear.C
    q, r = costed.T @ costed, np.diag([weights[name] ** 2 for name in linear.inputs])
    to_go = np.zeros_like(q)
    for _ in range(_ENDLESS):
        gains = np.linalg.solve(r + b.T @ (q + to_go) @ b, b.T @ (q + to_go) @ a)
        closed, before = a - b @ gains, to_go
        to_go = closed.T @ (q + to_go) @ closed + gains.T @ r @ gains
        size = np.abs(to_go).max()
        if size > 1e30 or np.abs(to_go - before).max() < 1e-12 * size:
            break
    picks = np.eye(len(linear.outputs))[[linear.outputs.index(name) for name in linear.states]]
    growth = np.log(max(spectral_radius(closed), 1e-300)) / step
    return Regulator(-gains @ picks, picks.T @ to_go @ picks, float(growth))
