"""From a request to a Fit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.files import check_folder
from cosim.robot.body_parameters import all_parameters
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.loop import Progress
from cosim.workflows.fit.auto import choose
from cosim.workflows.fit.conclusion import conclude
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.fitted_scenario import fitted_scenario
from cosim.workflows.fit.folder import earlier_files
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.result import Estimate, Fit, Improvement
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.suggest import find_missing
from cosim.workflows.fit.uncertainty import CONFIDENCE
from cosim.workflows.fit.unknowns import AUTO, OPTION, Unknown, read_unknowns, starting
from cosim.workflows.fit.unknowns import overrides as keys_for
from cosim.workflows.fit.warnings import doubts, unexplained

Paths: TypeAlias = str | Path | Sequence[str | Path] | None


def fit(
    scenario: Source,
    parameters: Sequence[str],
    *,
    model: str | None = None,
    log: Paths = None,
    test: Paths = None,
    suggest: bool = False,
    window: float | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Find the `parameters` with which a model best explains each `log`, or else the engine.

    "auto" among them finds all that the data determines. The model is restarted every `window`
    seconds, and judged on the `test` logs, or else on windows that it was not fitted to. With
    `suggest`, effects that it lacks are tried. Nothing is written unless `out` names a folder.
    """
    loaded, tell = load_scenario(scenario, overrides), progress or (lambda task, done: None)
    logs, tests = _paths(log), _paths(test)
    asked = [parameters] if isinstance(parameters, str) else parameters
    unknowns = read_unknowns(loaded, asked, max(len(logs), 1))
    name = _model_name(loaded, unknowns, model)
    if window is not None and not 1e-6 <= window < math.inf:
        raise InputError(f"--window {window}: give the seconds between restarts, such as 0.5.")
    if out is not None:
        check_folder(Path(out), earlier_files)
    if tests and not logs:
        raise InputError("--test needs a log to fit to. Give one with --log.")
    problem = Problem(starting(loaded, unknowns), name, logs, tests, window, progress)
    loaded, signals, warnings = problem.scenario, problem.signals, list(problem.warnings)
    if AUTO in asked:
        choice = choose(problem, unknowns)
        unknowns, solution = choice.unknowns, choice.solution
        warnings += choice.notes
    else:
        solution = problem.solve(unknowns)
    suggestions = None
    if suggest:
        suggestions, caveats = find_missing(problem, unknowns, solution)
        warnings += caveats
    if problem.of_engine:
        solution = problem.without_step_bias(unknowns, solution)
    names = [signal.name for signal in signals]
    # With a tolerance for the fit, the user has said how wide a miss matters.
    if logs and not loaded.fit_tolerances and (lost := unexplained(unknowns, solution)).any():
        warnings.append(
            f"The fitted model still misses {', '.join(compress(names, lost))}, so widely that "
            "no value holds. Check the unit and the sign of each column, inputs too; then "
            "look for a missing term."
        )
        solution = replace(solution, half_widths=np.full(len(unknowns), math.inf))
    else:
        warnings += doubts(unknowns, solution)
    before, after = problem.predict(), problem.predict(solution)
    tell("fit", 1.0)

    estimates = _estimates(loaded, unknowns, solution, problem.of_engine)
    gaps = zip(signals, before.gaps.tolist(), after.gaps.tolist(), strict=True)
    found = Fit(
        scenario=loaded.name,
        model=name,
        source=problem.source,
        confidence=CONFIDENCE,
        parameters=estimates,
        gaps={signal.name: Improvement(signal.unit, old, new) for signal, old, new in gaps},
        fitted_windows=len(problem.training),
        held_out_windows=len(problem.held_out),
        converged=solution.converged,
        warnings=tuple(dict.fromkeys([*loaded.warnings, *warnings])),
        overrides=keys_for(loaded, unknowns, solution.values, problem.sources),
        suggestions=suggestions,
    )
    evidence = Evidence(
        loaded,
        signals,
        before,
        after,
        problem.holding(),
        problem.explain(solution),
        solution.covariance,
        of_engine=problem.of_engine,
        of_test_logs=bool(tests),
        step_bound=list(compress(names, solution.of_step)),
        settled=problem.settled(solution),
        bounds={each.name: (each.low, each.high) for each in unknowns},
        notes=problem.notes,
    )
    if out is None:
        return conclude(found, evidence)
    return conclude(found, evidence, Path(out), fitted_scenario(loaded, found.overrides))


def _paths(given: Paths) -> list[Path]:
    return [Path(each) for each in ([given] if isinstance(given, str | Path) else given or ())]


def _model_name(scenario: BuiltScenario, unknowns: Sequence[Unknown], asked: str | None) -> str:
    option = next((p.name for p in unknowns if p.name.startswith(OPTION)), None)
    name = asked or ("published" if option else "exact")
    if name not in scenario.models:
        raise unknown("model", name, scenario.models)
    if option and name == "exact":
        raise InputError(f"the exact model does not use {option}. Use --model published.")
    return name


def _estimates(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], solution: Solution, of_engine: bool
) -> dict[str, Estimate]:
    planted = {p.name: p.value for p in all_parameters(scenario.engine_robot) if of_engine}
    found = zip(unknowns, solution.values.tolist(), solution.half_widths.tolist(), strict=True)
    return {
        p.name: Estimate(p.unit, p.value, value, value - width, value + width, planted.get(p.name))
        for p, value, width in found
    }
