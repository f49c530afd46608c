"""The engine step with which a comparison would meet its tolerances."""

from collections.abc import Mapping

import numpy as np

from cosim.analysis.causes import Ladder
from cosim.results.recording import Recording
from cosim.results.result import Result, was_compared
from cosim.scenario.scenario import ENGINE
from cosim.units import show

_MARGIN = 0.9  # a recommended step aims at this share of each tolerance
_MOST_HALVINGS = 12


def recommend_step(
    result: Result, ladders: Mapping[str, Ladder], runs: Mapping[str, Recording], step: float
) -> tuple[float | None, str]:
    """The longest of the step's halvings that meets every tolerance, by first-order error."""
    judged = [
        (model, name, gap, gap.tolerance)
        for model, gaps in result.gaps.items()
        for name, gap in gaps.items()
        if gap.tolerance is not None
    ]
    if runs[ENGINE].stop.reason == "step_too_coarse":
        return None, "The engine's run ended on too coarse a step: shorten it, and explain again."
    if not judged or any(not was_compared(gap) for _, _, gap, _ in judged):
        return None, ""
    if all(gap.max <= tolerance for _, _, gap, tolerance in judged):
        return step, f"The step of {step * 1e3:g} ms meets every tolerance."

    # The step's error may hide a model's, so a tolerance that is met can fail at a shorter step.
    shares = 0.5 ** np.arange(_MOST_HALVINGS + 1)
    good = np.ones(len(shares), dtype=bool)
    for model, name, gap, tolerance in sorted(judged, key=lambda each: each[2].max <= each[3]):
        found, count = ladders[name], len(gap.t)
        if gap.max <= tolerance and not found.convergence.converged:
            continue
        if not found.convergence.converged or np.isnan(found.limit[:count]).any():
            return None, f"No step can be recommended, since {name} has no known limit."
        own = next(values for rung, values, _ in found.rungs if rung == model)
        lasting, passing = (own - found.limit)[:count], (found.limit - found.engine)[:count]
        sizes = [np.linalg.norm(lasting + share * passing, axis=1).max() for share in shares]
        good &= np.less_equal(sizes, _MARGIN * tolerance)
        if not good.any():
            left = show(np.linalg.norm(lasting, axis=1).max(), gap.unit)
            return None, (
                f"No step meets every tolerance with a margin: the {model} model is {left} from "
                f"the engine in {name} at a step of zero."
            )
    shorter = step * float(shares[good][0])
    return shorter, f"A step that meets every tolerance: --set engine.step={shorter:.10g}"
