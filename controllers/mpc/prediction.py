"""The model over one step of a plan, expanded about every step at once."""

from typing import NamedTuple

import casadi as ca
import numpy as np
from scipy.linalg import expm

from cosim.base.signals import Array, Scalar
from cosim.control.dynamics import Dynamics
from cosim.symbolic.expressions import Buffered, column


class Expansion(NamedTuple):
    """For each point, a matrix: the slopes by (y, u), and the value in the last column."""

    change: Array  # of y over the step
    limited: Array  # the limited signals, as the step begins


class Predictor:
    """Steps by the exponential Rosenbrock-Euler method, which is of second order.

    It is exact for a linear model, so a lag or a vibration that is quicker than the step does no
    harm, and it needs one Jacobian for each step.
    """

    def __init__(self, dynamics: Dynamics, limited: Scalar, step: float) -> None:
        self._dynamics, self._step = dynamics, step
        self._size = size = dynamics.rates.numel_in(0)
        point = ca.SX.sym("p", size + dynamics.rates.numel_in(1))
        y, u = point[:size], point[size:]
        values = column([dynamics.rates(y, u), limited(y, u)])
        slopes = ca.jacobian(values, point)
        # The measurements on which anything depends.
        self.read = sorted(set(slopes[:, :size].sparsity().get_col()))
        self._expand = Buffered([point], [ca.horzcat(slopes, values).T]).compile()

    def __call__(self, points: Array) -> Expansion:
        (given,), (result,), size = self._expand.inputs, self._expand.outputs, self._size
        count, width = len(points), points.shape[1] + 1
        rows = np.empty((count, result.size))
        for row, point in zip(rows, points, strict=True):
            given[:] = point
            self._expand.run()
            row[:] = result
        expanded = rows.reshape(count, -1, width)
        # A huge exponent would take long, to no purpose.
        if not np.abs(expanded).max() < 1e15:
            raise FloatingPointError("the model is not finite along the plan")
        exponent = np.zeros((count, width, width))
        exponent[:, :size] = self._step * expanded[:, :size]
        return Expansion(expm(exponent)[:, :size] - np.eye(size, width), expanded[:, size:])
