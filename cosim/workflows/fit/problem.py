"""A model and the data that it is to explain, split into training and held-out windows."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import Progress, simulate
from cosim.simulation.step_search import with_step
from cosim.workflows.fit.approach import approached
from cosim.workflows.fit.candidate import Candidate, Structure
from cosim.workflows.fit.data import Data, from_engine, from_logs, needs_lead
from cosim.workflows.fit.forecast import Forecast, Trace
from cosim.workflows.fit.loss import Loss, first_scales
from cosim.workflows.fit.multiple_shooting import Shot, logged_at
from cosim.workflows.fit.protocol import read_protocol
from cosim.workflows.fit.search import ROUNDS, Solution, extrapolated, search
from cosim.workflows.fit.stepping import stepped
from cosim.workflows.fit.testing import held, predicted
from cosim.workflows.fit.unknowns import Unknown
from cosim.workflows.fit.windows import Window, held_out, left_out, stop_reached

_HELD_OUT, _VALIDATING = slice(2, None, 4), 3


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
        self.of_engine, self.of_test_logs = not logs, bool(tests)
        self._tell = progress or (lambda task, done: None)
        self._protocol = read_protocol(scenario, window, self.of_engine)
        if logs:
            data = from_logs(scenario, model, self._protocol, logs, tests)
        else:
            run = simulate(scenario, ENGINE, progress, advise=True)
            scenario = with_step(scenario, run.step)
            data = from_engine(scenario, model, self._protocol, run)
        self.scenario = self._stated = scenario
        self.model, self.source, self.signals = model, data.source, data.signals
        self.sources = tuple(map(str, logs)) or (data.source,)  # as `Unknown.log` counts them
        self.notes = {record.source: record.notes for record in data.records if record.notes}
        self.warnings = list(data.warnings)
        # By window: its start as all before it suggests, and as the given model fits it.
        self._guesses: dict[Window, Mapping[str, float]] = {}
        self._starts: dict[Window, Mapping[str, float]] = {}
        self.training = self._usable(data)
        self.held_out = list(data.tests)
        if not tests:
            self._hold_out(_HELD_OUT)
        self._loss = Loss(first_scales(self.training))

    def on(self, scenario: BuiltScenario) -> "Problem":
        """The same data for another model of the same machine, which may have other states."""
        other, structure = copy(self), Structure(scenario, self.model, self.signals, self._stated)
        other.scenario = scenario
        with np.errstate(all="ignore"):
            other._given, _ = stepped(structure, self._shots(structure, None))
        return other

    def validating(self, fold: int = 1) -> "Problem":
        """The training data alone, with a third held out: for choosing between models."""
        other = copy(self)
        other._guesses = dict(self._guesses)
        other._hold_out(slice(fold % _VALIDATING, None, _VALIDATING), whole=True)
        return other

    def solve(
        self,
        unknowns: Sequence[Unknown],
        start: Array | None = None,
        *,
        near: Solution | None = None,
        rounds: int = ROUNDS,
    ) -> Solution:
        """Fit to the training windows, from the values `start` or else the unknowns' own.

        `near` lends its windows' starts and its signals' weights, which saves rounds. With no
        `rounds` the values stay, and the solution says what the data can tell of them there.
        """
        values = np.array([each.start for each in unknowns] if start is None else start, float)
        values = np.clip(values, [each.low for each in unknowns], [each.high for each in unknowns])
        step = min(self._given.step, near.model.step) if near else self._given.step
        model = Candidate(self._given.structure, step, unknowns, values)
        shots, scales = self._shots(model.structure, near), near.scales if near else None
        # Trial steps may overflow; they are then refused by their cost.
        with np.errstate(all="ignore"):
            if rounds and not (near and near.converged):
                model, shots = approached(model, shots, self._loss)
            for shot in () if rounds or near else shots:
                shot.settle(model, self._loss)
            return search(model, shots, partial(self._tell, "fit"), rounds, scales)

    def predict(self, solution: Solution | None = None) -> Forecast:
        """Of the held-out windows, by a fitted model or else by the scenario's."""
        model, loss = (
            (solution.model, Loss(solution.scales)) if solution else (self._given, self._loss)
        )
        with np.errstate(all="ignore"):
            guesses = ((window, self._guesses[window]) for window in self.held_out)
            return Forecast(tuple(predicted(w, model, loss, guess) for w, guess in guesses))

    def explain(self, solution: Solution) -> Forecast:
        """The training windows as the fit left them."""
        return _followed(self._shots(solution.model.structure, solution), solution.model)

    def settled(self, solution: Solution) -> Forecast:
        """The held-out windows, each from the start that suits all of it.

        That is no prediction, but its errors can be compared with the noise.
        """
        model, shots = solution.model, []
        for window in self.held_out:
            shots.append(
                Shot(window.part(0, None, "fitted"), model.structure, self._guesses[window])
            )
            with np.errstate(all="ignore"):
                shots[-1].settle(model, Loss(solution.scales))
        return _followed(shots, model)

    def holding(self) -> Forecast:
        """Of the held-out windows, with no model: each velocity stays as it began."""
        return Forecast(tuple(held(window, self._given.structure) for window in self.held_out))

    def without_step_bias(self, unknowns: Sequence[Unknown], coarse: Solution) -> Solution:
        """An engine run has no noise, but a bias from its step: measure that at half the step."""
        finer = with_step(self.scenario, self.scenario.solver.step / 2)
        data = from_engine(finer, self.model, self._protocol, simulate(finer, ENGINE, self._tell))
        model = Candidate(coarse.model.structure, coarse.model.step, unknowns, coarse.values)
        shots = [
            Shot(each, model.structure, {})
            for each in data.windows
            if any(window.t[0] <= each.t.mean() <= window.t[-1] for window in self.training)
        ]
        if len(shots) < len(self.training) / 2:
            raise InputError("the engine's run changes at half its step. Shorten engine.step.")
        with np.errstate(all="ignore"):
            fine = search(model, shots, partial(self._tell, "fit at half the step"))
        return extrapolated(coarse, fine)

    def _shots(self, structure: Structure, near: Solution | None) -> list[Shot]:
        starts = {**self._starts, **(near.starts if near else {})}
        return [Shot(window, structure, starts[window]) for window in self.training]

    def _hold_out(self, which: slice, whole: bool = False) -> None:
        """With `whole`, each is predicted to its end: the protocol's lengths are the tests'."""
        protocol = replace(self._protocol, horizon=None, lead_in=None) if whole else self._protocol
        self.held_out, chosen = [], self.training[which]
        for window in chosen:
            test = held_out(window, protocol, needs_lead(window.record, protocol.test_start))
            self._guesses[test] = self._guesses[window]
            self.held_out.append(test)
        taken = set(chosen)
        self.training = [window for window in self.training if window not in taken]

    def _usable(self, data: Data) -> list[Window]:
        """The windows in which the model holds. A test log is predicted whether it does or not."""
        kept: list[Window] = []
        structure = Structure(self.scenario, self.model, self.signals, self.scenario)
        if data.windows:
            with np.errstate(all="ignore"):
                rough = [Shot(window, structure, {}) for window in data.windows]
                self._given, is_accurate = stepped(structure, rough)
                loss = Loss(first_scales(data.windows))
                breaches = [shot.breach(self._given) for shot in self._settled(data.windows, loss)]
                self._settled(data.tests, loss)
            if not is_accurate:
                self.warnings.append(
                    "The model is too stiff or rough to integrate well; values may be off."
                )
            reaches = partial(
                stop_reached, signals=self.signals, mechanism=self.scenario.robot.mechanism
            )
            breaches = [reaches(w) or each for w, each in zip(data.windows, breaches, strict=True)]
            if reason := next(filter(None, map(reaches, data.tests)), None):
                self.warnings.append(
                    f"In a test log {reason}, which a fit's model passes through. Leave that part "
                    "out with start and end under [log.test]."
                )
            kept = [each for each, breach in zip(data.windows, breaches, strict=True) if not breach]
            if reason := next(filter(None, breaches), None):
                self.warnings.append(left_out(data.windows, kept, reason))
        if len(kept) < data.fewest:
            raise InputError(
                f"{data.source} leaves {len(kept)} windows to fit, and {data.fewest} are needed. "
                f"{' '.join(self.warnings[-2:])} Record a longer or gentler motion."
            )
        return kept

    def _settled(self, windows: Sequence[Window], loss: Loss) -> list[Shot]:
        """What is not logged is first taken from the end of the window before."""
        shots: list[Shot] = []
        ended: dict[str, float] = {}
        structure = self._given.structure
        for window in windows:
            logged = logged_at(window, 0)
            follows = bool(shots) and shots[-1].window.record is window.record
            guess = {name: v for name, v in ended.items() if follows and name not in logged}
            shots.append(shot := Shot(window, structure, guess))
            self._guesses[window], ended = guess, {}
            if hidden := {*structure.names} - logged.keys():
                shot.settle(self._given, loss)
                if np.abs(end := shot.run(self._given)[0][-1]).max() < 1e9:
                    ended = dict(zip(structure.names, end.tolist(), strict=True))
                    ended = {name: ended[name] for name in hidden - structure.implied(logged)}
            self._starts[window] = shot.named_start
        return shots


def _followed(shots: Sequence[Shot], model: Candidate) -> Forecast:
    traces = []
    for shot in shots:
        (motion, read), t = shot.run(model), shot.window.t
        traces.append(Trace(shot.window.record.source, float(t[0]), t, shot.counted, read, motion))
    return Forecast(tuple(traces))
