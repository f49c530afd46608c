"""A team's plants, by name."""

from collections.abc import Mapping, Sequence

from cosim.base.errors import unknown
from cosim.base.signals import Reading, Signal
from cosim.mechanism.ties import tied_groups
from cosim.plants.protocol import Halt, Plant, SharedPlant
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import Built, BuiltTeam
from cosim.simulation.plants import build_plant, check_plant, exposed
from cosim.simulation.team.tied import Grouped, tied_models


def check_any_plant(scenario: Built, name: str) -> None:
    if not isinstance(scenario, BuiltTeam):
        check_plant(scenario, name)
    elif name not in (ENGINE, *scenario.models):
        raise unknown("plant", name, (ENGINE, *scenario.models))


def shared_plant(team: BuiltTeam, name: str) -> SharedPlant:
    check_any_plant(team, name)
    members = team.members
    if name != ENGINE:
        groups = [group for group in tied_groups(team.ties, list(members)) if len(group) > 1]
        tied = {group: tied_models(team, group, name) for group in groups}
        loose = tuple(robot for robot in members if not any(robot in group for group in groups))
        apart = Apart({robot: build_plant(members[robot], name) for robot in loose})
        return Grouped({loose: apart, **tied}) if tied else apart
    # Imported late, so that models run without loading PyBullet.
    from cosim.plants.pybullet.team import EngineTeam

    robots = {robot: exposed(member, name) for robot, member in members.items()}
    periods = {robot: 1 / member.sample_rate for robot, member in members.items()}
    with team.placing_errors():
        return EngineTeam(robots, periods, team.beat, team.solver, team.ties)


class Apart:
    """Models that do not act on each other. Each takes its whole interval as soon as it can."""

    def __init__(self, plants: Mapping[str, Plant]) -> None:
        self._plants = plants
        self._halts: dict[str, Halt] = {}

    def diagnostics(self, robot: str) -> Sequence[Signal]:
        return self._plants[robot].diagnostics

    def reset(self, starts: Mapping[str, Reading]) -> None:
        for robot, plant in self._plants.items():
            plant.reset(starts[robot])

    def observe(self, robot: str) -> list[float]:
        return self._plants[robot].observe()

    def hold(self, robot: str, inputs: Sequence[float]) -> None:
        try:
            self._plants[robot].advance(inputs)
        except Halt as halt:
            self._halts[robot] = halt

    def advance(self) -> Mapping[str, Halt]:
        halts, self._halts = self._halts, {}
        return halts

    def close(self) -> None:
        for plant in self._plants.values():
            plant.close()
