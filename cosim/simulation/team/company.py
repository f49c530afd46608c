"""What the other robots mean for judging one of a team."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from cosim.analysis.events import CONTACT_KINDS
from cosim.base.recording import Event, Recording
from cosim.control.plugins import takes
from cosim.mechanism.ties import Tie, tied_groups
from cosim.scenario.sampling import Sampling
from cosim.scenario.team import BuiltTeam
from cosim.simulation.loop import Loop
from cosim.simulation.plants import can_subdivide
from cosim.simulation.team.loop import TeamLoop


class Upset(NamedTuple):
    time: float  # [s] at the earliest
    sentence: str


def collided(event: Event) -> list[str]:
    """The robots in one of a team's events, if it is a collision."""
    return event.subject.split(" and ") if event.kind == "collision" else []


class Company:
    def __init__(self, team: BuiltTeam) -> None:
        self.team = team
        self._repeats: dict[tuple[str, Fraction], TeamLoop] = {}
        self._groups = tied_groups(team.ties, list(team.members))
        self._informed = {
            name
            for name, member in team.members.items()
            for plugin in (member.controller, *(change.controller for change in member.changes))
            if team.controller or (plugin and takes(plugin, ("radio", "camera")))
        }

    def ties_of(self, robot: str) -> list[Tie]:
        """Those whose signals it records."""
        return [tie for tie in self.team.ties if tie.ends[0].robot == robot]

    def tied_to(self, robot: str) -> set[str]:
        return {name for group in self._groups if robot in group for name in group} - {robot}

    def partners(self, robot: str) -> set[str]:
        """The robots whose motion may change this one's without touching it."""
        tied = self.tied_to(robot)
        is_informed = self._informed & {robot, *tied}
        return set(self.team.members) - {robot} if is_informed else tied

    def upset(self, robot: str, runs: Iterable[Recording]) -> Upset | None:
        """Its first collision in any of these runs, or a partner's, or a partner's early end."""
        partners = self.partners(robot)

        def upsets(run: Recording) -> Iterator[Upset]:
            where = "in the engine" if run.plant == "engine" else f"on {run.plant}"
            for event in run.events:
                if {robot, *partners}.intersection(collided(event)):
                    # The team's samples show it up to one interval late.
                    what = f"At {event.start:.4g} s {event.subject} collided {where}."
                    yield Upset(event.start - 1 / self.team.sample_rate, what)
            for name in partners:
                if (stop := run.robots[name].stop).reason != "finished":
                    what = f"At {stop.time:.4g} s {name} ended as {stop.reason} {where}."
                    yield Upset(stop.time, what)

        return min((upset for run in runs for upset in upsets(run)), default=None)

    def quiet_until(self, robot: str, runs: Iterable[Recording]) -> float:
        """[s] up to which nothing upset it, and no partner had a contact event of its own."""
        runs = list(runs)
        events = (e for run in runs for n in self.partners(robot) for e in run.robots[n].events)
        upset = self.upset(robot, runs)
        times = [event.start for event in events if event.kind in CONTACT_KINDS]
        return min([*times, upset.time if upset else math.inf])

    def repeated(self, robot: str, plant: str, parts: int) -> Loop | None:
        """Its loop, in a repeat of the whole team with `parts` samples in place of each one."""
        team = self.team
        if not all(can_subdivide(member, plant) for member in team.members.values()):
            return None
        interval = Fraction(team.stride(robot), parts)  # in beats
        if (plant, interval) not in self._repeats:
            members = dict(team.members)
            for name, member in members.items():
                if (own := team.stride(name) / interval).denominator == 1:
                    sampling = Sampling(member.sampling.per_period * int(own))
                    members[name] = replace(member, sampling=sampling)
            finer = replace(team, members=members, beat=team.beat / interval.denominator)
            self._repeats[plant, interval] = loop = TeamLoop(finer, plant)
            try:
                loop.advance(finer.beats + 1)
            finally:
                loop.close()
        return self._repeats[plant, interval].loops[robot]
