"""Reasons not to trust a fit, in words."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.unknowns import Unknown

_ABOVE_NOISE, _OF_MOTION = 5.0, 0.02
# A model that errs by this share of a signal's motion does not describe it at all.
_UNEXPLAINED = 0.5


def doubts(unknowns: Sequence[Unknown], solution: Solution) -> Iterator[str]:
    information = solution.information
    if not solution.converged:
        yield "The search did not converge: do not use its values. Start nearer, or fit fewer."
    idle, faint, bounded = [], [], []
    for index, parameter in enumerate(unknowns):
        name, partners = parameter.name, information.partners(index)
        value, width = solution.values[index], solution.half_widths[index]
        group = " and ".join(unknowns[other].name for other in sorted([index, *partners]))
        if not information.excited[index]:
            idle.append(name)
        elif not information.determined[index]:
            yield f"The data cannot separate {group}: only a combination is found. Fix one of them."
        elif partners:
            yield f"The data barely separates {group}: their errors go together."
        elif parameter.start and width > 0.5 * max(abs(value), abs(parameter.start)):
            faint.append(name)
        if information.excited[index] and not parameter.low < value < parameter.high:
            bounded.append(f"{name} ended at its bound of {f'{value:.6g}' if value else 'zero'}")
    if idle:
        yield (
            f"The data does not excite {', '.join(idle)}, or this model does not use "
            f"{_them(idle)}. Record a motion that depends on {_them(idle)}."
        )
    if faint:
        yield (
            f"The data barely excites {', '.join(faint)}. "
            f"Record a motion that depends on {_them(faint)} more."
        )
    if bounded:
        yield f"{' and '.join(bounded)}, where the intervals are only rough."


def unexplained(unknowns: Sequence[Unknown], solution: Solution) -> NDArray[np.bool_]:
    """The signals that are missed widely, or still missed with a mass or the like taken away."""
    positive = np.array([parameter.sign == "positive" for parameter in unknowns])
    widths = solution.half_widths
    vanishes = (positive & np.isfinite(widths) & (solution.values <= widths)).any()
    share = _OF_MOTION if vanishes else _UNEXPLAINED
    least = share * solution.motion + 10 * solution.finest
    allowed = np.maximum(_ABOVE_NOISE * solution.noise, least)
    return np.asarray((solution.misfit > allowed) & ~solution.of_step)


def _them(names: Sequence[str]) -> str:
    return "it" if len(names) == 1 else "them"
