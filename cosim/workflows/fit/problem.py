"""A model and the data that it is to explain, split into training and held-out windows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter
from cosim.base.signals import Array
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import Progress, simulate
from cosim.simulation.step_search import with_step
from cosim.workflows.fit.forecast import Forecast, Trace
from cosim.workflows.fit.multiple_shooting import Shot, finest, first_scales, rms, settled
from cosim.workflows.fit.prediction import DIVERGES, Predictor
from cosim.workflows.fit.search import Search, Solution
from cosim.workflows.fit.unknowns import rebuilt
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


class Problem:
    """Without `logs`, the data is the engine's run. Without `tests`, some windows are held out.

    No method changes it, so any number of models can be tried on one problem.
    """

    def __init__(
        self,
        scenario: BuiltScenario,
        model: str,
        logs: Sequence[Path] = (),
        tests: Sequence[Path] = (),
        window: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.of_engine, self._window = not logs, window
        self._tell = progress or (lambda task, done: None)
        if logs:
            data = from_log(scenario, logs[0], window)
        else:
            run = simulate(scenario, ENGINE, progress, advise=True)
            scenario = with_step(scenario, run.step)
            data = from_engine(scenario, run, window)
        data = given_by(scenario, model, data)
        self.scenario, self.model, self.source = scenario, model, data.source
        self.sources = (data.source,)  # of each training log, or piece of one
        self.signals = tuple(scenario.robot.measurements[index] for index in data.observed)
        with np.errstate(all="ignore"):
            self._given, is_accurate = _predictor(scenario, model, data)
            shots, self.warnings = _usable(scenario, data, self._given, is_accurate)
        self.held_out = shots[_HELD_OUT]
        self.training = [shot for shot in shots if shot not in self.held_out]

    def on(self, scenario: BuiltScenario) -> "Problem":
        """The same data for another model of the same machine, as `with_robot` makes one."""
        other = copy(self)
        other.scenario = scenario
        other._given = Predictor(scenario, self.model, self._given.step, self._given.implicit)
        return other

    def validating(self) -> "Problem":
        """The training data alone, split again: for choosing between models."""
        other = copy(self)
        other.held_out = self.training[1::3]
        other.training = [shot for shot in self.training if shot not in other.held_out]
        return other

    def solve(
        self,
        unknowns: Sequence[Parameter],
        start: Array | None = None,
        *,
        near: Solution | None = None,
        rounds: int = 30,
    ) -> Solution:
        """Fit to the training windows, from the values `start` or else the unknowns' own.

        `near` lends its windows' starts and its signals' weights, which saves rounds. With no
        `rounds` the values stay, and the solution says what the data can tell of them there.
        """
        values = np.array([p.value for p in unknowns]) if start is None else np.array(start)
        shots = [copy(shot) for shot in self.training]
        with np.errstate(all="ignore"):
            found = self._search(unknowns).solve(shots, values, partial(self._tell, "fit"))
        return found if rounds else replace(found, values=values)

    def predict(self, solution: Solution | None = None) -> Forecast:
        """Of the held-out windows, by a fitted model or else by the scenario's."""
        model = solution.model if solution else self._given
        return self._forecast(model, [copy(shot) for shot in self.held_out])

    def explain(self, solution: Solution) -> Forecast:
        """The training windows as the fit left them."""
        return self._forecast(solution.model, [copy(shot) for shot in self.training])

    def holding(self) -> Forecast:
        """Of the held-out windows, with no model: each velocity stays as it began."""
        traces = self.predict().traces
        return Forecast(tuple(replace(t, predicted=t.measured[0] + 0 * t.measured) for t in traces))

    def without_step_bias(self, unknowns: Sequence[Parameter], coarse: Solution) -> Solution:
        """An engine run has no noise, but a bias from its step: measure that at half the step."""
        finer, search = (
            with_step(self.scenario, self.scenario.solver.step / 2),
            self._search(unknowns),
        )
        data = from_engine(finer, simulate(finer, ENGINE, self._tell), self._window)
        data, guess = given_by(finer, self.model, data), np.asarray(finer.setup.start)
        shots = [
            Shot(each, data.observed, guess)
            for each in data.windows
            if any(s.window.t[0] <= each.t.mean() <= s.window.t[-1] for s in self.training)
        ]
        if len(shots) < len(self.training) / 2:
            raise InputError("the engine's run changes at half its step. Shorten engine.step.")
        with np.errstate(all="ignore"):
            fine = search.solve(shots, coarse.values, partial(self._tell, "fit at half the step"))
        return search.extrapolated(coarse, fine)

    def _search(self, unknowns: Sequence[Parameter]) -> Search:
        step, implicit = self._given.step, self._given.implicit
        return Search(
            unknowns,
            lambda values: Predictor(
                rebuilt(self.scenario, unknowns, values), self.model, step, implicit
            ),
        )

    def _forecast(self, model: Predictor, shots: Sequence[Shot]) -> Forecast:
        scales, traces = first_scales([shot.window for shot in shots]), []
        with np.errstate(all="ignore"):
            for shot in shots:
                shot.settle(model, scales)
                window, motion = shot.window, model(shot.window, shot.start)
                seen = motion[:, shot.observed]
                traces.append(
                    Trace(self.source, window.t[0], window.t, window.measured, seen, motion)
                )
        return Forecast(tuple(traces))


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
