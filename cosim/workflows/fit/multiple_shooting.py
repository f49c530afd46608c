"""Multiple shooting: each window has a start of its own, which is as unknown as the parameters."""

from collections.abc import Sequence

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.workflows.fit.prediction import NUDGE, Predictor
from cosim.workflows.fit.windows import Window

# Keeps a state that the log does not reveal from wandering. It shortens steps, and is no prior.
_DAMPING = 0.1
_ROUNDS, _HALVINGS = 12, 8
_FINEST_SHARE, _FINEST = 1e-3, 1e-6  # of a signal's motion, and in SI units


class Shot:
    """One window, and the present estimate of every measurement at its start."""

    def __init__(self, window: Window, observed: Sequence[int], guess: Array) -> None:
        self.window, self.observed = window, list(observed)
        self.start = guess.copy()
        self.start[self.observed] = window.measured[0]
        self._freedoms = self._slopes = np.empty(0)

    def errors(self, model: Predictor, start: Array | None = None) -> Array:
        """Model minus data: one row per sample, one column per observed signal."""
        try:
            predicted = model(self.window, self.start if start is None else start)
        except np.linalg.LinAlgError:
            return np.full_like(self.window.measured, np.inf)
        return np.asarray(predicted[:, self.observed] - self.window.measured)

    def linearise(self, model: Predictor) -> None:
        self.start = model(self.window, self.start)[0]
        self._freedoms, errors = model.freedoms(self.window, self.start), self.errors(model)
        if not len(self._freedoms):
            raise InputError("no motion is left free, so no parameter shows in it. Free a joint.")
        nudged = [self.errors(model, self.start + NUDGE * way) for way in self._freedoms]
        self._slopes = (np.stack(nudged, axis=-1) - errors[..., None]) / NUDGE

    def absorb(self, effects: Array, scales: Array) -> tuple[Array, Array]:
        """Cancel as much as a change of start can of each effect (the last axis) on the errors.

        Returns the change of start for each, and what remains of it in units of `scales`.
        """
        slopes, wanted = (_weighted(a, scales) for a in (self._slopes, effects))
        damping = _DAMPING * np.eye(slopes.shape[1])
        basis, triangle = np.linalg.qr(np.vstack([slopes, damping]))
        moves = -np.linalg.solve(triangle, basis[: len(wanted)].T @ wanted)
        return self._freedoms.T @ moves, wanted + slopes @ moves

    @property
    def spare(self) -> int:
        """How many of its numbers are not used up by finding its start."""
        return max(self.window.measured.size - len(self._freedoms), 1)

    def settle(self, model: Predictor, scales: Array) -> None:
        """Find the start that suits this model best."""
        for _ in range(_ROUNDS):
            if not np.isfinite(cost(self.errors(model), scales)):
                return
            self.linearise(model)
            errors = self.errors(model)
            before, move = cost(errors, scales), self.absorb(errors[..., None], scales)[0][:, 0]
            for share in 0.5 ** np.arange(_HALVINGS):
                after = cost(self.errors(model, self.start + share * move), scales)
                if after < before:
                    self.start = self.start + share * move
                    break
            if not after < 0.7 * before - 1:
                return


def settled(
    windows: Sequence[Window],
    observed: Sequence[int],
    guess: Array,
    model: Predictor,
    scales: Array,
) -> list[Shot]:
    """What is not observed is first taken from the end of the window before."""
    shots = []
    for window in windows:
        shots.append(shot := Shot(window, observed, guess))
        if len(observed) < len(guess):
            shot.settle(model, scales)
            end = model(window, shot.start)[-1]
            guess = end if np.abs(end).max() < 1e9 else guess
    return shots


def cost(errors: Array, scales: Array) -> float:
    return float(np.sum((errors / scales) ** 2))


def motion(windows: Sequence[Window]) -> Array:
    """How much each signal moves within a window."""
    return rms([window.measured - window.measured.mean(axis=0) for window in windows])


def finest(windows: Sequence[Window]) -> Array:
    """No signal is trusted further, or one that happens to be matched would silence the rest."""
    return _FINEST_SHARE * motion(windows) + _FINEST


def first_scales(windows: Sequence[Window]) -> Array:
    """Each signal's noise, roughly, before there is a model to measure it against."""
    roughness = rms([np.diff(window.measured, 2, axis=0) for window in windows]) / np.sqrt(6)
    return np.asarray(roughness + 10 * finest(windows))


def rms(errors: Sequence[Array]) -> Array:
    return np.asarray(np.sqrt(np.mean(np.vstack(errors) ** 2, axis=0)))


def _weighted(effects: Array, scales: Array) -> Array:
    return (effects / scales[:, None]).reshape(-1, effects.shape[-1])
