"""`--suggest`: stepwise selection of the effects that a fitted model lacks.

Effects are added while they lower the error on held-out windows, and dropped again unless they
are significant beside all the others. Only the problem's training windows take part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.suggest_backlash import secant
from cosim.workflows.fit.suggest_effects import Effect, lines_to_add, other_effects
from cosim.workflows.fit.suggest_model import Extended
from cosim.workflows.fit.suggestion import Suggestion
from cosim.workflows.fit.unknowns import Unknown, rebuilt

SIGNIFICANCE = 0.01  # the chance of a false effect, where nothing is missing
# Errors count only above `Solution.finest`, ten times the integrator's, so it cannot gain this.
_LEAST_GAIN = 0.02
_PROMISING = 0.05  # the p-value of a linearised gain that is worth a fit
_NOTABLE = 0.15  # a gain that is worth a fit, and a warning, whatever its p-value
_FITTED, _RIVAL = 3, 1 / 3  # so many are fitted, if they promise this share of the best gain
_MOST_EFFECTS, _MOST_STEPS, _ROUNDS = 6, 12, 15
_FEWEST_WINDOWS = 4
_TRACE = 1e-4  # of an effect's size: with a trace of each, one compiled model gives every slope
_AS_GOOD = 0.8  # of an effect's gain, which another must bring to be called alike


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
        return _Selection(problem, Extended(tuple(asked), (), solution)).run()


class _Selection:
    def __init__(self, problem: Problem, given: Extended) -> None:
        self._problem = problem
        self._path = [given]  # each has one effect more than the one before
        # By title:
        self._tried: set[str] = set()
        self._refused: set[str] = set()
        self._needless: set[str] = set()  # beside an effect that may yet be refused
        self._unproven: set[str] = set()
        self._failed: dict[str, str] = {}
        self._screens: dict[Extended, Extended] = {}
        self._hidden = self._hidden_by(given)

    def run(self) -> tuple[tuple[Suggestion, ...], list[str]]:
        for _ in range(_MOST_STEPS):
            last, has_room = self._path[-1], len(self._path) <= _MOST_EFFECTS
            if has_room and (better := self._one_more(last) or self._two_more(last)):
                self._path += better
            elif not self._drop_weakest():
                break
        else:
            while self._drop_weakest():
                pass
        found = tuple(map(self._suggestion, range(len(self._path) - 1)))
        return found, list(self._warnings())

    def _screen(self, model: Extended) -> Extended:
        """The model with a trace of every other effect, linearised and not fitted."""
        if model not in self._screens:
            problem, solution = self._problem, model.solution
            scenario = rebuilt(problem.scenario, solution.model.unknowns, solution.values)
            signals = () if problem.of_engine else problem.signals
            others = other_effects(scenario, model.unknowns, signals, problem.model == "exact")
            self._tried |= {effect.title for effect in others}
            secants = {**model.secants, **self._secants(others, solution)}
            others = [effect for effect in others if effect.smooth or effect.title in secants]
            smooth = [effect.unknown for effect in others if effect.smooth]
            start = np.append(solution.values, [u.start or _TRACE * u.size for u in smooth])
            unknowns = [*solution.model.unknowns, *smooth]
            found = problem.solve(unknowns, start, near=solution, rounds=0)
            # Each is as large as the data times the effects, so only the last two are kept.
            self._screens = dict(list(self._screens.items())[-1:])
            self._screens[model] = Extended(model.asked, (*model.effects, *others), found, secants)
        return self._screens[model]

    def _secants(self, effects: Sequence[Effect], solution: Solution) -> dict[str, list[Array]]:
        found = {}
        for effect in (effect for effect in effects if not effect.smooth):
            try:
                found[effect.title] = secant(self._problem, solution, effect)
            except InputError as error:
                self._failed[effect.title] = str(error)
        return found

    def _untried(self, model: Extended) -> dict[int, Effect]:
        """By place in its screen, the effects that could tell something new."""
        screen, own = self._screen(model), model.every
        return {
            index: effect
            for index, effect in enumerate(screen.effects[len(model.effects) :], len(own))
            if effect.title not in self._refused | self._needless
            and not screen.validation.stand_ins(index, own)
        }

    def _one_more(self, model: Extended) -> list[Extended]:
        """With the effect that lowers the error most, if any does."""
        screen, own, promising = self._screen(model), model.every, []
        before = screen.error_with(own)
        for index, effect in self._untried(model).items():
            gain = 1 - screen.error_with([*own, index]) / before
            is_likely = screen.p_value([*own, index], index) < _PROMISING
            if gain > (_LEAST_GAIN if is_likely else _NOTABLE):
                start = screen.values[index] + screen.linear([*own, index]).steps[index]
                promising.append((gain, effect, start))
        promising.sort(key=lambda each: -each[0])
        fits = [
            self._with(model, effect, start)
            for gain, effect, start in promising[:_FITTED]
            if gain >= _RIVAL * promising[0][0]
        ]
        best = min(filter(None, fits), key=lambda each: each.error, default=model)
        return [best] if best.error < (1 - _LEAST_GAIN) * model.error else []

    def _two_more(self, model: Extended) -> list[Extended]:
        """With the first, and then both, of two effects of one joint that help only together.

        Dry friction and drag are such a pair: fitted damping lies between them.
        """
        screen, own, untried = self._screen(model), model.every, self._untried(model)
        pairs = [
            (a, b) for a, b in combinations(untried, 2) if untried[a].subject == untried[b].subject
        ]
        sure = [
            pair
            for pair in pairs
            if all(len(pairs) * screen.p_value([*own, *pair], i) < SIGNIFICANCE for i in pair)
        ]
        if not sure:
            return []
        pair = min(sure, key=lambda each: screen.error_with([*own, *each]))
        starts, path = screen.values + screen.linear([*own, *pair]).steps, [model]
        for index in sorted(pair, key=lambda each: screen.error_with([*own, each])):
            if not (wider := self._with(path[-1], untried[index], starts[index])):
                return []
            path.append(wider)
        return path[1:] if path[-1].error < (1 - _LEAST_GAIN) * model.error else []

    def _with(self, model: Extended, effect: Effect, start: float) -> Extended | None:
        """Everything fitted again, with this effect too."""
        effects, near = (*model.effects, effect), model.solution
        if not effect.smooth:
            secants = self._screen(model).secants
            return (
                replace(model, effects=effects, secants=secants)
                if effect.title in secants
                else None
            )
        unknowns, values = [*near.model.unknowns, effect.unknown], np.append(near.values, start)
        try:
            found = self._problem.solve(unknowns, values, near=near, rounds=_ROUNDS)
        except InputError as error:
            self._failed[effect.title] = str(error)
            return None
        secants = self._secants(effects, found)
        if not all(each.smooth or each.title in secants for each in effects):
            return None
        self._failed.pop(effect.title, None)
        return Extended(model.asked, effects, found, secants)

    def _p_value(self, index: int) -> float:
        """Of an effect beside all the others, with Bonferroni's correction."""
        last = self._path[-1]
        return min(len(self._tried) * last.p_value(last.every, index), 1.0)

    def _doubt(self, index: int) -> float:
        """Its p-value, or over 1 if the others make it needless."""
        last = self._path[-1]
        ratio = last.error_with(last.every) / last.error_with(last.every, without=index)
        return 1 + ratio if ratio > 1 - _LEAST_GAIN else self._p_value(index)

    def _of_engines_step(self) -> list[float]:
        """By effect, 1 if halving the engine's step could account for it. Its run has no noise."""
        last = self._path[-1]
        steady = self._problem.without_step_bias(last.solution.model.unknowns, last.solution)
        doubts = np.full(len(last.every), float(steady.of_step.any()))
        doubts[last.smooth] = np.abs(steady.values) <= steady.half_widths
        return list(doubts[len(last.asked) :])

    def _drop_weakest(self) -> bool:
        last = self._path[-1]
        doubts = [self._doubt(index) for index in last.every[len(last.asked) :]]
        if doubts and max(doubts) <= SIGNIFICANCE and self._problem.of_engine:
            doubts = self._of_engines_step()
        if max(doubts, default=0.0) <= SIGNIFICANCE:
            return False
        place = int(np.argmax(doubts))
        title, (before, after) = last.effects[place].title, self._path[place : place + 2]
        if doubts[place] > 1:
            self._needless.add(title)
        else:
            self._refused.add(title)
            self._needless.clear()
            if after.error < (1 - _NOTABLE) * before.error and not self._problem.of_engine:
                self._unproven.add(title)
        del self._path[place + 1 :]
        for effect, value in list(zip(last.effects, last.values[len(last.asked) :], strict=True))[
            place + 1 :
        ]:
            if refitted := self._with(self._path[-1], effect, value):
                self._path.append(refitted)
        return True

    def _suggestion(self, place: int) -> Suggestion:
        last, (before, after) = self._path[-1], self._path[place : place + 2]
        effect, index = last.effects[place], len(last.asked) + place
        value = float(last.values[index])
        if last.smooth != last.every:
            value += float(last.linear(last.every).steps[index])
        return Suggestion(
            effect=effect.name,
            subject=effect.subject,
            parameters={effect.unknown.name: value},
            lines=lines_to_add(self._problem.scenario, effect, value),
            gain=max(1 - after.error / before.error, 0.0),
            p_value=self._p_value(index),
            alike=tuple(self._alike(index)),
            stated=effect.stated,
        )

    def _alike(self, index: int) -> Iterator[str]:
        """The effects that would predict about as well in this one's place."""
        last = self._path[-1]
        screen, own = self._screen(last), last.every
        kept, lost = screen.error_with(own), screen.error_with(own, without=index)
        for other, effect in enumerate(screen.effects[len(last.effects) :], len(own)):
            swapped = screen.error_with([*own, other], without=index)
            as_good = swapped < min(kept / (1 - _LEAST_GAIN), lost - _AS_GOOD * (lost - kept))
            # A spring's preload goes with the spring.
            if as_good and effect.title not in self._hidden and effect.name != "spring preload":
                yield effect.title

    def _hidden_by(self, given: Extended) -> dict[str, list[str]]:
        """By title, the effects that asked unknowns can wholly stand in for, and their names."""
        screen = self._screen(given)
        return {
            effect.title: [given.asked[other].name for other in others]
            for index, effect in enumerate(screen.effects, len(given.asked))
            if (others := screen.validation.stand_ins(index, given.every))
        }

    def _warnings(self) -> Iterator[str]:
        if hidden := self._hidden:
            by = list(dict.fromkeys(name for names in hidden.values() for name in names))
            yield (
                f"--suggest cannot tell {some(list(hidden), 4)} from a change of {some(by, 4)}. "
                "If the machine has that, the fitted values include it."
            )
        if self._unproven:
            yield (
                f"--suggest found that {some(sorted(self._unproven), 4)} may help, but "
                f"{len(self._problem.training)} windows cannot show that this is more than chance. "
                "Log more, or use shorter windows."
            )
        if self._failed:
            reason = next(iter(self._failed.values()))
            yield f"--suggest could not try {some(list(self._failed), 4)}: {reason}"
        if len(self._path) > _MOST_EFFECTS:
            yield f"--suggest stops at {len(self._path) - 1} effects. Add them, and run it again."
