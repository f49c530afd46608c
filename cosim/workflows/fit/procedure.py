"""From a request to a Fit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.files import check_folder
from cosim.base.parameters import Parameter
from cosim.base.signals import Array
from cosim.robot.body_parameters import all_parameters
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.loop import Progress, simulate
from cosim.simulation.step_search import with_step
from cosim.workflows.fit.multiple_shooting import Shot, finest, first_scales, rms, settled
from cosim.workflows.fit.prediction import DIVERGES, Predictor
from cosim.workflows.fit.result import Estimate, Fit, Improvement, earlier_files, save
from cosim.workflows.fit.search import Search, Solution
from cosim.workflows.fit.uncertainty import CONFIDENCE
from cosim.workflows.fit.unknowns import OPTION, read_unknowns, rebuilt, scenario_key
from cosim.workflows.fit.warnings import doubts, misses, unexplained
from cosim.workflows.fit.windows import (
    FEWEST_WINDOWS,
    Data,
    from_engine,
    from_log,
    given_by,
    left_out,
)

_HELD_OUT = slice(2, None, 4)
_LONGEST_STEP, _REFINEMENTS = 0.01, 6  # [s], and halvings of it


def fit(
    scenario: Source,
    parameters: Sequence[str],
    *,
    model: str | None = None,
    log: str | Path | None = None,
    window: float | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Find the `parameters` with which a model best explains a CSV `log`, or else the engine.

    The model is restarted every `window` seconds. Nothing is written unless `out` names a folder.
    """
    loaded, tell = load_scenario(scenario, overrides), progress or (lambda task, done: None)
    unknowns = read_unknowns(loaded, [parameters] if isinstance(parameters, str) else parameters)
    name = _model_name(loaded, unknowns, model)
    if window is not None and not 1e-6 <= window < math.inf:
        raise InputError(f"--window {window}: give the seconds between restarts, such as 0.5.")
    if out is not None:
        check_folder(Path(out), earlier_files)
    if log is None:
        run = simulate(loaded, ENGINE, progress, advise=True)
        loaded = with_step(loaded, run.step)
        data = from_engine(loaded, run, window)
    else:
        data = from_log(loaded, Path(log), window)
    data = given_by(loaded, name, data)

    # Trial steps may overflow; they are then refused by their cost.
    with np.errstate(all="ignore"):
        given, is_accurate = _predictor(loaded, name, data)
        shots, warnings = _usable(loaded, data, given, is_accurate)
        held_out = shots[_HELD_OUT]
        used = [shot for shot in shots if shot not in held_out]
        search = Search(
            unknowns,
            lambda values: Predictor(
                rebuilt(loaded, unknowns, values), name, given.step, given.implicit
            ),
        )
        start = np.array([parameter.value for parameter in unknowns])
        solution = search.solve(used, start, partial(tell, "fit"))
        missed = misses(used, solution)
        if log is None:
            finer = _at_half_step(loaded, name, window, search, solution, used, tell)
            # What shrinks with the engine's step is not the model's fault.
            missed &= finer.scales > 0.75 * solution.scales
            solution = search.extrapolated(solution, finer)
        signals = [loaded.robot.measurements[index] for index in data.observed]
        names = [signal.name for signal in signals]
        if log is not None and (lost := unexplained(unknowns, used, solution)).any():
            warnings.append(
                f"The fitted model still misses {', '.join(compress(names, lost))}, so widely that "
                "no value holds. Check the unit and the sign of each column, inputs too; then "
                "look for a missing term."
            )
            solution = replace(solution, half_widths=np.full(len(unknowns), math.inf))
        else:
            warnings += doubts(unknowns, solution, list(compress(names, missed)))
        after, before = (_gaps(held_out, each, solution.scales) for each in (solution.model, given))
    tell("fit", 1.0)

    estimates = _estimates(loaded, unknowns, solution, log is None)
    gaps = zip(signals, before.tolist(), after.tolist(), strict=True)
    found = Fit(
        scenario=loaded.name,
        model=name,
        source=data.source,
        confidence=CONFIDENCE,
        parameters=estimates,
        gaps={signal.name: Improvement(signal.unit, old, new) for signal, old, new in gaps},
        fitted_windows=len(used),
        held_out_windows=len(held_out),
        converged=solution.converged,
        warnings=tuple(dict.fromkeys([*loaded.warnings, *warnings])),
        overrides={scenario_key(key): estimate.value for key, estimate in estimates.items()},
    )
    return found if out is None else save(found, Path(out))


