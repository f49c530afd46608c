"""`--suggest`: stepwise selection of the effects that a fitted model lacks.

Effects are added while they lower the error on held-out windows, and dropped again unless they
are significant beside all the others. Only the problem's training windows take part.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.scenario.toml.reader import build
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.suggest_effects import Effect, absent_effects, lines_to_add
from cosim.workflows.fit.suggest_statistics import CrossValidation, Trial
from cosim.workflows.fit.suggestion import Suggestion
from cosim.workflows.fit.unknowns import Unknown, rebuilt, robot_changes

SIGNIFICANCE = 0.01  # the chance of any false suggestion, where nothing is missing
# Errors count only above `Solution.finest`, ten times the integrator's, so it cannot gain this.
_LEAST_GAIN = 0.02
_PROMISING = 0.1  # the p-value of a linearised gain that is worth a fit
_FITTED, _RIVAL = 3, 1 / 3  # so many are fitted, if they promise this share of the best gain
_MOST_EFFECTS, _MOST_STEPS = 6, 12
_FEWEST_WINDOWS = 4
_TRACE = 1e-4  # of an effect's size: with a trace of each, one compiled model gives every slope
_ROUNDS, _FIRST_LOOK = 15, 3
_AS_GOOD = 0.8  # of an effect's gain, which another must bring to be called alike


@dataclass(frozen=True, eq=False)
class _Model:
    """A fit of the `asked` unknowns, followed by those of `effects`."""

    problem: Problem
    asked: tuple[Unknown, ...]
    effects: tuple[Effect, ...]
    solution: Solution

    @property
    def unknowns(self) -> list[Unknown]:
        return [*self.asked, *(effect.unknown for effect in self.effects)]

    @cached_property
    def validation(self) -> CrossValidation:
        return CrossValidation(self.solution.residuals, self.solution.slopes)

    @cached_property
    def error(self) -> float:
        """On held-out windows. A gain that the search did not reach is not counted."""
        trial = self.linear(range(len(self.unknowns)))
        return self.level(self.validation.mean_square + trial.held_out - trial.fitted)

    def level(self, mean_square: float) -> float:
        """The signals' geometric mean error, which no choice of units can tilt."""
        scales = self.solution.scales
        floor = np.mean((self.solution.finest / scales) ** 2)
        return math.exp(np.mean(np.log(scales))) * math.sqrt(mean_square + floor)

    def linear(self, free: Sequence[int], without: int | None = None) -> Trial:
        """A linear fit in which what would pass a bound stays on it. `without` goes to zero."""
        values, free = self.solution.values, [index for index in free if index != without]
        low, high = np.reshape([(each.low, each.high) for each in self.unknowns], (-1, 2)).T
        moved = np.where(np.arange(len(values)) == without, -values, 0.0)
        while True:
            trial = self.validation.fit(free, moved)
            wanted = values + trial.steps
            excess = np.abs(wanted - np.clip(wanted, low, high))[free] / trial.deviations[free]
            if not excess.any():
                return trial
            stopped = free.pop(int(excess.argmax()))
            moved[stopped] = (np.clip(wanted, low, high) - values)[stopped]

    def p_value(self, trial: Trial, index: int) -> float:
        value = self.solution.values[index] + trial.steps[index]
        return trial.p_value(index, value, self.effects[index - len(self.asked)].signed)

    def values_of(self, unknowns: Sequence[Unknown]) -> Array:
        known = dict(zip((u.name for u in self.unknowns), self.solution.values, strict=True))
        return np.array([known.get(each.name, each.start) for each in unknowns])


def find_missing(
    problem: Problem, asked: Sequence[Unknown], solution: Solution
) -> tuple[tuple[Suggestion, ...], list[str]]:
    """What the `solution` for the `asked` unknowns lacks, best first, and warnings."""
    if len(problem.training) < _FEWEST_WINDOWS:
        raise InputError(
            f"--suggest holds out windows in turn, and needs {_FEWEST_WINDOWS} to fit. "
            f"{problem.source} gives {len(problem.training)}: shorten --window, or log for longer."
        )
    with np.errstate(all="ignore"):
        return _Selection(_Model(problem, tuple(asked), (), solution)).run()


