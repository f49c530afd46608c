"""Whether a fitted model errs by more than its data's noise, signal by signal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cosim.analysis.noise import Noise, noise
from cosim.base.signals import Array
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.forecast import Forecast

# Times each kind of noise. The size of correlated noise is known only roughly.
_ABOVE_WHITE, _ABOVE_CORRELATED = 1.15, 3.5
_SCATTER = 3.0  # standard errors of an RMS
# The errors that never count, as shares of a signal's motion: a model's integration leaves the
# first, and the engine's step the second.
_OF_A_LOG, _OF_THE_ENGINE = 0.002, 0.03
_AT_REST = 0.02  # of the liveliest signal with its unit: no signal counts as moving less
_LEAST = 1e-5  # in SI units


@dataclass(frozen=True)
class Misfit:
    """RMS sizes. They are of the held-out windows, unless only the fitted ones are missed."""

    error: float
    noise: float
    allowed: float  # infinite if the signal has too few samples to show its noise
    is_held_out: bool = True

    @property
    def missed(self) -> bool:
        return self.error > self.allowed or math.isinf(self.error)


def misfits(evidence: Evidence) -> dict[str, Misfit]:
    """Of each signal that the held-out windows have, the worst first."""
    held_out, found = evidence.settled or evidence.after, {}
    motions = [_motion(held_out, evidence.training, i) for i in range(len(evidence.signals))]
    for index, signal in enumerate(evidence.signals):
        ours, theirs = samples(held_out, index), samples(evidence.training, index)
        if not ours[0]:
            continue
        alike = (m for s, m in zip(evidence.signals, motions, strict=True) if s.unit == signal.unit)
        motion = max(motions[index], _AT_REST * max(alike))
        if evidence.of_engine:
            # What shrinks with the engine's step is not the model's fault.
            error, allowed = _error(*ours), _OF_THE_ENGINE * motion + _LEAST
            is_excused = signal.name in evidence.step_bound and math.isfinite(error)
            found[signal.name] = Misfit(error, 0.0, max(allowed, error) if is_excused else allowed)
            continue
        floor, usual = _OF_A_LOG * motion + _LEAST, noise(*theirs)
        # A few windows show their own noise poorly, so the rest of their log has a say.
        noises = [noise(*ours)] if evidence.of_test_logs else [usual, noise(*ours)]
        noises = [each for each in noises if math.isfinite(each.total)] or noises
        found[signal.name] = max((_judged(*ours, n, floor) for n in noises), key=_allowed)
        fitted = _judged(*theirs, usual, floor, False) if theirs[0] else found[signal.name]
        if fitted.missed and not found[signal.name].missed:
            found[signal.name] = fitted
    return dict(sorted(found.items(), key=lambda item: -item[1].error / item[1].allowed))


def samples(forecast: Forecast, index: int) -> tuple[list[Array], list[Array]]:
    """One signal as measured and as predicted, in each window that has it."""
    columns = [(t.measured[:, index], t.predicted[:, index]) for t in forecast.traces]
    pairs = [(m[kept], p[kept]) for m, p in columns if (kept := ~np.isnan(m)).any()]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _judged(
    measured: Sequence[Array],
    predicted: Sequence[Array],
    level: Noise,
    floor: float,
    is_held_out: bool = True,
) -> Misfit:
    white = _ABOVE_WHITE + _SCATTER / math.sqrt(2 * sum(map(len, measured)))
    allowed = math.hypot(white * level.white, _ABOVE_CORRELATED * level.correlated, floor)
    allowed = math.inf if math.isnan(allowed) else allowed
    return Misfit(_error(measured, predicted), level.total, allowed, is_held_out)


def _allowed(misfit: Misfit) -> float:
    return misfit.allowed


def _error(measured: Sequence[Array], predicted: Sequence[Array]) -> float:
    squares = sum(float(np.sum((p - m) ** 2)) for m, p in zip(measured, predicted, strict=True))
    return math.inf if math.isnan(squares) else math.sqrt(squares / sum(map(len, measured)))


def _motion(held_out: Forecast, training: Forecast, index: int) -> float:
    """How far a signal moves within a window, as an RMS."""
    windows = [*samples(held_out, index)[0], *samples(training, index)[0]]
    return math.sqrt(np.mean([each.var() for each in windows])) if windows else 0.0
