"""A positive definite matrix of expressions as LᵀDL, to solve with."""

from abc import ABC, abstractmethod

import casadi as ca

from cosim.base.signals import Scalar
from cosim.symbolic.expressions import column


class Factors(ABC):
    """The inverse is `expand` after `scale` after `reduce`, and `expand` transposes `reduce`."""

    inverse_pivots: Scalar

    @abstractmethod
    def reduce(self, right: Scalar) -> Scalar: ...

    @abstractmethod
    def expand(self, scaled: Scalar) -> Scalar: ...

    def scale(self, reduced: Scalar) -> Scalar:
        return ca.diag(self.inverse_pivots) @ reduced if reduced.numel() else reduced

    def solve(self, right: Scalar) -> Scalar:
        return self.expand(self.scale(self.reduce(right)))


class Eliminated(Factors):
    """By elimination from the last row, which keeps the zeros of a tree's mass matrix."""

    def __init__(self, matrix: Scalar) -> None:
        work, pivots = ca.densify(matrix), []
        self._factors: dict[int, Scalar] = {}  # each row's, for the rows before it
        for k in reversed(range(matrix.size1())):
            pivots.append(1 / work[k, k])
            if k:
                row = work[k, :k]
                factor = self._factors[k] = row.T * pivots[-1]
                work = work[:k, :k] - factor @ row
        self.inverse_pivots = column(reversed(pivots))

    def reduce(self, right: Scalar) -> Scalar:
        if not right.numel():
            return right
        rest, rows = ca.densify(right), []
        for k, factor in self._factors.items():
            rows.append(rest[k, :])
            rest = rest[:k, :] - factor @ rows[-1]
        return ca.vertcat(rest, *reversed(rows))

    def expand(self, scaled: Scalar) -> Scalar:
        if not scaled.numel():
            return scaled
        done = scaled[0, :]
        for k, factor in reversed(self._factors.items()):
            done = ca.vertcat(done, scaled[k, :] - factor.T @ done)
        return done
