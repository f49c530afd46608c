"""A study, checked and typed."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from cosim.base.document import Document, Key, as_toml
from cosim.base.errors import InputError
from cosim.base.python_objects import holds_objects
from cosim.workflows.study.formulas import Formula
from cosim.workflows.study.variables import Variable, si_factor, tidy

# A value for each variable, in that variable's unit.
Design: TypeAlias = Mapping[str, Any]


class Column(NamedTuple):
    formula: Formula
    unit: str


class Goal(NamedTuple):
    formula: Formula
    sign: int  # 1 to minimise, -1 to maximise
    plant: str  # to search on
    runs: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    document: Document
    description: str
    scenario: Document
    source: str  # the scenario's built-in name or absolute path, if it has one
    plant: str
    seed: int
    samples: int
    variables: tuple[Variable, ...]
    fixed: Mapping[str, Any]
    computed: Mapping[str, Formula]
    columns: Mapping[str, Column]
    goal: Goal | None
    origins: Mapping[str, Key]  # where the study sets each scenario key

    @property
    def stated(self) -> dict[str, Any]:
        """The study's keys, with a scenario from Python, and objects set in it, written out."""
        data = as_toml(self.document.data)
        if not isinstance(data["scenario"], str):
            data["scenario"] = as_toml(self.scenario.data)
        given = as_toml({key: v for key, v in self.fixed.items() if key not in self.origins})
        if objects := {key: value for key, value in given.items() if holds_objects(value)}:
            data["set"] = data.get("set", {}) | objects
        return dict(data)

    def of_kind(self, *kinds: str) -> list[Variable]:
        return [variable for variable in self.variables if variable.kind in kinds]

    @property
    def searched(self) -> Variable | None:
        return next(iter(self.of_kind("highest", "lowest")), None)

    @property
    def kind(self) -> str:
        if self.searched or self.goal:
            return "boundary" if self.searched else "optimisation"
        return "monte carlo" if self.samples else "grid"

    @property
    def point_count(self) -> int:
        return math.prod(len(variable.values) for variable in self.of_kind("grid"))

    @property
    def runs_per_point(self) -> int:
        """At most, for an optimisation; for a boundary, those of its first two rounds."""
        if self.searched:
            return self.searched.scan + self.searched.probes
        return self.goal.runs if self.goal else self.samples or 1

    def points(self) -> list[Design]:
        """The grid; without one, a single empty point."""
        grid = {variable.name: variable.values for variable in self.of_kind("grid")}
        return [dict(zip(grid, point, strict=True)) for point in itertools.product(*grid.values())]

    def draws(self) -> list[Design]:
        random = self.of_kind("normal", "uniform")
        drawn = {variable.name: variable.draws(self.seed, self.samples) for variable in random}
        return [{name: drawn[name][i] for name in drawn} for i in range(self.samples or 1)]

    def in_si(self, design: Design) -> dict[str, float]:
        numeric = (variable for variable in self.variables if variable.is_numeric)
        return {v.name: design[v.name] * si_factor(v.unit) for v in numeric}

    def overrides(self, design: Design) -> dict[str, Any]:
        """The scenario keys of one design."""
        keys, known = dict(self.fixed), self.in_si(design)
        for variable in self.variables:
            keys |= dict.fromkeys(variable.keys, variable.typed(design[variable.name]))
        for key, formula in self.computed.items():
            if (value := formula(known)) is None:
                raise InputError(f"{key} = {formula.text} has no finite value. Correct it.")
            value = tidy(value)
            keys[key] = int(value) if value.is_integer() and abs(value) < 1e15 else value
        return keys

    def quantities(self, design: Design, metrics: Mapping[str, float]) -> dict[str, float]:
        """All that a formula may name, in SI units."""
        known = {**metrics, **self.in_si(design)}
        for name, column in self.columns.items():
            if (value := column.formula(known)) is not None:
                known[name] = value
        return known
