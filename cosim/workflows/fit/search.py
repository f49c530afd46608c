"""Levenberg-Marquardt over the unknowns and every window's start."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.workflows.fit.candidate import Candidate
from cosim.workflows.fit.loss import Loss, finest, levels, motion, rms
from cosim.workflows.fit.multiple_shooting import Shot, slope
from cosim.workflows.fit.uncertainty import Information
from cosim.workflows.fit.unknowns import nearest_allowed
from cosim.workflows.fit.windows import Window

ROUNDS = 60
_NUDGE = 1e-5
# Ever more cautious steps: the damping of the values', and the share of the starts' own.
_CAUTION = (
    *((0.0, 1.0), (1e-4, 1.0), (1e-3, 1.0), (1e-2, 0.7), (0.1, 0.5), (1.0, 0.25)),
    *((10.0, 0.1), (100.0, 0.01)),
)
_CLOSE, _CLOSE_IN_INTERVAL = 0.1, 0.1  # of a standard error, and of half an interval
_LITTLE_GAIN = 1e-3  # of the cost
_STALE = 0.02  # relative change of a parameter, after which the starts' slopes are found again
# Times the change that halving the step makes: enough for any order of error from a half upwards.
_STEP_DOUBT = 1.5
_STEP_SHARE, _REFINEMENTS = 0.2, 4  # of an interval or an error; and halvings to get within it


@dataclass(frozen=True, eq=False)
class Solution:
    values: Array
    half_widths: Array
    information: Information  # of changes that are relative to `sizes`
    model: Candidate
    scales: Array  # of each observed signal's errors
    converged: bool
    covariance: Array  # of the values, in SI units, for independent noise
    # By signal, over the training windows:
    misfit: Array  # the RMS error, without spikes
    noise: Array  # the part of that which changes from one sample to the next
    motion: Array  # the RMS motion within a window
    finest: Array  # the error below which no model is trusted
    of_step: NDArray[np.bool_]  # whether the error shrinks with the engine's step
    sizes: Array
    # By training window: the weighted errors that no change of its start removes, and that start.
    residuals: Sequence[Array]
    starts: Mapping[Window, Mapping[str, float]]

    @property
    def weight(self) -> Array:
        """The information matrix J'J, in SI units."""
        return np.asarray(self.information.matrix / np.outer(self.sizes, self.sizes))

    @property
    def slopes(self) -> list[Array]:
        """Of `residuals`, per SI unit of each unknown."""
        return [each / self.sizes for each in self.information.slopes]


class _Linearised:
    """The errors near a candidate, with each window's start left to follow the values."""

    def __init__(
        self, model: Candidate, shots: Sequence[Shot], errors: Sequence[Array], loss: Loss
    ) -> None:
        self.model, self.loss = model, loss
        self.sizes = np.maximum([each.size for each in model.unknowns], np.abs(model.values))
        self.cost = sum(loss.cost(e, shot.signals) for shot, e in zip(shots, errors, strict=True))
        nudged = [self._nudged(index, shots) for index in range(len(self.sizes))]
        self.moves, self.residuals, slopes = [], [], []
        for shot, error in zip(shots, errors, strict=True):
            effects = [slope(shot.errors(other), error, nudge) for other, nudge in nudged]
            weights = loss.weights(error, shot.signals)
            move, left = shot.absorb(np.column_stack([error, *effects]), weights)
            self.moves.append(move)
            self.residuals.append(left[:, 0])
            slopes.append(left[:, 1:])
        self.information = Information(slopes)
        self.widths = self.information.half_widths(self.residuals)
        self._gradient = self.information.gradient(self.residuals)
        weighted = (e * loss.weights(e, s.signals) for s, e in zip(shots, errors, strict=True))
        self._gain_of_starts = sum(
            float(w @ w - r @ r) for w, r in zip(weighted, self.residuals, strict=True)
        )

    def step(self, damping: float) -> Array:
        """Relative to `sizes`, and within bounds."""
        if not len(self.sizes):
            return self.sizes
        change = self.sizes * self.information.damped_step(self._gradient, damping)
        metric = self.information.metric(damping) / np.outer(self.sizes, self.sizes)
        return (allowed(self.model, change, metric) - self.model.values) / self.sizes

    def gain(self, step: Array) -> float:
        """By how much the cost is expected to fall."""
        of_values = -step @ (2 * self._gradient + self.information.matrix @ step)
        return self._gain_of_starts + float(of_values)

    def _nudged(self, index: int, shots: Sequence[Shot]) -> tuple[Candidate, float]:
        model, unknown = self.model, self.model.unknowns[index]
        change = _NUDGE * self.sizes * (np.arange(len(self.sizes)) == index)
        if model.values[index] + change[index] <= unknown.high:
            with suppress(InputError):
                return _built(model.with_values(model.values + change), shots), _NUDGE
        try:
            return _built(model.with_values(model.values - change), shots), -_NUDGE
        except InputError:
            # A value that is hemmed in stays. If it cannot even leave its start, say why.
            if model.values[index] == unknown.start:
                _built(model.with_values(model.values + change), shots)
            return model, _NUDGE


