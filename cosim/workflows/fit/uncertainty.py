"""What a linearised fit can tell of its parameters, and how surely."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from cosim.base.signals import Array

CONFIDENCE = 0.99
_LEAST_EFFECT = 0.1  # in standard deviations of the data, of doubling a parameter
_SINGULAR = 1e-3  # of slopes scaled to length one
_INVOLVED = 0.01  # share of a direction that the data cannot see
_MOST_LEVERAGE = 0.9
_EXCHANGING = 64  # windows, at most
_ALIKE = 0.995  # correlation


class Information:
    """`slopes` has, per window, the effect of each relative parameter on the weighted errors."""

    def __init__(self, slopes: Sequence[Array]) -> None:
        # Each window's triangular factor has all that its many rows say.
        self.slopes, stacked = slopes, np.vstack([np.linalg.qr(each, "r") for each in slopes])
        stacked = np.pad(stacked, ((0, max(stacked.shape[1] - len(stacked), 0)), (0, 0)))
        self.matrix = stacked.T @ stacked
        lengths = np.linalg.norm(stacked, axis=0)
        self.excited = lengths > _LEAST_EFFECT
        scaling = np.diag(np.where(self.excited, 1 / np.maximum(lengths, _LEAST_EFFECT), 0.0))
        _, sizes, ways = np.linalg.svd(stacked @ scaling, full_matrices=False)
        seen = sizes > _SINGULAR
        # In these combinations of parameters, the information is the identity.
        self._whitening = scaling @ ways[seen].T / sizes[seen]
        self._unseen = ways[~seen].T @ ways[~seen]
        self.covariance = self._whitening @ self._whitening.T
        self.determined = self.excited & (np.diag(self._unseen) < _INVOLVED**2)

    def step(self, errors: Sequence[Array]) -> Array:
        """The Gauss-Newton step. It leaves alone whatever the data cannot see."""
        return np.asarray(-self.covariance @ self.gradient(errors))

    def gradient(self, errors: Sequence[Array]) -> Array:
        return np.asarray(sum(e @ each for e, each in zip(errors, self.slopes, strict=True)))

    def within(self, step: Array, radius: float) -> tuple[Array, float]:
        """Levenberg's shortening of a Gauss-Newton step to about a length, and its damping."""
        if np.linalg.norm(step) <= radius:
            return step, 0.0
        sizes, ways = np.linalg.eigh(self.matrix)
        dampings = sizes[-1] * np.logspace(-16, 8, 240)
        parts = step @ ways * sizes.clip(0) / (sizes.clip(0) + dampings[:, None])
        first = min(np.count_nonzero(np.linalg.norm(parts, axis=1) > radius), len(parts) - 1)
        return ways @ parts[first], float(dampings[first])

    def metric(self, damping: float) -> Array:
        """What straying from a damped step costs, as a positive definite matrix."""
        own = damping + _SINGULAR**2 * np.diag(self.matrix)
        still = max(np.diag(self.matrix).max(initial=0.0), 1.0)
        return np.asarray(self.matrix + np.diag(np.where(self.excited, own, still)))

    def partners(self, index: int) -> list[int]:
        """The parameters whose change can make up, wholly or nearly, for a change of this one."""
        if not self.excited[index]:
            return []
        if self.determined[index]:
            spread = np.sqrt(np.diag(self.covariance))
            alike = np.abs(self.covariance[index]) > _ALIKE * spread[index] * spread
            alike &= self.determined
        else:
            alike = np.abs(self._unseen[index]) > _INVOLVED * self._unseen[index, index]
        return [int(other) for other in np.flatnonzero(alike & self.excited) if other != index]

    def half_widths(self, errors: Sequence[Array]) -> Array:
        """The widest of three intervals: for independent noise, by jackknife, and by exchange.

        Leaving out whole windows keeps errors that are correlated in time from counting as many.
        That fails where one window decides a parameter, so each is also given the others' errors.
        """
        shifts, shares = [], []
        for slopes, error in zip(self.slopes, errors, strict=True):
            white = slopes @ self._whitening
            leverages, ways = np.linalg.eigh(white.T @ white)
            rest = 1 - np.minimum(leverages, _MOST_LEVERAGE)
            shifts.append(self._whitening @ ways @ ((white @ ways).T @ error / rest))
            shares.append(np.sum((slopes @ self.covariance) ** 2, axis=0))
        count, variance = len(shifts), np.diag(self.covariance)
        # A parameter that few windows inform has a scatter that is itself uncertain.
        informing = variance**2 / np.maximum(np.sum(np.square(shares), axis=0), 1e-300)
        level = (1 + CONFIDENCE) / 2
        scatter = np.sqrt((count - 1) * np.var(shifts, axis=0))
        jackknife = stdtrit(np.maximum(informing - 1, 2), level) * scatter
        independent = stdtrit(max(sum(map(len, errors)) // 2, 2), level) * np.sqrt(variance)
        exchange = stdtrit(max(count - 1, 1), level) * self._exchanged(errors)
        return np.where(self.determined, np.max([jackknife, independent, exchange], axis=0), np.inf)

    def _exchanged(self, errors: Sequence[Array]) -> Array:
        """The standard error, if any window's errors could have been any other's."""
        order, variance = np.argsort([len(error) for error in errors]), np.zeros(len(self.matrix))
        # Within groups of like length, so that the work grows only as the windows do.
        for group in np.array_split(order, -(-len(order) // _EXCHANGING)):
            shortest = len(errors[group[0]])
            pool = np.array([errors[index][:shortest] for index in group])
            for index in group:
                shifts = pool @ self.slopes[index][:shortest] @ self.covariance
                variance += np.sum(shifts**2, axis=0) / max(len(group) - 1, 1)
        return np.asarray(np.sqrt(variance))