def _model_name(scenario: BuiltScenario, unknowns: Sequence[Parameter], asked: str | None) -> str:
    option = next((p.name for p in unknowns if p.name.startswith(OPTION)), None)
    name = asked or ("published" if option else "exact")
    if name not in scenario.models:
        raise unknown("model", name, scenario.models)
    if option and name == "exact":
        raise InputError(f"the exact model does not use {option}. Use --model published.")
    return name


def _predictor(scenario: BuiltScenario, name: str, data: Data) -> tuple[Predictor, bool]:
    """The model at a step whose halving changes nothing, and whether there is such a step.

    It is implicit if the model is too stiff for explicit steps.
    """
    if not data.windows:
        return Predictor(scenario, name, _LONGEST_STEP), True
    rough = [Shot(each, data.observed, np.asarray(scenario.setup.start)) for each in data.windows]
    spans = np.concatenate([np.diff(each.instants) for each in data.windows])
    step = min(_LONGEST_STEP, 1.5 * float(np.quantile(spans, 0.75)))
    explicit = Predictor(scenario, name, step)
    if _refined(explicit, rough, finest(data.windows)):
        return explicit, True
    if not any(explicit.breach(shot.window, shot.start) == DIVERGES for shot in rough):
        return explicit, False
    implicit = Predictor(scenario, name, step, implicit=True)
    return implicit, _refined(implicit, rough, finest(data.windows))


def _usable(
    scenario: BuiltScenario, data: Data, model: Predictor, is_accurate: bool
) -> tuple[list[Shot], list[str]]:
    """The windows in which the model holds."""
    warnings, kept = list(data.warnings), []
    if data.windows:
        guess, scales = np.asarray(scenario.setup.start), first_scales(data.windows)
        if not is_accurate:
            warnings.append("The model is too stiff or rough to integrate well; values may be off.")
        shots = settled(data.windows, data.observed, guess, model, scales)
        breaches = [model.breach(shot.window, shot.start) for shot in shots]
        kept = [shot for shot, breach in zip(shots, breaches, strict=True) if not breach]
        if reason := next(filter(None, breaches), None):
            warnings.append(left_out(data.windows, [shot.window for shot in kept], reason))
    if len(kept) < FEWEST_WINDOWS:
        raise InputError(
            f"{data.source} leaves {len(kept)} windows to fit, and {FEWEST_WINDOWS} are needed. "
            f"{' '.join(warnings)} Record a longer or gentler motion."
        )
    return kept, warnings


def _refined(model: Predictor, shots: Sequence[Shot], floor: Array) -> bool:
    """Halve the step while that matters. A few wild windows do not count."""
    for _ in range(_REFINEMENTS):
        coarse, step = [shot.errors(model) for shot in shots], model.step
        model.step = step / 2
        changes = [rms([s.errors(model) - old]) for s, old in zip(shots, coarse, strict=True)]
        if (np.quantile(changes, 0.75, axis=0) < 0.1 * floor).all():
            model.step = step
            return True
    return False


def _at_half_step(
    scenario: BuiltScenario,
    model: str,
    window: float | None,
    search: Search,
    solution: Solution,
    used: Sequence[Shot],
    tell: Progress,
) -> Solution:
    """An engine run has no noise, but a bias from its step: measure that at half the step."""
    finer = with_step(scenario, scenario.solver.step / 2)
    data = given_by(finer, model, from_engine(finer, simulate(finer, ENGINE, tell), window))
    guess = np.asarray(scenario.setup.start)
    shots = [
        Shot(each, data.observed, guess)
        for each in data.windows
        if any(shot.window.t[0] <= each.t.mean() <= shot.window.t[-1] for shot in used)
    ]
    if len(shots) < len(used) / 2:
        raise InputError("the engine's run changes at half its step. Shorten engine.step.")
    return search.solve(shots, solution.values, partial(tell, "fit at half the step"))


def _gaps(shots: Sequence[Shot], model: Predictor, scales: Array) -> Array:
    """Each model is given the starts that suit it best."""
    for shot in shots:
        shot.settle(model, scales)
    return rms([shot.errors(model) for shot in shots])


def _estimates(
    scenario: BuiltScenario, unknowns: Sequence[Parameter], solution: Solution, of_engine: bool
) -> dict[str, Estimate]:
    planted = {p.name: p.value for p in all_parameters(scenario.engine_robot) if of_engine}
    found = zip(unknowns, solution.values.tolist(), solution.half_widths.tolist(), strict=True)
    return {
        p.name: Estimate(p.unit, p.value, value, value - width, value + width, planted.get(p.name))
        for p, value, width in found
    }
