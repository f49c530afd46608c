"""A team's run: every robot's own loop, around one plant and one clock."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

from cosim.base.recording import Recording, Stop
from cosim.control.plugins import Plugin, blame
from cosim.control.radio import Network, Radio
from cosim.mechanism.ties import tied_groups
from cosim.plants.protocol import Halt
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.team import BuiltTeam
from cosim.simulation.loop import Progress
from cosim.simulation.overhead import live_camera
from cosim.simulation.plants import start_of
from cosim.simulation.step_search import with_stiff_cause, workable_run
from cosim.simulation.team.commander import Commander
from cosim.simulation.team.member import Member
from cosim.simulation.team.plants import shared_plant
from cosim.simulation.team.recorder import first_touches, team_recording


class TeamLoop:
    """How `advance` divides the run does not change its numbers."""

    stop: Stop | None
    halt: Halt | None  # what ended the whole world early, if anything did

    def __init__(self, team: BuiltTeam, plant: str) -> None:
        self.team, self.name = team, plant
        self.plant = shared_plant(team, plant)
        self.loops: dict[str, Member] = {}
        self._commander: Commander | None = None
        self._network = Network(list(team.members), team.messages, team.seed)
        self.beat, self._cpu_seconds = 0, 0.0
        self.stop = self.halt = None
        self._close_error = ""
        try:
            with team.placing_errors():
                self.plant.reset({n: start_of(each, plant) for n, each in team.members.items()})
            seeing = self._camera()
            for name, member in team.members.items():
                offered = {"radio": Radio(self._network, name), **seeing}
                with member.placing_errors():
                    self.loops[name] = Member(_offering(member, offered), plant, self.plant)
            if team.controller:
                commanding = replace(team.controller, offered=seeing)
                self._commander = Commander(commanding, team, plant, self.loops)
        except BaseException:
            self.close()
            raise
        self._strides = [(member, team.stride(name)) for name, member in self.loops.items()]
        self._due = list(self.loops.values())
        self._groups = [g for g in tied_groups(team.ties, list(self.loops)) if len(g) > 1]

    @property
    def t(self) -> float:
        return self.beat * self.team.beat

    def advance(self, beats: int) -> None:
        """Run this many beats, or until every robot has stopped and `stop` is set."""
        began = time.thread_time()
        for _ in range(beats):
            if self.stop is None:
                self._act()
            if self.stop is not None:
                break
            self._move()
        self._cpu_seconds += time.thread_time() - began

    def close(self) -> None:
        self.plant.close()
        for member in self.loops.values():
            member.close()
        try:
            if self._commander:
                self._commander.close()
        except (Exception, SystemExit) as error:
            self._close_error = f"its close() failed: {blame(error)}"

    def finish(self) -> Recording:
        """Release the plant and the controllers, and return what was recorded."""
        self.close()
        touches = [] if self.name == ENGINE else list(self._end_at_touches())
        for member in self.loops.values():
            if self._close_error and member.stop and member.stop.reason == "finished":
                member.stop = Stop("controller_error", member.stop.time, self._close_error)
        return team_recording(self.team, self.name, self.loops, self._cpu_seconds, touches)

    def _camera(self) -> dict[str, object]:
        """One for all, if the scenario has one."""
        plugins = (self.team.controller, *(each.controller for each in self.team.members.values()))
        return live_camera(
            next((plugin.offered for plugin in plugins if plugin), {}),
            lambda: [member.subject() for member in self.loops.values()],
            lambda: self.t,
        )

    def _act(self) -> None:
        """Let each robot whose control period begins now choose its inputs."""
        self._network.t = self.t
        if self._commander and self._due and self.beat < self.team.beats:
            try:
                self._commander.command(self._due[0].stepper.t)
            except Halt as halt:
                for member in self._due:
                    member.stepper.halt = member.stepper.halt or halt
        stopped = False
        for member in self._due:
            member.act()
            stopped = stopped or member.stop is not None
        self._due = []
        if stopped:
            self._note_stops()

    def _move(self) -> None:
        halts = self.plant.advance()
        self.beat += 1
        for name, halt in halts.items():
            # A fallen robot may tumble faster than the step can follow, and is no longer judged.
            if self.loops[name].stop is None:
                self._end(name, halt)
        if halts:
            self._note_stops()
        if self.stop is None:
            beat = self.beat
            self._due = [m for m, stride in self._strides if not beat % stride and m.sample()]

    def _end(self, name: str, halt: Halt) -> None:
        self.loops[name].end(halt)
        if self.name == ENGINE:
            # Its step is every robot's, and a robot that blows up may hit the others.
            self.halt = self.halt or halt
            for member in self.loops.values():
                member.end(Halt(halt.reason, f"robot {name}: {halt.detail}"))

    def _note_stops(self) -> None:
        for group in self._groups if self.name != ENGINE else ():
            for name in group:
                if (stop := self.loops[name].stop) and stop.reason != "finished":
                    for other in group:
                        self.loops[other].end(Halt("outside_model", f"it is tied to {name}"))
                    break
        stops = [member.stop for member in self.loops.values() if member.stop]
        if len(stops) == len(self.loops):
            self.stop = max(stops, key=lambda stop: stop.time)

    def _end_at_touches(self) -> Iterator[tuple[str, str, float]]:
        """A model lets robots pass through each other, so it holds only until they touch.

        That goes for every robot that could learn of the touch or feel it, too.
        """
        informed = self._network.used or self._commander is not None
        groups = [tuple(self.loops)] if informed else self._groups
        for one, other, t in first_touches(self.team, self.loops):
            halt = Halt("outside_model", f"{one} and {other} touch, which only the engine models")
            affected = {one, other}.union(*(g for g in groups if one in g or other in g))
            for name in affected:
                self.loops[name].cut(t, halt)
            yield one, other, t


def _offering(member: BuiltScenario, offered: Mapping[str, object]) -> BuiltScenario:
    def given(plugin: Plugin | None) -> Plugin | None:
        return plugin and replace(plugin, offered=offered)

    changes = tuple(replace(c, controller=given(c.controller)) for c in member.changes)
    return replace(member, controller=given(member.controller), changes=changes)


def simulate_team(
    team: BuiltTeam, plant: str, progress: Progress | None = None, advise: bool = False
) -> Recording:
    """With `advise`, an engine run whose stated step is too coarse also finds one that works."""

    def attempt(team: BuiltTeam) -> tuple[Recording, Halt | None]:
        loop = TeamLoop(team, plant)
        try:
            while loop.stop is None:
                loop.advance(50)
                if progress:
                    progress(plant, 1.0 if loop.stop else loop.beat / (team.beats + 1))
            return loop.finish(), loop.halt
        finally:
            loop.close()

    if plant == ENGINE:
        return workable_run(team, attempt, advise)
    run = attempt(team)[0]
    robots = {name: with_stiff_cause(team.members[name], own) for name, own in run.robots.items()}
    return replace(run, robots=robots)
