"""Cross-validation of a linearised fit: each window is held out in turn, and nothing is refitted.

Errors may be correlated in any way within a window, so only whole windows count as evidence.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from cosim.base.signals import Array

_RIDGE = 1e-9  # of slopes scaled to length one, squared: leaves alone what the data cannot see
_INDISTINCT = 0.01  # share of a slope's length that the other slopes cannot make up
_INVOLVED = 0.1  # share of a slope that one of the others makes up


@dataclass(frozen=True)
class Trial:
    """A linear least-squares fit of some unknowns. Each array has all of them."""

    steps: Array  # to the best values
    fitted: float  # the mean squared error
    held_out: float  # the same, with each window predicted by a fit to the others
    deviations: Array  # the standard error of each step, by jackknife
    windows: int

    def p_value(self, index: int, value: float, signed: bool) -> float:
        """The chance that noise takes an unknown this far from zero: upwards, unless `signed`."""
        score = (abs(value) if signed else value) / self.deviations[index]
        return float((1 + signed) * stdtr(self.windows - 1, -score))


class CrossValidation:
    """From each window's weighted `errors`, and their `slopes` with a column for each unknown."""

    def __init__(self, errors: Sequence[Array], slopes: Sequence[Array]) -> None:
        joined = map(np.column_stack, zip(errors, slopes, strict=True))
        products = np.array([each.T @ each for each in joined])
        self._count, squares = sum(map(len, errors)), np.diag(products.sum(axis=0))
        self.mean_square = float(squares[0]) / self._count
        self._scales = np.append(1.0, np.maximum(np.sqrt(squares[1:]), 1e-30))
        self._products = products / np.outer(self._scales, self._scales)

    def fit(self, free: Sequence[int], moved: Array) -> Trial:
        """Fit the `free` unknowns, after a step of `moved` in each unknown."""
        chosen = np.eye(len(self._scales))[:, [0, *(index + 1 for index in free)]]
        chosen[1:, 0] = moved * self._scales[1:]
        each = chosen.T @ self._products @ chosen
        whole, ridge = each.sum(axis=0), _RIDGE * np.eye(len(free))
        covariance, others = np.linalg.inv(whole[1:, 1:] + ridge), whole - each
        steps = -covariance @ whole[1:, 0]
        without = -np.linalg.solve(others[:, 1:, 1:] + ridge, others[:, 1:, :1])[..., 0]
        weights = np.column_stack([np.ones(len(each)), without])
        held_out = max(float(np.einsum("wi,wij,wj->", weights, each, weights)), 0.0)
        fitted = max(float(whole[0, 0] + steps @ whole[1:, 0]), 0.0)
        scatter = (1 - 1 / len(each)) * np.sum((without - steps) ** 2, axis=0)
        # A few windows can agree by chance, but not more closely than independent noise allows.
        independent = np.diag(covariance) * held_out / self._count
        places, scales = list(free), self._scales[1:][list(free)]
        total, deviations = moved.copy(), np.full(len(moved), np.inf)
        total[places] += steps / scales
        deviations[places] = np.sqrt(np.maximum(scatter, independent) + 1e-300) / scales
        return Trial(total, fitted / self._count, held_out / self._count, deviations, len(each))

    def stand_ins(self, index: int, free: Sequence[int]) -> list[int]:
        """Those of `free` that together do all that this unknown does, if they can."""
        whole, places = self._products.sum(axis=0)[1:, 1:], list(free)
        among = whole[np.ix_(places, places)] + _RIDGE * np.eye(len(places))
        shares = np.linalg.solve(among, whole[places, index])
        if math.sqrt(max(1 - shares @ whole[places, index], 0)) > _INDISTINCT:
            return []
        return [other for other, share in zip(free, shares, strict=True) if abs(share) > _INVOLVED]
