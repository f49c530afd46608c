"""On a model, each group of tied robots has one plant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cosim.base.signals import Reading, Signal
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.ties import ends_on
from cosim.plants.analytic.tied import Member, TiedModels
from cosim.plants.protocol import Halt, SharedPlant
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.team import BuiltTeam
from cosim.simulation.plants import plant_model


def tied_models(team: BuiltTeam, group: Sequence[str], plant: str) -> TiedModels:
    """`group` is one of `tied_groups`. It is integrated as accurately as any member asks."""
    ties = [tie for tie in team.ties if tie.ends[0].robot in group]
    members, exact = {}, plant == "exact"
    for name in group:
        own = team.members[name]
        pushes = (Spell(end.push, ORIGIN, 0.0, 0.0) for end in ends_on(ties, name))
        with own.placing_errors():
            model = plant_model(replace(own, spells=(*own.spells, *pushes)), plant)
        members[name] = Member(model, exact, grips=exact and not own.ideal_contact)
    accuracy = min(team.members[name].accuracy for name in group)
    return TiedModels(members, ties, team.beat, accuracy)


class Grouped:
    """Plants side by side, each of which has some of the robots."""

    def __init__(self, plants: Mapping[tuple[str, ...], SharedPlant]) -> None:
        self._plants = plants.values()
        self._of = {robot: plant for group, plant in plants.items() for robot in group}

    def diagnostics(self, robot: str) -> Sequence[Signal]:
        return self._of[robot].diagnostics(robot)

    def reset(self, starts: Mapping[str, Reading]) -> None:
        for plant in self._plants:
            plant.reset(starts)

    def observe(self, robot: str) -> list[float]:
        return self._of[robot].observe(robot)

    def hold(self, robot: str, inputs: Sequence[float]) -> None:
        self._of[robot].hold(robot, inputs)

    def advance(self) -> Mapping[str, Halt]:
        return {robot: halt for plant in self._plants for robot, halt in plant.advance().items()}

    def close(self) -> None:
        for plant in self._plants:
            plant.close()
