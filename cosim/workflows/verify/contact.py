"""The problems of friction and impact: a sliding ball, a bouncing ball and a skid-steer."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.recording import Recording
from cosim.mechanism.world import GRAVITY
from cosim.workflows.verify.figures import ENGINE_BAR, Figure, engine_figure, exact_figure
from cosim.workflows.verify.trials import UnfinishedError, engine_runs, finished, load

# These repeat the problems' files, so that an answer owes nothing to the reader.
_RADIUS, _FRICTION, _THROW = 0.1, 0.2, np.array([1.6, 1.2])  # [m], [1], [m/s]
_DROP, _RESTITUTION, _BOUNCES = 0.5, 0.7, 4  # [m], [1]
_HALF_BASE, _HALF_TRACK, _RIM_SPEED = 0.12, 0.15, 0.3  # [m], [m], [m/s]
_EXACT_BAR = 1e-4  # of the reference's size
_Solver = Callable[[], Iterator[Figure]]


class _Answer(NamedTuple):
    quantity: str
    unit: str
    reference: ArrayLike
    measure: Callable[[Recording], ArrayLike]
    bar: float = ENGINE_BAR


def _on_exact(problem: str) -> Iterator[Figure]:
    run = finished(load(problem), "exact")
    for quantity, unit, known, measure, _ in _ANSWERS[problem]():
        bar = _EXACT_BAR * float(np.linalg.norm(known))
        yield exact_figure(quantity, unit, known, measure(run), bar)


def _on_engine(problem: str) -> Iterator[Figure]:
    runs = engine_runs(problem)
    for quantity, unit, known, measure, bar in _ANSWERS[problem]():
        yield engine_figure(quantity, unit, known, np.array([measure(r) for r in runs]), bar=bar)


def _sliding_ball() -> Iterator[_Answer]:
    sliding = 2 * math.hypot(*_THROW) / (7 * _FRICTION * GRAVITY)
    place = _THROW * (5 / 7 * 0.5 + sliding / 7)
    yield _Answer("time of sliding", "s", sliding, _end_of_slip)
    yield _Answer("rolling velocity", "m/s", 5 / 7 * _THROW, lambda r: [r["vx"][-1], r["vy"][-1]])
    yield _Answer("position at 0.5 s", "m", place, lambda r: [r["x"][-1], r["y"][-1]])


def _end_of_slip(run: Recording) -> float:
    """It falls between samples, so the slip's steady fall is followed down to zero."""
    slip = np.hypot(run["vx"] - _RADIUS * run["wy"], run["vy"] + _RADIUS * run["wx"])
    falling = (slip < 0.5 * slip[0]) & (slip > 0.05 * slip[0])
    if falling.sum() < 2 or slip[-1] > 1e-3 * slip[0]:
        raise UnfinishedError("the ball did not slide and then roll")
    return float(np.polyfit(slip[falling], run.t[falling], 1)[1])


def _bouncing_ball() -> Iterator[_Answer]:
    fall = math.sqrt(2 * _DROP / GRAVITY)
    for n in range(_BOUNCES):
        known = fall * (1 + 2 * sum(_RESTITUTION**k for k in range(1, n + 1)))
        yield _Answer(f"impact {n + 1}", "s", known, partial(_impact, n))


def _impact(n: int, run: Recording) -> float:
    """It falls between samples, so the flight is followed on from the last sample before it."""
    (lasts,) = np.nonzero((run["vz"][:-1] < 0) & (run["vz"][1:] > 0))
    if len(lasts) <= n:
        raise UnfinishedError(f"the ball bounced {len(lasts)} times, not {_BOUNCES}")
    t, height, rise = (x[lasts[n]] for x in (run.t, run["z"] - _RADIUS, run["vz"]))
    return float(t + (rise + math.sqrt(rise**2 + 2 * GRAVITY * height)) / GRAVITY)


def _skid_steer() -> Iterator[_Answer]:
    known = _RIM_SPEED * _HALF_TRACK / (_HALF_BASE**2 + _HALF_TRACK**2)
    yield _Answer("steady yaw rate", "rad/s", known, lambda run: run["wz"][-1], 5e-3)


_ANSWERS = {
    "sliding-ball": _sliding_ball,
    "bouncing-ball": _bouncing_ball,
    "skid-steer": _skid_steer,
}
PROBLEMS: dict[str, tuple[_Solver, _Solver]] = {
    name: (partial(_on_exact, name), partial(_on_engine, name)) for name in _ANSWERS
}
