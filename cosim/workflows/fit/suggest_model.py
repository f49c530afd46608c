"""A fit with some effects added, and what linear algebra can say of others near it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cosim.base.signals import Array
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.suggest_backlash import GAPS
from cosim.workflows.fit.suggest_effects import Effect
from cosim.workflows.fit.suggest_statistics import CrossValidation, Trial
from cosim.workflows.fit.unknowns import Unknown


@dataclass(frozen=True, eq=False)
class Extended:
    """Its unknowns are the `asked` ones, then one for each of `effects`.

    `solution` has those that are smooth. The others are at zero, with their slopes in `secants`.
    """

    asked: tuple[Unknown, ...]
    effects: tuple[Effect, ...]
    solution: Solution
    secants: Mapping[str, Sequence[Array]] = field(default_factory=dict)  # by title, by window

    @property
    def unknowns(self) -> list[Unknown]:
        return [*self.asked, *(effect.unknown for effect in self.effects)]

    @property
    def every(self) -> list[int]:
        return list(range(len(self.asked) + len(self.effects)))

    @property
    def smooth(self) -> list[int]:
        """The places of the unknowns that `solution` has."""
        return np.flatnonzero([True] * len(self.asked) + [e.smooth for e in self.effects]).tolist()

    @cached_property
    def values(self) -> Array:
        values = np.zeros(len(self.every))
        values[self.smooth] = self.solution.values
        return values

    @cached_property
    def validation(self) -> CrossValidation:
        slopes, smooth = [], self.smooth
        for window, known in enumerate(self.solution.slopes):
            slopes.append(np.empty((len(known), len(self.values))))
            slopes[-1][:, smooth] = known
            for index, effect in enumerate(self.effects, len(self.asked)):
                if not effect.smooth:
                    slopes[-1][:, index] = self.secants[effect.title][window]
        return CrossValidation(self.solution.residuals, slopes)

    @cached_property
    def error(self) -> float:
        """On held-out windows. A gain that the search did not reach is not counted."""
        unreached = self.validation.mean_square - self.linear(self.smooth).fitted
        return self._level(self.linear(self.every).held_out + max(unreached, 0.0))

    def error_with(self, free: Sequence[int], without: int | None = None) -> float:
        """On held-out windows, after `linear`."""
        return self._level(self.linear(free, without).held_out)

    def linear(self, free: Sequence[int], without: int | None = None) -> Trial:
        """A linear fit in which what would pass a bound stays on it. `without` is as stated."""
        values, free = self.values, [index for index in free if index != without]
        low, high = np.reshape([(each.low, each.high) for each in self.unknowns], (-1, 2)).T
        moved = np.zeros(len(values))
        if without is not None:
            moved[without] = self.effects[without - len(self.asked)].stated - values[without]
        while True:
            trial = self.validation.fit(free, moved)
            allowed = np.clip(values + trial.steps, np.minimum(low, values), high)
            excess = np.abs(values + trial.steps - allowed)[free] / trial.deviations[free]
            if not excess.any():
                return trial
            stopped = free.pop(int(excess.argmax()))
            moved[stopped] = allowed[stopped] - values[stopped]

    def p_value(self, free: Sequence[int], index: int) -> float:
        """Of the effect at `index` being as stated, when all of `free` are fitted."""
        trial, effect = self.linear(free), self.effects[index - len(self.asked)]
        change = self.values[index] + trial.steps[index] - effect.stated
        found = trial.p_value(index, change, effect.signed)
        return found if effect.smooth else len(GAPS) * found

    def _level(self, mean_square: float) -> float:
        """The signals' geometric mean error, which no choice of units can tilt."""
        scales = self.solution.scales
        floor = np.mean((self.solution.finest / scales) ** 2)
        return math.exp(np.mean(np.log(scales))) * math.sqrt(mean_square + floor)
