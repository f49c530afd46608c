"""A robot's model near one point of a motion, in its measurements and inputs."""

from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.trim import differences

_RANK = 1e-8  # singular values below this share of the largest count as zero


class Local(NamedTuple):
    """z is the measurements and then the inputs. Near `point`, ż = rate + a δz + b u̇."""

    point: Array
    rate: Array
    a: Array
    b: Array
    allowed: Array  # projects a δz onto those that the constraints allow


class LocalModels:
    """`scales` says how readily each entry of z gives way to meet the constraints.

    The `frozen` entries, such as wheels' angles, keep their values and act on nothing. Otherwise a
    plan would steer by a wheel's slightest unbalance, and feedback would chase its slip.
    """

    def __init__(
        self, design: DesignModel, regular: Array, scales: Array, frozen: list[int]
    ) -> None:
        self._design, self._weights = design, 1 / scales
        self._weights[frozen] = self._weights.max()
        self._live = np.ones(len(scales))
        self._live[frozen] = 0
        self.measured = len(design.robot.measurements)
        # Constraints that repeat each other do so only where they hold, so they are counted once.
        slopes = design.expand(self._state(regular))[1][2]
        self._size = slopes.shape[1] - len(design.robot.inputs)
        singular = np.linalg.svd(slopes, compute_uv=False)
        self._rank = int(np.sum(singular > _RANK * singular.max(initial=0)))
        # Whether an input sets a rate at once, as that of a servo without lag does.
        self.direct = bool(slopes[:, self._size :].any())

    def _state(self, z: Array) -> Array:
        return np.concatenate([self._design.state_at(z[: self.measured]), z[self.measured :]])

    def at(self, z: Array) -> Local:
        """At the point near `z` that meets the constraints, to first order."""
        count, size, rank = self.measured, self._size, self._rank
        state = self._state(z)
        (y, rates, residuals), (dy, drates, dresiduals) = self._design.expand(state)
        y = z[:count] + differences(self._design.robot, y, z[:count])
        dz = np.vstack([dy, np.eye(len(state))[size:]])
        tangent, onto = np.eye(len(state)), np.zeros(len(state))
        if rank:
            left, singular, right = np.linalg.svd(dresiduals)
            tangent = right[rank:].T
            onto = -right[:rank].T @ (left[:, :rank].T @ residuals / singular[:rank])
        weighted = self._weights[:, None] * dz @ tangent
        lift = tangent @ np.linalg.pinv(weighted, 1e-12) * self._weights
        onto -= lift @ (dz @ onto)
        a, b = np.zeros((len(z), len(z))), np.eye(len(z))[:, count:]
        a[:count] = drates @ lift
        if self.direct:
            # Rates follow such an input, and positions stay.
            rest = np.linalg.pinv(dresiduals[:, :size], 1e-6)
            along = np.eye(size) - rest @ dresiduals[:, :size]
            moved = -dy[:, :size] @ rest @ dresiduals[:, size:]
            free, firm = dy[:, :size] @ along, self._positions
            b[:count] = moved - free @ np.linalg.pinv(free[firm], 1e-6) @ moved[firm]
        rate = np.concatenate([rates + drates @ onto, np.zeros(len(z) - count)])
        live, both = self._live, np.outer(self._live, self._live)
        point = np.concatenate([y, z[count:]]) + live * (dz @ onto)
        return Local(point, live * rate, both * a, live[:, None] * b, both * (dz @ lift))

    @property
    def _positions(self) -> list[int]:
        signals = self._design.robot.measurements
        return [index for index, signal in enumerate(signals) if not signal.unit.endswith("/s")]
