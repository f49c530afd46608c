"""A compliant impact against Hertz's closed form. Both plants share the contact's law."""

import math
from collections.abc import Iterator

import numpy as np

from cosim.base.recording import Recording
from cosim.workflows.verify.figures import Figure, engine_figure, exact_figure
from cosim.workflows.verify.trials import engine_runs, finished, load

_MASS, _SPEED, _STIFFNESS, _RADIUS = 1.0, 2.0, 1e8, 0.05  # as in hertz.toml, in SI units
_DEPTH = (1.25 * _MASS * _SPEED**2 / _STIFFNESS) ** 0.4
_DURATION = 2 * math.sqrt(math.pi) * math.gamma(1.4) / math.gamma(0.9) * _DEPTH / _SPEED
_KNOWN = (("peak force", "N", _STIFFNESS * _DEPTH**1.5), ("time in contact", "s", _DURATION))


def hertz_exact() -> Iterator[Figure]:
    found = _measured(finished(load("hertz"), "exact"))
    for (quantity, unit, known), result in zip(_KNOWN, found, strict=True):
        yield exact_figure(quantity, unit, known, result, 1e-6 * known)


def hertz_engine() -> Iterator[Figure]:
    found = zip(*map(_measured, engine_runs("hertz")), strict=True)
    for (quantity, unit, known), results in zip(_KNOWN, found, strict=True):
        yield engine_figure(quantity, unit, known, results)


def _measured(run: Recording) -> tuple[float, float]:
    """The top of a parabola through the highest samples, and the time that free flight lacks."""
    force, gap, speed = run["ball_normal_force"], run["z"] - _RADIUS, run["vz"]
    top = int(np.argmax(force))
    before, at, after = force[top - 1 : top + 2]
    peak = at + (after - before) ** 2 / (8 * (2 * at - before - after))
    return peak, run.t[-1] - gap[-1] / speed[-1] + gap[0] / speed[0]