class _Selection:
    def __init__(self, given: _Model) -> None:
        self._path = [given]  # each has one effect more than the one before
        self._tried: set[str] = set()
        self._refused: set[str] = set()
        self._failed: dict[str, str] = {}
        self._screens: dict[_Model, _Model] = {}

    def run(self) -> tuple[tuple[Suggestion, ...], list[str]]:
        for _ in range(_MOST_STEPS):
            if len(self._path) <= _MOST_EFFECTS and (better := self._improved(self._path[-1])):
                self._path.append(better)
            elif not self._drop_weakest():
                break
        while self._drop_weakest():
            pass
        found = tuple(map(self._suggestion, range(len(self._path) - 1)))
        return found, list(self._warnings())

    def _absent(self, model: _Model) -> list[Effect]:
        problem = self._path[0].problem
        signals = () if problem.of_engine else problem.signals
        scenario = rebuilt(model.problem.scenario, model.unknowns, model.solution.values)
        found = absent_effects(scenario, model.unknowns, signals, problem.model == "exact")
        self._tried |= {effect.title for effect in found}
        return found

    def _screen(self, model: _Model) -> _Model:
        """The model with a trace of every effect that adds no state, linearised and not fitted."""
        if model not in self._screens:
            smooth = [effect for effect in self._absent(model) if not effect.unknown.seeded]
            traces = [_TRACE * effect.unknown.size for effect in smooth]
            wider = replace(model, effects=(*model.effects, *smooth))
            start = np.append(model.solution.values, traces)
            found = model.problem.solve(wider.unknowns, start, near=model.solution, rounds=0)
            self._screens[model] = replace(wider, solution=found)
        return self._screens[model]

    def _promising(self, model: _Model) -> list[tuple[Effect, Array]]:
        """The effects whose linearised gain is worth a fit, with values to start it from."""
        screen, own, found = self._screen(model), list(range(len(model.unknowns))), []
        before = screen.level(screen.linear(own).held_out)
        for index, effect in enumerate(screen.effects[len(model.effects) :], len(own)):
            trial = screen.linear([*own, index])
            gain = 1 - screen.level(trial.held_out) / before
            is_new = effect.title not in self._refused and not screen.validation.stand_ins(
                index, own
            )
            if is_new and gain > _LEAST_GAIN and screen.p_value(trial, index) < _PROMISING:
                start = np.append(model.solution.values, trial.steps[index])
                found.append((gain, effect, start))
        found.sort(key=lambda each: -each[0])
        return [each[1:] for each in found[:_FITTED] if each[0] >= _RIVAL * found[0][0]]

    def _improved(self, model: _Model) -> _Model | None:
        """With the one effect more that lowers the error most, if any does."""
        fits = [self._fitted(model, effect, start) for effect, start in self._promising(model)]
        best = min(filter(None, fits), key=lambda each: each.error, default=model)
        # Backlash has no slope at zero, so it takes a fit. That needs errors above the noise.
        noise = np.hypot(best.solution.noise, best.solution.finest)
        for effect in self._absent(model) if (best.solution.misfit > 1.2 * noise).any() else ():
            if effect.unknown.seeded and effect.title not in self._refused:
                start = np.append(model.solution.values, effect.unknown.start)
                rough = self._fitted(model, effect, start, _FIRST_LOOK)
                if rough and rough.error < (1 - _LEAST_GAIN) * model.error:
                    found = rough.problem.solve(
                        rough.unknowns, rough.solution.values, near=rough.solution, rounds=_ROUNDS
                    )
                    best = min(best, replace(rough, solution=found), key=lambda each: each.error)
        return best if best.error < (1 - _LEAST_GAIN) * model.error else None

    def _fitted(
        self, model: _Model, effect: Effect, start: Array, rounds: int = _ROUNDS
    ) -> _Model | None:
        wider, problem = replace(model, effects=(*model.effects, effect)), model.problem
        try:
            if effect.unknown.seeded:
                changes = robot_changes(problem.scenario, wider.unknowns, start)
                problem = problem.on(build(problem.scenario.spec.changed(changes)))
            found = problem.solve(wider.unknowns, start, near=model.solution, rounds=rounds)
        except InputError as error:
            self._failed[effect.title] = str(error)
            return None
        self._failed.pop(effect.title, None)
        return replace(wider, problem=problem, solution=found)

    def _p_value(self, place: int) -> float:
        """Of an effect beside all the others, with Bonferroni's correction."""
        model = self._path[-1]
        trial = model.linear(range(len(model.unknowns)))
        return min(len(self._tried) * model.p_value(trial, len(model.asked) + place), 1.0)

    def _doubt(self, place: int) -> float:
        """Above `SIGNIFICANCE` for an effect that the others make needless."""
        model = self._path[-1]
        index, every = len(model.asked) + place, range(len(model.unknowns))
        kept, lost = (model.level(model.linear(every, out).held_out) for out in (None, index))
        if kept > (1 - _LEAST_GAIN) * lost:
            return 1 + kept / lost
        return self._p_value(place)

    def _drop_weakest(self) -> bool:
        last = self._path[-1]
        doubts = [self._doubt(place) for place in range(len(last.effects))]
        if last.effects and max(doubts) <= SIGNIFICANCE and last.problem.of_engine:
            # An engine run has no noise, but what its step causes changes with its step.
            steady = last.problem.without_step_bias(last.unknowns, last.solution)
            doubts = list(np.abs(steady.values) <= steady.half_widths)[len(last.asked) :]
        if max(doubts, default=0.0) <= SIGNIFICANCE:
            return False
        place = int(np.argmax(doubts))
        self._refused.add(last.effects[place].title)
        del self._path[place + 1 :]
        for effect in last.effects[place + 1 :]:
            start = last.values_of([*self._path[-1].unknowns, effect.unknown])
            if refitted := self._fitted(self._path[-1], effect, start):
                self._path.append(refitted)
        return True

    def _suggestion(self, place: int) -> Suggestion:
        last, (before, after) = self._path[-1], self._path[place : place + 2]
        effect, value = last.effects[place], float(last.solution.values[len(last.asked) + place])
        return Suggestion(
            effect=effect.name,
            subject=effect.subject,
            parameters={effect.unknown.name: value},
            lines=lines_to_add(last.problem.scenario, effect, value),
            gain=max(1 - after.error / before.error, 0.0),
            p_value=self._p_value(place),
            alike=tuple(self._alike(len(last.asked) + place)),
        )

    def _alike(self, index: int) -> Iterator[str]:
        """The effects that would predict about as well in this one's place."""
        last = self._path[-1]
        screen, own = self._screen(last), list(range(len(last.unknowns)))
        kept, lost = (screen.level(screen.linear(own, out).held_out) for out in (None, index))
        for other, effect in enumerate(screen.effects[len(last.effects) :], len(own)):
            swapped = screen.level(screen.linear([*own, other], index).held_out)
            if swapped < min(kept / (1 - _LEAST_GAIN), lost - _AS_GOOD * (lost - kept)):
                yield effect.title

    def _warnings(self) -> Iterator[str]:
        given = self._path[0]
        screen, own = self._screen(given), list(range(len(given.asked)))
        hidden, by = [], {}
        for index, effect in enumerate(screen.effects, len(own)):
            if others := screen.validation.stand_ins(index, own):
                hidden.append(effect.title)
                by |= dict.fromkeys(given.asked[other].name for other in others)
        if hidden:
            yield (
                f"--suggest cannot tell {some(hidden, 4)} from a change of {some(list(by), 4)}. "
                "If the machine has that, the fitted values include it."
            )
        if self._failed:
            reason = next(iter(self._failed.values()))
            yield f"--suggest could not fit {some(list(self._failed), 4)}: {reason}"
        if len(self._path) > _MOST_EFFECTS:
            yield f"--suggest stops at {_MOST_EFFECTS} effects. Add them, and run it again."
