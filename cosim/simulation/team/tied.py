"""The one plant that a group of tied robots has on a model."""

from collections.abc import Sequence
from dataclasses import replace

from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.ties import ends_on
from cosim.plants.analytic.tied import Member, TiedModels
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
