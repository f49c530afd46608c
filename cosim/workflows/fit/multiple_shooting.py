"""Multiple shooting: each window has a start of its own, which is as unknown as the parameters."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.workflows.fit.candidate import Candidate, Structure
from cosim.workflows.fit.loss import Loss
from cosim.workflows.fit.prediction import NUDGE
from cosim.workflows.fit.windows import Window, lagged

# Keeps a state that the log does not reveal from wandering. It shortens steps, and is no prior.
_DAMPING = 0.1
_SETTLING = 7  # time constants
_ROUNDS, _HALVINGS = 12, 8


class Shot:
    """One window, and the present estimate of every measurement at its start.

    Its errors are those of the samples that there are, row by row.
    """

    def __init__(self, window: Window, structure: Structure, guess: Mapping[str, float]) -> None:
        """`guess` has the start by name. What a protocol fixes comes from the log instead."""
        self.window, self._names = window, structure.names
        known = first_guess(window, structure) | dict(guess)
        fixed: dict[str, float] = {}
        if window.start == "logged":
            # A sample from before the window is only a guess.
            fixed = logged_at(window, 0, oldest=np.ptp(window.t) / len(window.t) / 2)
        elif window.start == "rest":
            fixed = {n: c.held(window.t[:1]).item() for n, c in window.record.measured.items()}
        self._logged = [name for name in self._names if name in fixed]
        if window.start == "rest":
            usual = structure.scenario.setup.start
            fixed = {name: float(usual[name]) for name in self._names} | fixed
            fixed |= dict.fromkeys(structure.kinematics.velocities, 0.0)
            self._logged = [n for n in self._logged if n not in structure.kinematics.velocities]
        # A lag that is not logged follows from its input, once enough of that is known.
        self._followed = [
            name
            for name, (_, lag) in structure.lags.items()
            if name not in window.record.measured and window.t[0] - window.since > _SETTLING * lag
        ]
        fixed |= dict.fromkeys(self._followed, 0.0)
        self.start = np.array([fixed.get(name, known[name]) for name in self._names])
        self._fixed, self._free = self.start, np.array([n not in fixed for n in self._names])

        present = ~np.isnan(window.measured)
        for index, gauge in enumerate(structure.gauges):
            # These depend on the inputs or the velocity before the window.
            if gauge.kind in ("output", "a"):
                present[present[:, index].argmax() if gauge.kind == "a" else 0, index] = False
        self._present = slice(None) if present.all() else np.flatnonzero(present)
        self.signals = np.nonzero(present)[1].copy()
        self._freedoms, self._slopes = np.empty((0, len(self.start))), np.empty((0, 0))

    @property
    def named_start(self) -> dict[str, float]:
        return dict(zip(self._names, self.start.tolist(), strict=True))

    @property
    def counted(self) -> Array:
        """The window's samples, with NaN for those that have no error."""
        counted = np.full(self.window.measured.size, np.nan)
        counted[self._present] = self.window.measured.ravel()[self._present]
        return counted.reshape(self.window.measured.shape)

    def run(self, model: Candidate, start: Array | None = None) -> tuple[Array, Array]:
        """The measurements and the signals at each row."""
        try:
            return model(self.window, self._completed(model, start))
        except np.linalg.LinAlgError:
            lost = np.full((len(self.window.t), len(self.start)), np.inf)
            return lost, np.full_like(self.window.measured, np.inf)

    def errors(self, model: Candidate, start: Array | None = None) -> Array:
        """Model minus data."""
        return self._errors(self.run(model, start)[1])

    def breach(self, model: Candidate) -> str | None:
        predictor = model.of(self.window.record).predictor
        return predictor.breach(self.window, model.plan(self.window), self._completed(model, None))

    def linearise(self, model: Candidate) -> Array:
        """Find how the errors depend on the start, and return them."""
        (motion, read), given = self.run(model), self._completed(model, None)
        if not np.isfinite(errors := self._errors(read)).all():
            return errors
        self.start, predictor = motion[0].copy(), model.of(self.window.record).predictor
        self._freedoms = predictor.freedoms(
            self.window, model.plan(self.window), self.start, self._free
        )
        if not len(self._freedoms) and self._free.all():
            raise InputError("no motion is left free, so no parameter shows in it. Free a joint.")
        if not np.allclose(self.start, given, rtol=0, atol=1e-13):
            errors = self.errors(model)
        self._slopes = np.empty((len(errors), len(self._freedoms)))
        for index, way in enumerate(self._freedoms):
            self._slopes[:, index] = slope(
                self.errors(model, self.start + NUDGE * way), errors, NUDGE
            )
        return errors

    def absorb(self, effects: Array, weights: Array) -> tuple[Array, Array]:
        """Cancel as much as a change of start can of each effect (a column) on the errors.

        Returns the change of start for each, and what remains of it, weighted.
        """
        wanted = effects * weights[:, None]
        if not len(self._freedoms):
            return np.zeros((len(self.start), effects.shape[1])), wanted
        slopes = self._slopes * weights[:, None]
        moves = -self._gain(slopes) @ wanted
        return self._freedoms.T @ moves, wanted + slopes @ moves

    @property
    def spare(self) -> int:
        """How many of its numbers are not used up by finding its start."""
        return max(len(self.signals) - len(self._freedoms), 1)

    def settle(self, model: Candidate, loss: Loss) -> None:
        """Find the start that suits this model best. A first guess may make every error wild."""
        plain = replace(loss, limit=math.inf)
        if self._free.any() and len(self.signals) and self._descend(model, plain):
            errors = self.errors(model)
            if loss.cost(errors, self.signals) < 0.9 * plain.cost(errors, self.signals):
                typical = np.median(np.abs(errors) / loss.scales[self.signals])
                self._descend(model, replace(loss, limit=loss.limit * max(typical, 1.0)))

    def _descend(self, model: Candidate, loss: Loss) -> bool:
        for _ in range(_ROUNDS):
            errors = self.linearise(model)
            if (before := loss.cost(errors, self.signals)) == math.inf:
                return False
            move = self.absorb(errors[:, None], loss.weights(errors, self.signals))[0][:, 0]
            for share in 0.5 ** np.arange(_HALVINGS):
                after = loss.cost(self.errors(model, self.start + share * move), self.signals)
                if after < before:
                    self.start = self.start + share * move
                    break
            if not after < 0.9 * before - 1:
                break
        return True

    def _errors(self, read: Array) -> Array:
        return np.asarray((read - self.window.measured).ravel()[self._present])

    def _completed(self, model: Candidate, start: Array | None) -> Array:
        start = np.where(self._free, self.start if start is None else start, self._fixed)
        for name in self._followed:
            start[self._names.index(name)] = model.levels(self.window)[name]
        for name, offset in model.of(self.window.record).offsets.items():
            if name in self._logged:
                start[self._names.index(name)] -= offset
        return start

    @staticmethod
    def _gain(slopes: Array) -> Array:
        basis, triangle = np.linalg.qr(np.vstack([slopes, _DAMPING * np.eye(slopes.shape[1])]))
        return np.asarray(np.linalg.inv(triangle) @ basis[: len(slopes)].T)


def slope(nudged: Array, errors: Array, nudge: float) -> Array:
    """Zero where the nudged model diverges."""
    change = (nudged - errors) / nudge
    return change if np.isfinite(change).all() else np.zeros_like(change)


def logged_at(window: Window, row: int, oldest: float = math.inf) -> dict[str, float]:
    """Each channel's latest sample by the time of this row, if it has one of this age."""
    now, found = window.t[row] + 1e-7, {}
    for name, channel in window.record.measured.items():
        if (taken := channel.t.searchsorted(now)) and now - channel.t[taken - 1] <= oldest:
            found[name] = float(channel.values[taken - 1])
    return found


def first_guess(window: Window, structure: Structure) -> dict[str, float]:
    """The scenario's start, with each lag caught up, and whatever the log says."""
    scenario = structure.scenario
    guess = dict(zip(structure.names, np.asarray(scenario.setup.start).tolist(), strict=True))
    for name, (index, lag) in structure.lags.items():
        guess[name] = lagged(window.record.inputs[index], window.t[0], lag)
    return guess | logged_at(window, 0)
