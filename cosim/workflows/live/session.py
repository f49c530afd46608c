"""A run that can be interfered with, and the scenario that would repeat it."""

from dataclasses import replace

from cosim.base.recording import Recording, Stop
from cosim.display.scene.site import ALONE
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.team import build_any
from cosim.simulation.loop import Loop
from cosim.simulation.team.loop import TeamLoop
from cosim.workflows.live.seat import Seat

GHOST = "exact"


class Session:
    """The watched plant and its ghost, in step, with a seat for each robot.

    It counts in beats: one robot's control periods, or the times that divide all of a team's.
    """

    def __init__(self, scenario: Built, plant: str, ghost: bool = True) -> None:
        self.planned, self.plant = scenario, plant
        self.plants = [plant]
        if ghost and plant == ENGINE and GHOST in scenario.models:
            self.plants.append(GHOST)
        members = scenario.members if isinstance(scenario, BuiltTeam) else {ALONE: scenario}
        self.seats = {name: Seat(each, lambda: self.time) for name, each in members.items()}
        self.rate = 1 / scenario.beat if isinstance(scenario, BuiltTeam) else scenario.rate
        self._runs: dict[str, Loop | TeamLoop] = {}
        self.reset()

    def reset(self) -> None:
        """Go back to the start, and forget what was done."""
        for plant in self.plants:
            self._runs[plant] = self._begun(plant)
        for name, seat in self.seats.items():
            runs = self._runs.items()
            seat.begin(
                {p: run.loops[name] if isinstance(run, TeamLoop) else run for p, run in runs}
            )

    def _begun(self, plant: str) -> Loop | TeamLoop:
        run = self._runs.get(plant)
        if isinstance(run, Loop):
            run.reset()
            return run
        if not isinstance(self.planned, BuiltTeam):
            return Loop(self.seats[ALONE].pushable, plant)
        if run:
            run.close()
        members = {name: seat.pushable for name, seat in self.seats.items()}
        return TeamLoop(replace(self.planned, members=members), plant)

    @property
    def beat(self) -> int:
        return _beat(self._runs[self.plant])

    @property
    def time(self) -> float:
        return self.beat / self.rate

    @property
    def stop(self) -> Stop | None:
        """Set once every robot has stopped."""
        return self._runs[self.plant].stop

    def advance(self, beats: int) -> None:
        goal = self.beat + beats
        for run in self._runs.values():
            if run.stop is None:
                run.advance(goal - _beat(run))
            goal = self.beat + (self.stop is not None)

    def finish(self) -> tuple[Built, Recording]:
        """Run to the end. Return the scenario with what was done written in, and the run."""
        lead = self._runs[self.plant]
        while lead.stop is None:
            lead.advance(100)
        run = lead.finish()
        # Every robot gets its own list, or one that is `like` another would share its pushes.
        added = {
            key if name == ALONE else f"robots.{name}.{key}": seat.entries[key]
            for key in dict.fromkeys(key for seat in self.seats.values() for key in seat.touched)
            for name, seat in self.seats.items()
        }
        if not added:
            return self.planned, run
        return build_any(self.planned.spec.changed(added), self.plant == ENGINE), run

    def close(self) -> None:
        for run in self._runs.values():
            run.close()


def _beat(run: Loop | TeamLoop) -> int:
    return run.beat if isinstance(run, TeamLoop) else run.tick
