"""A scenario of several robots, once it is built."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from cosim.base.document import Document
from cosim.base.section import Section
from cosim.control.controller import TeamSetup
from cosim.control.plugins import Plugin
from cosim.control.radio import Channel
from cosim.mechanism.ties import Tie
from cosim.plants.engine_settings import Solver
from cosim.scenario.scenario import BuiltScenario, Expectation
from cosim.scenario.spec import Scenario


@dataclass(frozen=True, eq=False, kw_only=True)
class BuiltTeam:
    """Each member is a whole scenario of one robot, with its own tolerances and expectations."""

    name: str
    description: str
    spec: Scenario
    warnings: tuple[str, ...]  # the members have their own
    files: tuple[Path, ...]  # the members' too
    members: Mapping[str, BuiltScenario]
    duration: float  # [s]
    beat: float  # [s] the longest time that divides every member's sample interval
    sample_rate: float  # [Hz] of the instants at which every member is sampled
    record_rate: float  # [Hz]
    solver: Solver
    models: tuple[str, ...]  # those that every member has
    controller: Plugin | None  # the one that commands all, at the members' common rate
    messages: Channel
    ties: tuple[Tie, ...]
    expectations: Mapping[str, Expectation]  # of the team's own metrics, by plant
    metric_units: Mapping[str, str]  # the team's own, and each member's as NAME.metric
    seed: int

    @property
    def beats(self) -> int:
        return round(self.duration / self.beat)

    @property
    def setup(self) -> TeamSetup:
        setups = {name: member.setup for name, member in self.members.items()}
        horizon = max(setup.duration for setup in setups.values())
        return TeamSetup(setups, min(setup.period for setup in setups.values()), horizon)

    def stride(self, robot: str) -> int:
        """The beats in one of that robot's sample intervals."""
        return round(1 / (self.members[robot].sample_rate * self.beat))

    def solved_by(self, solver: Solver) -> "BuiltTeam":
        members = {name: replace(each, solver=solver) for name, each in self.members.items()}
        return replace(self, solver=solver, members=members)

    def placing_errors(self) -> AbstractContextManager[None]:
        """Put the scenario's name before any InputError that is raised inside."""
        return Section(Document(self.name, {}, Path())).at()


Built: TypeAlias = BuiltScenario | BuiltTeam
