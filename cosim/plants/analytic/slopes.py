"""A function's values and its exact Jacobian, as numbers."""

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Scalar
from cosim.symbolic.expressions import Buffered

# A Jacobian of expressions grows as the variables times the operations, and so does the time to
# derive it. Past this product it is found column by column, from one directional derivative.
_LARGEST = 100_000


class Slopes:
    def __init__(self, point: Scalar, values: Scalar) -> None:
        self._by_column = point.numel() * ca.n_nodes(values) > _LARGEST
        if self._by_column:
            values, direction = ca.cse(values), ca.SX.sym("d", point.numel())
            both = ca.vertcat(values, ca.jtimes(values, point, direction))
            self._evaluate = Buffered([point, direction], [both], cse=False)
        else:
            self._evaluate = Buffered([point], [values, ca.jacobian(values, point)])

    def __call__(self, point: Array) -> tuple[Array, Array]:
        if not self._by_column:
            values, jacobian = self._evaluate(point)
            return values, jacobian.reshape(len(values), -1)
        columns = [self._evaluate(point, direction)[0] for direction in np.eye(len(point))]
        values, jacobian = np.split(np.column_stack(columns), 2)
        return values[:, 0].copy(), jacobian
