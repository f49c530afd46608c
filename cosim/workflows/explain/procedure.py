"""`compare --explain`: the runs that it needs, and what they say in plain words."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cosim.analysis.gaps import POSITION, compared_units, position_axes, run_differences
from cosim.base.recording import Recording
from cosim.base.units import show
from cosim.results.explanation import Cause, Explanation, Split
from cosim.results.narrative import told
from cosim.results.result import Result
from cosim.results.verdict import ending
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.parallel import Job
from cosim.simulation.step_search import with_step
from cosim.workflows.explain.causes import HALF_STEP, MATCHED, QUARTER_STEP, REFINED, Ladder, ladder
from cosim.workflows.explain.step_advice import recommend_step

# Extrapolation resolves gaps far below any tolerance, so the models must be finer still.
_ACCURACY = 1e-9
_FINEST = 1e-13  # beyond which rounding decides

_MEANINGS: dict[Cause, str] = {
    "linearisation": "linearisation: the motion strays too far from the operating point",
    "simplification": "simplification: the written equations lack a term that the mechanism has, "
    "or have a different value in one",
    "parameters": "parameters: [engine.parameters] makes the engine's robot a different one",
    "integration": "integration: it is the model's own integration error, and no fault of the "
    "engine; lower exact.accuracy",
    "contact": "contact: the engine slips, lifts off or meets a stop, and the models cannot",
    "step_size": "step size: it is the engine's own integration error, and no fault of the model",
    "unresolved": "unresolved: a run that would split it ended early, the engine's runs do not "
    "converge, or they lead elsewhere than exact does before any contact event",
}


def sharpened(scenario: BuiltScenario) -> BuiltScenario:
    """Tighten the models' accuracy, unless the scenario sets it: that may be the gap's cause."""
    if "accuracy" in (scenario.spec.exact or {}):
        return scenario
    return replace(scenario, accuracy=min(scenario.accuracy, _ACCURACY))


def extra_jobs(scenario: BuiltScenario) -> dict[str, Job]:
    """The runs that an explanation needs beyond those of the engine and the models."""
    step = scenario.solver.step
    jobs = {
        name: Job(with_step(scenario, step / parts), ENGINE)
        for name, parts in ((HALF_STEP, 2), (QUARTER_STEP, 4))
    }
    if scenario.engine_robot is not scenario.robot:
        scenario = replace(scenario, model_robot=scenario.engine_robot)
        jobs[MATCHED] = Job(scenario, "exact")
    finer = max(min(scenario.accuracy / 100, _ACCURACY / 10), _FINEST)
    jobs[REFINED] = Job(replace(scenario, accuracy=finer), "exact")
    return jobs


def explain(scenario: BuiltScenario, result: Result, runs: Mapping[str, Recording]) -> Explanation:
    """`runs` has every model from those in `result` up to `exact`, and the extra jobs' runs."""
    units, axes = compared_units(scenario.robot), position_axes(scenario.robot)
    gaps = {name: run_differences(scenario.robot, run, runs[ENGINE]) for name, run in runs.items()}
    ladders = {
        name: ladder(runs, gaps, axes if name == POSITION and axes else [name]) for name in units
    }
    splits = {
        model: {name: ladders[name].split(model, units[name]) for name in compared}
        for model, compared in result.gaps.items()
    }
    leading = {model: _leading(result, model) for model in result.gaps}
    failed = {check.plant for check in result.checks if not check.passed}
    sentences = [
        _cause_sentence(model, leading[model], splits[model][leading[model]], runs[ENGINE].duration)
        for model in sorted(splits, key=lambda model: model not in failed)
    ]
    step, first = scenario.solver.step, next(iter(leading.values()))
    recommended, advice = recommend_step(scenario, result, ladders, runs)
    sentences += [*_broken_assumption(runs), _convergence_sentence(first, ladders[first], units)]
    return Explanation(
        steps=(step, step / 2, step / 4),
        convergence={name: found.convergence for name, found in ladders.items()},
        splits=splits,
        leading=leading,
        recommended_step=recommended,
        sentences=tuple(filter(None, [*sentences, advice])),
    )


def _leading(result: Result, model: str) -> str:
    """The signal furthest over its tolerance, or else the most informative one that has a gap."""
    gaps = result.gaps[model]
    shares = {name: gap.max / gap.tolerance for name, gap in gaps.items() if gap.tolerance}
    if shares:
        return max(shares, key=shares.__getitem__)
    telling = [name for name in result.telling_gaps if name in gaps]
    return next((name for name in telling if gaps[name].max > 1e-12), telling[0])


def _cause_sentence(model: str, signal: str, split: Split, end: float) -> str:
    if len(split.t) < 2:
        return f"The {model} model or the engine ended at its start, so nothing was compared."
    whole = sum(split.parts.values())
    if whole < 1e-12:
        span = _up_to(split.t[-1], end)
        return f"The {model} model agrees with the engine in {signal} to rounding{span}."
    parts = ", ".join(
        f"{cause.replace('_', ' ')} {show(part, split.unit)}"
        for cause, part in split.parts.items()
        if part
    )
    return (
        f"The {model} model is {show(whole, split.unit)} from the engine in {signal} at "
        f"{split.time:.4g} s ({parts}). The first cause is {_MEANINGS[split.cause]}."
    )


def _broken_assumption(runs: Mapping[str, Recording]) -> Iterator[str]:
    engine, exact = runs[ENGINE], runs["exact"]
    found = [
        (event.start, f"in the engine, {told(event)}")
        for event in engine.events
        # Every model clips its inputs; only a servo's torque limit is news to some of them.
        if event.kind != "saturation" or f"{event.subject}_rate_command" in engine
    ]
    found += [
        (run.stop.time, ending(run.plant, run.stop))
        for run in (engine, exact)
        if run.stop.reason in ("outside_model", "step_too_coarse", "diverged")
    ]
    if found:
        yield f"The first event that broke an assumption: {min(found)[1]}."


def _convergence_sentence(signal: str, found: Ladder, units: Mapping[str, str]) -> str:
    settled, size = found.convergence, show(found.convergence.step_error, units[signal])
    if not settled.converged:
        return (
            f"The engine's runs at three steps do not converge in {signal}, as happens with "
            f"impacts, chaos or far too coarse a step. They differ by up to {size}, and nothing "
            "is extrapolated."
        )
    if settled.order is None:
        return f"The engine's step does not change {signal} beyond rounding."
    known, modelled = (
        found.t[np.isfinite(values).all(axis=1)][-1] for values in (found.limit, found.exact)
    )
    text = (
        f"The engine converges in {signal} at order {settled.order:.2f}"
        f"{_up_to(known, found.t[-1])}. Its own error is up to {size}"
    )
    if settled.from_exact is None:
        return f"{text}."
    left = show(settled.from_exact, units[signal])
    return f"{text}, and without that it is within {left} of exact{_up_to(modelled, known)}."


def _up_to(time: float, end: float) -> str:
    return f" up to {time:.4g} s" if time < end else ""
