"""Recommends an engine step at which a comparison would meet its tolerances."""

from collections.abc import Callable, Mapping

import numpy as np

from cosim.analysis.gap import was_compared
from cosim.analysis.gaps import gaps
from cosim.base.recording import Recording
from cosim.base.units import show
from cosim.results.result import Result
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import simulate
from cosim.simulation.step_search import with_step
from cosim.workflows.explain.causes import HALF_STEP, QUARTER_STEP, Ladder

_MARGIN = 0.9  # a recommended step aims at this share of each tolerance
_MOST_HALVINGS = 12
_MOST_TRIES = 2
_MOST_STEPS = 5e6  # in a run that is only to confirm the advice


def recommend_step(
    scenario: BuiltScenario,
    result: Result,
    ladders: Mapping[str, Ladder],
    runs: Mapping[str, Recording],
    rerun: Callable[[float], Recording] | None = None,
) -> tuple[float | None, str]:
    """Predict the longest halving of the step that meets every tolerance, then confirm by a run.

    `rerun` makes that run for a robot that is not alone.
    """
    step = scenario.solver.step
    judged = [
        (model, name, gap, gap.tolerance)
        for model, signals in result.gaps.items()
        for name, gap in signals.items()
        if gap.tolerance is not None
    ]
    if runs[ENGINE].stop.reason == "step_too_coarse":
        return None, "The engine's run ended on too coarse a step: shorten it, and explain again."
    if not judged or any(not was_compared(gap) for _, _, gap, _ in judged):
        return None, ""
    if all(gap.max <= tolerance for _, _, gap, tolerance in judged):
        return step, advice(step, step)

    known = {step / 2: runs[HALF_STEP], step / 4: runs[QUARTER_STEP]}
    # The step's error may hide a model's, so a tolerance that is met can fail at a shorter step.
    shares = 0.5 ** np.arange(_MOST_HALVINGS + 1)
    good = np.ones(len(shares), dtype=bool)
    for model, name, gap, tolerance in sorted(judged, key=lambda each: each[2].max <= each[3]):
        found, count = ladders[name], len(gap.t)
        if gap.max <= tolerance and not found.convergence.converged:
            continue
        if not found.convergence.converged or found.extrapolated < count:
            # After an impact no error can be predicted, but the runs that were made still tell.
            for shorter, engine in known.items():
                if meets_tolerances(scenario, result, runs, engine):
                    return shorter, advice(shorter, step)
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
    for shorter in (step * shares[good][:_MOST_TRIES]).tolist():
        if shorter not in known and scenario.setup.duration / shorter > _MOST_STEPS:
            return None, (
                f"A step of about {shorter:.3g} s may meet every tolerance, but that run is too "
                "long to have been tried."
            )
        engine = known.get(shorter) or (
            rerun(shorter) if rerun else simulate(with_step(scenario, shorter), ENGINE)
        )
        if meets_tolerances(scenario, result, runs, engine):
            return shorter, advice(shorter, step)
    return None, f"No step that was tried, down to {shorter:.3g} s, meets every tolerance."


def advice(step: float, present: float) -> str:
    if step == present:
        return f"The step of {step * 1e3:g} ms meets every tolerance."
    return f"A step that meets every tolerance: --set engine.step={step:.10g}"


def meets_tolerances(
    scenario: BuiltScenario, result: Result, runs: Mapping[str, Recording], engine: Recording
) -> bool:
    return engine.stop.reason == runs[ENGINE].stop.reason and all(
        gap.max <= gap.tolerance
        for model in result.gaps
        for gap in gaps(
            scenario.robot, runs[model], engine, scenario.tolerances.get(model, {})
        ).values()
        if gap.tolerance is not None
    )
