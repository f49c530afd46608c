"""Gauss-Newton over the parameters and every window's start."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter
from cosim.base.signals import Array
from cosim.workflows.fit.multiple_shooting import Shot, cost, finest, first_scales, motion, rms
from cosim.workflows.fit.prediction import Predictor
from cosim.workflows.fit.uncertainty import Information

_NUDGE = 1e-5
_ROUNDS, _HALVINGS = 30, 8
_CLOSE = 0.1  # standard errors
_STALE = 0.02  # relative change of a parameter, after which the starts' slopes are found again
# Times the change that halving the step makes: enough for any order of error from a half upwards.
_STEP_DOUBT = 1.5


@dataclass(frozen=True, eq=False)
class Solution:
    values: Array
    half_widths: Array
    information: Information
    model: Predictor
    scales: Array  # of each observed signal's errors
    converged: bool
    covariance: Array  # of the values, in SI units, for independent noise
    # By signal, over the training windows:
    misfit: Array  # the RMS error
    noise: Array  # the part of that which changes from one sample to the next
    motion: Array  # the RMS motion within a window
    finest: Array  # the error below which no model is trusted
    of_step: NDArray[np.bool_]  # whether the error shrinks with the engine's step


class Search:
    """Signals are weighted by their own residuals, so units and noise levels need no tuning."""

    def __init__(self, unknowns: Sequence[Parameter], build: Callable[[Array], Predictor]) -> None:
        self._build = build
        self._given = np.array([abs(parameter.value) for parameter in unknowns])
        self._positive = np.array([parameter.sign == "positive" for parameter in unknowns])
        self._signed = np.array([parameter.sign == "any" for parameter in unknowns])

    def solve(
        self, shots: Sequence[Shot], values: Array, tell: Callable[[float], None]
    ) -> Solution:
        windows, model = [shot.window for shot in shots], self._build(values)
        scales, floor = first_scales(windows), finest(windows)
        stale, converged, change = True, False, np.inf
        for done in range(_ROUNDS):
            tell(1 - 0.7**done)
            for shot in shots if stale else ():
                shot.linearise(model)
            errors = [shot.errors(model) for shot in shots]
            if done:
                used_up = np.sqrt(sum(e.size for e in errors) / sum(s.spare for s in shots))
                scales, earlier = np.hypot(used_up * rms(errors), floor), scales
                change = np.abs(np.log(scales / earlier)).max()
            sizes = np.where(self._given > 0, np.maximum(self._given, np.abs(values)), 1.0)
            moves, remaining = self._absorbed(shots, errors, values, sizes, scales)
            information = Information([left[:, 1:] for left in remaining])
            residuals = [left[:, 0] for left in remaining]
            step = self._allowed(values, sizes * information.step(residuals)) / sizes
            small = np.abs(step) <= _CLOSE * np.sqrt(np.diag(information.covariance)) + 1e-6
            if converged := bool(small.all() and change < 0.1):
                values = values + sizes * step
                break
            shifts = [move @ np.append(1, step) for move in moves]
            before = sum(cost(error, scales) for error in errors)
            found = self._descend(shots, shifts, values, sizes * step, scales, before)
            if found is None and stale and change < 0.1:
                # Nothing lower is to be found: a minimum, if little more was promised.
                spread = information.half_widths(residuals)
                converged = bool((np.abs(step) <= spread / 2).all())
                break
            values, model = found or (values, model)
            stale = found is None or done == 0 or np.abs(step).max() > _STALE
        widths = sizes * information.half_widths(residuals)
        covariance = information.covariance * np.outer(sizes, sizes)
        noise = rms([np.diff(error, axis=0) for error in errors]) / np.sqrt(2)
        levels = rms(errors), noise, motion(windows), floor, np.zeros(len(floor), bool)
        return Solution(values, widths, information, model, scales, converged, covariance, *levels)

    def extrapolated(self, coarse: Solution, fine: Solution) -> Solution:
        """From fits to the engine at one step and at half of it, to a step of zero."""
        change = fine.values - coarse.values
        widths = np.maximum(coarse.half_widths, fine.half_widths) + _STEP_DOUBT * np.abs(change)
        values = fine.values + self._allowed(fine.values, change)
        try:
            model = self._build(values)
        except InputError:
            values, model, widths = fine.values, fine.model, widths + np.abs(change)
        converged = coarse.converged and fine.converged
        coarse = replace(coarse, of_step=fine.scales <= 0.75 * coarse.scales)
        return replace(coarse, values=values, half_widths=widths, model=model, converged=converged)

    def _absorbed(
        self, shots: Sequence[Shot], errors: list[Array], values: Array, sizes: Array, scales: Array
    ) -> tuple[list[Array], list[Array]]:
        """Per window, `Shot.absorb` of its errors and then of each parameter's effect."""
        effects = [[error] for error in errors]
        for change in np.diag(sizes):
            try:
                nudge, nudged = _NUDGE, self._build(values + _NUDGE * change)
            except InputError:
                nudge, nudged = -_NUDGE, self._build(values - _NUDGE * change)
            for shot, listed in zip(shots, effects, strict=True):
                listed.append((shot.errors(nudged) - listed[0]) / nudge)
        pairs = [s.absorb(np.stack(e, -1), scales) for s, e in zip(shots, effects, strict=True)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _allowed(self, values: Array, change: Array) -> Array:
        """A positive parameter changes threefold at most, and none passes zero that may not."""
        room = np.where(change > 0, 2 * values, 2 / 3 * values)
        excess = np.abs(change[self._positive]) / room[self._positive]
        change = change / max(1.0, excess.max(initial=0.0))
        return np.where(self._signed, change, np.maximum(change, -values))

    def _descend(
        self,
        shots: Sequence[Shot],
        shifts: Sequence[Array],
        values: Array,
        change: Array,
        scales: Array,
        before: float,
    ) -> tuple[Array, Predictor] | None:
        for share in 0.5 ** np.arange(_HALVINGS):
            # Values that describe no real mechanism call for a shorter step too.
            with suppress(InputError):
                model = self._build(values + share * change)
                moved = [(s, s.start + share * d) for s, d in zip(shots, shifts, strict=True)]
                if sum(cost(shot.errors(model, start), scales) for shot, start in moved) < before:
                    for shot, start in moved:
                        shot.start = start
                    return values + share * change, model
        return None
