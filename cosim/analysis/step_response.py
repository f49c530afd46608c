"""Rise time, overshoot and settling time of the step that a signal makes in a run."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array

# Each gives the metric `<signal>_<name>`.
STEP_UNITS = {"rise_time": "s", "overshoot": "1", "settling_time": "s"}

# These four are shares of the step.
_RISE = (0.1, 0.9)
_BAND = 0.02
_DRIFT = 0.002  # of the level at the end. More would move the band, and so the settling time.
_FARTHEST = 20.0  # a signal that strays so far and comes back has made no step
_TAIL = 0.3  # the share of the time after the step for which the signal must have settled
_SMALLEST = 1e-7  # step, in SI units, that is more than a solver's error
_FEWEST = 3  # sample periods in a rise that can be timed


class StepFigures(NamedTuple):
    rise_time: float  # [s] from 10 % to 90 % of the step
    overshoot: float  # beyond the final value, as a share of the step
    settling_time: float  # [s] from the step until it stays within 2 % of it


class NoStep(ValueError):
    """Why a signal has no step figures, in words that follow its name."""


def step_figures(t: Array, values: Array) -> StepFigures:
    """Of a step from the first value to where the signal settles. `t` is evenly spaced."""
    tail = values[round((1 - _TAIL) * len(values)) :]
    if len(tail) < 3 or not np.isfinite(values).all():
        raise NoStep("steps too late in the run. Lengthen the run.")
    # Tapered, so that a ripple leaves no trace in a mean.
    levels = [
        np.average(part, weights=np.hanning(len(part) + 2)[1:-1])
        for part in np.array_split(tail, 3)
    ]
    step = levels[-1] - values[0]
    if abs(step) < max(_SMALLEST, np.abs(values - values[0]).max() / _FARTHEST):
        raise NoStep("makes no step: it ends about where it began.")
    share = (values - values[0]) / step
    last = int(np.flatnonzero(np.abs(share - 1) > _BAND)[-1])
    if last >= len(values) - len(tail) or np.ptp(levels) > _DRIFT * abs(step):
        raise NoStep("has not settled by the end. If it would, lengthen the run.")
    low, high = (_crossing(t, share, int(np.argmax(share >= at)) - 1, at) for at in _RISE)
    if high - low < _FEWEST * (t[1] - t[0]):
        raise NoStep(f"rises within {_FEWEST} samples. Raise record.rate.")
    settled = _crossing(t, share, last, 1 + _BAND * np.sign(share[last] - 1))
    # A signal that only creeps up to its final value ends a little above its last mean.
    overshoot = _peak(share) - max(1.0, min(share[-1], 1 + _DRIFT))
    return StepFigures(high - low, max(float(overshoot), 0.0), settled - float(t[0]))


def step_metrics(
    run: Recording, wanted: Iterable[str], begins: Mapping[str, int], otherwise: int = 0
) -> tuple[dict[str, float], dict[str, str]]:
    """The step figures among `wanted`, and for each that the run lacks, the reason.

    A signal's step is at the sample in `begins`, or else at `otherwise`.
    """
    found, reasons = {}, {}
    for metric in wanted:
        for figure in (figure for figure in STEP_UNITS if metric.endswith(f"_{figure}")):
            signal = metric.removesuffix(f"_{figure}")
            if signal not in run:
                continue
            first = begins.get(signal, otherwise)
            try:
                if run.stop.reason != "finished":
                    raise NoStep("has no final value: the run ended early.")
                found[metric] = getattr(step_figures(run.t[first:], run[signal][first:]), figure)
            except NoStep as reason:
                reasons[metric] = f"{signal} {reason}"
    return found, reasons


def last_move(set_point: Array) -> int:
    """The sample at which a set-point last jumps or starts to move, or 0 if it never does."""
    moving = np.abs(np.diff(set_point)) > 1e-12 * np.abs(set_point).max()
    starts = np.flatnonzero(moving & ~np.append(False, moving[:-1]))
    if not len(starts):
        return 0
    first = int(starts[-1])
    # A jump takes effect at the sample that shows it, but a ramp began at the one before.
    return first if moving[first + 1 : first + 2].any() else first + 1


def _crossing(t: Array, values: Array, before: int, level: float) -> float:
    """When the signal passes `level` in the period after sample `before`."""
    # Imported late: SciPy is slow to load, and few runs ask for step figures.
    from scipy.interpolate import PchipInterpolator

    near = slice(max(before - 1, 0), before + 3)
    times = np.linspace(t[before], t[before + 1], 33)
    curve = PchipInterpolator(t[near], values[near])(times)
    way = np.sign(curve[-1] - curve[0])
    return float(np.interp(way * level, way * curve, times))


def _peak(values: Array) -> float:
    """The top of a parabola through the highest samples, unless they lie at a corner."""
    top = int(values.argmax())
    if 2 <= top < len(values) - 2:
        bends = -np.diff(values[top - 2 : top + 3], 2)
        if bends.min() > bends.max() / 3:
            return float(values[top] + (values[top + 1] - values[top - 1]) ** 2 / (8 * bends[1]))
    return float(values[top])
