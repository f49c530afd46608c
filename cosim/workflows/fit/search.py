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
_TRIALS, _SHRINK = 7, 3.0  # of a step, each this many times shorter
_CLOSE, _CLOSE_IN_INTERVAL = 0.1, 0.2  # of a standard error, and of half an interval
_RESCUES, _WILD = (2, 5, 10, 20), 5.0  # the rounds; and times the median window's cost
_AS_PROMISED = 1.05  # of a window's cost
_LAST_GAIN, _LITTLE_GAIN = 0.02, 1e-3  # of the cost: for one last step, and as good as none
_STALE = 0.02  # relative change of a parameter, after which the starts' slopes are found again
# Times the change that halving the step makes: enough for any order of error from a half upwards.
_STEP_DOUBT = 1.5
_STEP_SHARE = 0.2  # of an interval or an error, that halving the step may change
# Dry friction errs in proportion to the step, so it may take many halvings, if the log is short.
_HALVINGS, _AT_ONCE, _MOST_STEPS = 8, 3, 300_000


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
        self._costs = [loss.cost(e, shot.signals) for shot, e in zip(shots, errors, strict=True)]
        self.cost = sum(self._costs)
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
        self.gain_of_starts = sum(
            float(w @ w - r @ r) for w, r in zip(weighted, self.residuals, strict=True)
        )

    def step(self, radius: float = math.inf) -> Array:
        """Relative to `sizes`: within bounds, and about that long at most."""
        if not len(self.sizes):
            return self.sizes
        step, damping = self.information.within(
            -self.information.covariance @ self._gradient, radius
        )
        metric = self.information.metric(damping) / np.outer(self.sizes, self.sizes)
        return (allowed(self.model, self.sizes * step, metric) - self.model.values) / self.sizes

    def gain(self, step: Array) -> float:
        """By how much the cost is expected to fall, beside `gain_of_starts`."""
        return float(-step @ (2 * self._gradient + self.information.matrix @ step))

    def followed(
        self, index: int, shot: Shot, model: Candidate, step: Array
    ) -> tuple[Array, float]:
        """A window's start for the model that `step` leads to, and its cost from there.

        Where the linear guess disappoints, others are tried: one window must not hold up the rest.
        """
        own, following = self.moves[index][:, 0], shot.start + self.moves[index][:, 1:] @ step
        errors = shot.errors(model, start := following + own)
        cost = self.loss.cost(errors, shot.signals)
        left = self.residuals[index] + self.information.slopes[index] @ step
        if not own.any() or cost < _AS_PROMISED * float(left @ left) + 1:
            return start, cost
        others = [following + own / _SHRINK, following]
        if cost < math.inf:
            weights = self.loss.weights(errors, shot.signals)
            others.insert(0, start + shot.absorb(errors[:, None], weights)[0][:, 0])
        for other in others:
            if (lower := self.loss.cost(shot.errors(model, other), shot.signals)) < cost:
                start, cost = other, lower
            if cost < self._costs[index]:
                break
        return start, cost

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
    stale, converged, radius, refined = True, False, math.inf, 0
    bias = np.zeros(len(model.values))
    for done in range(max(rounds, 1)):
        tell(1 - 0.7**done)
        if scales is not None and done in _RESCUES:
            stale |= _rescued(model, shots, Loss(scales))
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
        step, widths = near.step(), near.widths
        close = _CLOSE * np.sqrt(np.diag(near.information.covariance)) + 1e-6
        close = np.maximum(close, _CLOSE_IN_INTERVAL * widths)
        promised = near.gain(step) + near.gain_of_starts
        small = (np.abs(step) <= close).all() and promised < _LAST_GAIN * near.cost + 1
        allowance = radius
        found, fell, radius = _descend(near, shots, radius, 1 if small else _TRIALS)
        model = found or model
        # Nothing much lower is to be found: a minimum, if little more was promised.
        within = (np.abs(step) <= widths / 4).all()
        stuck = stale and fell < (1.0 if within else 0.01) * _LITTLE_GAIN * near.cost
        stuck &= not (found and radius > allowance)  # only a short radius held it back
        if done and change < 0.1 and (small or stuck):
            converged = bool(small or (np.abs(step) <= widths / 2).all())
            bias, excess = _step_bias(near, model, shots)
            steps = sum(len(model.plan(window).steps) for window in windows)
            halvings = min(math.ceil(math.log2(max(excess, 1.0))), _AT_ONCE, _HALVINGS - refined)
            halvings = min(
                halvings, int(math.log2(max(_MOST_STEPS / steps, 2 if not refined else 1)))
            )
            if not halvings:
                break
            model, refined = model.at_step(model.step / 2**halvings), refined + halvings
            converged, found, radius = False, None, math.inf
        moved = np.abs(model.values - near.model.values) / near.sizes
        stale = not found or done == 0 or radius < math.inf or moved.max(initial=0.0) > _STALE
        # Old slopes of the starts may be what holds the search up.
        stale |= fell < _LITTLE_GAIN * near.cost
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
    near: _Linearised, shots: Sequence[Shot], radius: float, trials: int
) -> tuple[Candidate | None, float, float]:
    """A better candidate if there is one, by how much the cost fell, and the next step's radius."""
    low, high = np.reshape([(each.low, each.high) for each in near.model.unknowns], (-1, 2)).T
    for _ in range(trials):
        length = min(radius, 1.0)
        # Values that describe no real mechanism call for a shorter step too.
        with suppress(InputError):
            length = min(radius, float(np.linalg.norm(step := near.step(radius))))
            model = near.model.with_values(
                np.clip(near.model.values + near.sizes * step, low, high)
            )
            fell, starts = near.cost, []
            for index, shot in enumerate(shots):
                start, cost = near.followed(index, shot, model, step)
                starts.append(start)
                if not (fell := fell - cost) > 0:
                    break
            else:
                for shot, start in zip(shots, starts, strict=True):
                    shot.start = start
                kept = fell / max(near.gain(step), 1e-300)  # of the promise
                return model, fell, max(radius, _SHRINK * length) if kept > 0.5 else length
        radius = length / _SHRINK
    return None, 0.0, math.inf


def _rescued(model: Candidate, shots: Sequence[Shot], loss: Loss) -> bool:
    """Start the worst windows afresh: a poor model may have left them in a false minimum."""
    costs = np.array([loss.cost(shot.errors(model), shot.signals) for shot in shots])
    each, changed = costs / [max(len(shot.signals), 1) for shot in shots], False
    for index in np.flatnonzero(each > _WILD * np.median(each)).tolist():
        fresh = Shot(shots[index].window, model.structure, {})
        fresh.settle(model, loss)
        if loss.cost(fresh.errors(model), fresh.signals) < costs[index] / 2:
            shots[index].start, changed = fresh.start, True
    return changed


def _step_bias(near: _Linearised, model: Candidate, shots: Sequence[Shot]) -> tuple[Array, float]:
    """How far halving the integration step moves each value, and how many times too much."""
    finer, changes = model.at_step(model.step / 2), []
    for shot in shots:
        errors = shot.errors(model)
        change = slope(shot.errors(finer), errors, 1.0)[:, None]
        changes.append(shot.absorb(change, near.loss.weights(errors, shot.signals))[1][:, 0])
    bias = np.abs(near.information.step(changes))
    shares = np.append(bias / near.widths, rms(np.concatenate(changes)))
    return bias, float(np.nan_to_num(shares).max()) / _STEP_SHARE