def search(
    model: Candidate,
    shots: Sequence[Shot],
    tell: Callable[[float], None],
    rounds: int = ROUNDS,
    scales: Array | None = None,
) -> Solution:
    """Signals are weighted by their own residuals, so units and noise levels need no tuning.

    It moves the shots' starts. `scales` weights the first round.
    """
    windows = [shot.window for shot in shots]
    floor, signals = finest(windows), [shot.signals for shot in shots]
    stale, converged, caution, refined = True, False, 0, 0
    bias = np.zeros(len(model.values))
    for done in range(max(rounds, 1)):
        tell(1 - 0.7**done)
        errors = [shot.linearise(model) if stale else shot.errors(model) for shot in shots]
        if not all(np.abs(error).max(initial=0.0) < 1e100 for error in errors):
            raise InputError("with these values the model diverges. Start nearer the truth.")
        change = 0.0 if scales is not None else math.inf
        if done or scales is None:
            used_up = math.sqrt(sum(map(len, errors)) / sum(shot.spare for shot in shots))
            earlier, scales = scales, np.hypot(used_up * levels(errors, signals, floor)[0], floor)
            change = math.inf if earlier is None else np.abs(np.log(scales / earlier)).max()
        near = _Linearised(model, shots, errors, Loss(scales))
        if not rounds:
            break
        step, widths = near.step(0.0), near.widths
        close = _CLOSE * np.sqrt(np.diag(near.information.covariance)) + 1e-6
        close = np.maximum(close, _CLOSE_IN_INTERVAL * widths)
        small = (np.abs(step) <= close).all() and near.gain(step) < _LITTLE_GAIN * near.cost + 1
        found = _descend(near, shots, 0 if small else max(caution - 1, 0), 1 if small else None)
        fell = near.cost - found[1] if found else 0.0
        if found:
            model, _, caution = found
        # Nothing much lower is to be found: a minimum, if little more was promised.
        within = (np.abs(step) <= widths / 4).all()
        stuck = stale and fell < (1.0 if within else 0.01) * _LITTLE_GAIN * near.cost
        if done and change < 0.1 and (small or stuck):
            converged = bool(small or (np.abs(step) <= widths / 2).all())
            bias, is_fine = _step_bias(near, model, shots)
            if is_fine or refined == _REFINEMENTS:
                break
            model, refined, converged, found = (
                model.at_step(model.step / 2),
                refined + 1,
                False,
                None,
            )
        moved = np.abs(model.values - near.model.values) / near.sizes
        stale = not found or done == 0 or caution > 0 or moved.max(initial=0.0) > _STALE
    if rounds:
        errors = [shot.errors(model) for shot in shots]
    misfit, noise = levels(errors, signals, floor)
    return Solution(
        values=model.values,
        half_widths=near.sizes * (near.widths + _STEP_DOUBT * bias),
        information=near.information,
        model=model,
        scales=near.loss.scales,
        converged=converged,
        covariance=near.information.covariance * np.outer(near.sizes, near.sizes),
        misfit=misfit,
        noise=noise,
        motion=motion(windows),
        finest=floor,
        of_step=np.zeros(len(floor), bool),
        sizes=near.sizes,
        residuals=near.residuals,
        starts={shot.window: shot.named_start for shot in shots},
    )


def extrapolated(coarse: Solution, fine: Solution) -> Solution:
    """From fits to the engine at one step and at half of it, to a step of zero."""
    change = fine.values - coarse.values
    widths = np.maximum(coarse.half_widths, fine.half_widths) + _STEP_DOUBT * np.abs(change)
    model = coarse.model.with_values(allowed(fine.model, change, np.diag(fine.sizes**-2.0)))
    try:
        model.of(next(iter(coarse.starts)).record)
    except InputError:
        model, widths = coarse.model.with_values(fine.values), widths + np.abs(change)
    return replace(
        coarse,
        values=model.values,
        half_widths=widths,
        model=model,
        converged=coarse.converged and fine.converged,
        of_step=fine.scales <= 0.75 * coarse.scales,
    )


def allowed(model: Candidate, change: Array, metric: Array) -> Array:
    """The changed values, within bounds. A positive one changes threefold at most."""
    unknowns = [
        replace(each, low=max(each.low, value / 3), high=min(each.high, 3 * value))
        if each.sign == "positive" and value > 0
        else each
        for each, value in zip(model.unknowns, model.values.tolist(), strict=True)
    ]
    return nearest_allowed(model.structure.scenario, unknowns, model.values + change, metric)


def _built(model: Candidate, shots: Sequence[Shot]) -> Candidate:
    for shot in shots:
        model.of(shot.window.record)
    return model


def _descend(
    near: _Linearised, shots: Sequence[Shot], first: int, end: int | None
) -> tuple[Candidate, float, int] | None:
    """A better candidate, its cost, and the caution that it took."""
    for caution, (damping, share) in enumerate(_CAUTION[first:end], first):
        # Values that describe no real mechanism call for a shorter step too.
        with suppress(InputError):
            step = near.step(damping)
            values = near.model.values + near.sizes * step
            bounds = [[getattr(u, side) for u in near.model.unknowns] for side in ("low", "high")]
            model, cost, starts = near.model.with_values(np.clip(values, *bounds)), 0.0, []
            for shot, move in zip(shots, near.moves, strict=True):
                starts.append(shot.start + move @ np.append(share, step))
                cost += near.loss.cost(shot.errors(model, starts[-1]), shot.signals)
                if not cost < near.cost:
                    break
            else:
                for shot, start in zip(shots, starts, strict=True):
                    shot.start = start
                return model, cost, caution
    return None


def _step_bias(near: _Linearised, model: Candidate, shots: Sequence[Shot]) -> tuple[Array, bool]:
    """How far halving the integration step would move each value, and whether that is nothing."""
    finer, changes = model.at_step(model.step / 2), []
    for shot in shots:
        errors = shot.errors(model)
        change = slope(shot.errors(finer), errors, 1.0)[:, None]
        changes.append(shot.absorb(change, near.loss.weights(errors, shot.signals))[1][:, 0])
    bias = np.abs(near.information.step(changes))
    is_fine = (bias <= _STEP_SHARE * near.widths).all() and rms(
        np.concatenate(changes)
    ) < _STEP_SHARE
    return bias, bool(is_fine)
