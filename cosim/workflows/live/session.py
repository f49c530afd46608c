"""A run that can be interfered with, and the scenario that would repeat it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError
from cosim.base.interrupts import interrupts_deferred, termination_as_interrupt
from cosim.base.recording import Event, Recording, Stop
from cosim.base.signals import Array
from cosim.display.scene.site import ALONE
from cosim.results.result import Result
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.simulation.interventions import interventions
from cosim.simulation.loop import Loop
from cosim.simulation.team.loop import TeamLoop
from cosim.workflows.live.keeper import Keeper
from cosim.workflows.live.lengthening import as_steered, lengthened, rebuilt
from cosim.workflows.live.seat import Seat

GHOST = "exact"
_SAME = 1e-9  # in SI units: a repeat that is closer than this is the same run


class Session:
    """The watched plant and its ghost, in step, with a seat for each robot.

    It counts in beats: one robot's control periods, or the times that divide all of a team's.

    A page shows `duration`, `events`, `folder` and `notices`, and calls `advance`, `reset`,
    `set_open_ended` and at last `save`, whose result names the folder. None loses a steered run.
    After `reset` and
    `set_open_ended`, each seat may have new `loops` and a longer path in `planned`.
    """

    _finished: tuple[Built, Recording] | None
    _saved: Result | None
    _failure: InputError | None

    def __init__(
        self,
        scenario: Built,
        plant: str,
        ghost: bool = True,
        *,
        open_ended: bool = False,
        keeper: Keeper | None = None,
    ) -> None:
        self.planned, self.plant, self._keeper = scenario, plant, keeper
        self.plants = [plant]
        if ghost and plant == ENGINE and GHOST in scenario.models:
            self.plants.append(GHOST)
        self.seats = {n: Seat(each, lambda: self.time) for n, each in _members(scenario).items()}
        self.rate = 1 / scenario.beat if isinstance(scenario, BuiltTeam) else scenario.rate
        self.open_ended = open_ended
        self._long = lengthened(scenario, plant) if open_ended else None
        self._laid_out = scenario
        self._runs: dict[str, Loop | TeamLoop] = {}
        self._notices: list[str] = []
        self._restart()

    @property
    def beat(self) -> int:
        return _beat(self._runs[self.plant])

    @property
    def time(self) -> float:
        return self.beat / self.rate

    @property
    def duration(self) -> float:
        """When the run will end [s]. Of an open-ended run, that is the most it can hold."""
        return self._end

    @property
    def stop(self) -> Stop | None:
        """Set once every robot has stopped."""
        return self._runs[self.plant].stop

    @property
    def steered(self) -> bool:
        """Whether anything was done to it, which includes letting it go on."""
        touched = any(seat.touched for seat in self.seats.values())
        return touched or self._laid_out is not self.planned

    @property
    def events(self) -> list[Event]:
        """Pushes, changes, gusts and faults, past and to come. `detail` has each in words."""
        found = (
            event if name == ALONE else replace(event, subject=f"{name}.{event.subject}")
            for name, seat in self.seats.items()
            for event in interventions(seat.scenario, self._end)
        )
        return sorted(found, key=lambda event: event.start)

    @property
    def saves(self) -> bool:
        return self._keeper is not None and self._keeper.out is not None

    @property
    def folder(self) -> Path | None:
        """Where the run was saved, or would be as it stands."""
        if self._saved:
            return self._saved.folder
        return self._keeper.folder(self.steered) if self._keeper else None

    @property
    def notices(self) -> list[str]:
        """What the operator should be told, oldest first, such as where Reset saved a run."""
        if self.open_ended and self.stop and self.stop.time >= self._end:
            full = f"An open-ended run of this scenario holds at most {self._end:g} s, so it ended."
            return [*self._notices, full]
        return self._notices

    def advance(self, beats: int) -> None:
        goal = self.beat + beats
        with interrupts_deferred():
            for run in self._runs.values():
                if run.stop is None:
                    run.advance(goal - _beat(run))
                goal = self.beat + (self.stop is not None)

    def reset(self) -> None:
        """Go back to the start, and forget what was done. A steered run is saved first."""
        self._keep("The steered run before the reset")
        self._restart()

    def set_open_ended(self, on: bool) -> None:
        """Go on past the scenario's end, even from there. Or end there, or now if that is past.

        Raises InputError, and leaves all as it was, if the scenario cannot be made longer.
        """
        if on == self.open_ended or self._finished:
            return
        if on:
            self._long = self._long or lengthened(self.planned, self.plant)
            if self._laid_out is not self._long or self.stop:
                self._repeat_on(self._long)
            self._end_at(self._long.duration)
        elif self.stop is None:
            self._end_at(max(self.planned.duration, self._soonest_end))
        self.open_ended = on

    def finish(self, now: bool = False) -> tuple[Built, Recording]:
        """Run to the end, unless it has none or is to end `now`.

        Return the scenario with what was done written in, and the run.
        """
        if self._finished is None:
            lead = self._runs[self.plant]
            if lead.stop is None and (now or self.open_ended):
                self._end_at(self._soonest_end)
            while lead.stop is None:
                with interrupts_deferred():
                    lead.advance(100)
            with interrupts_deferred():
                scenario = self._built(self._written(lead.stop)) if self.steered else self.planned
                self._finished = scenario, lead.finish()
        return self._finished

    def save(self, now: bool = False) -> Result:
        """Finish, judge and save, once. Raises InputError if it could not all be written."""
        assert self._keeper, "only a session with a keeper can judge its run"
        if self._failure:
            raise self._failure
        if self._saved is None:
            try:
                scenario, run = self.finish(now)
                with interrupts_deferred():
                    self._was_offered = True
                    self._saved = self._keeper.save(scenario, run, self.steered)
            except InputError as error:
                self._failure, self._was_offered = error, True
                raise
        return self._saved

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Close it afterwards. Whatever ends the block early, a steered run is saved first."""
        with termination_as_interrupt():
            try:
                yield
            except BaseException:
                self._keep("The steered run")
                raise
            finally:
                self.close()

    def close(self) -> None:
        for run in self._runs.values():
            run.close()

    def _keep(self, what: str) -> None:
        """Save a steered run as far as it has got."""
        if self._keeper and self.saves and self.steered and self.beat and not self._was_offered:
            try:
                notice = f"{what} is saved in {self.save(now=True).folder}."
            except InputError as error:
                notice = str(error)
            self._notices.append(notice)
            self._keeper.tell(notice)

    def _restart(self) -> None:
        self._finished = self._saved = self._failure = None
        self._was_offered = False  # to the keeper, which has then kept at least its scenario
        scenario = self._long if self.open_ended and self._long else self.planned
        with interrupts_deferred():
            if scenario is not self._laid_out:
                self._lay_out(scenario)
            self._runs |= {plant: self._begun(plant) for plant in self.plants}
            for name, seat in self.seats.items():
                seat.begin(_loops(self._runs, name))
            self._end = scenario.duration

    def _lay_out(self, scenario: Built) -> None:
        self.close()
        self._laid_out, self._runs = scenario, {}
        for name, member in _members(scenario).items():
            self.seats[name].plan(member)

    def _begun(self, plant: str) -> Loop | TeamLoop:
        run = self._runs.get(plant)
        if isinstance(run, Loop):
            run.reset()
            return run
        if not isinstance(self._laid_out, BuiltTeam):
            return Loop(self.seats[ALONE].pushable, plant)
        if run:
            run.close()
        members = {name: seat.pushable for name, seat in self.seats.items()}
        return TeamLoop(replace(self._laid_out, members=members), plant)

    def _repeat_on(self, scenario: Built) -> None:
        """Run again up to now, since a controller is given its whole path when it is built."""
        with interrupts_deferred():
            beat, was_steered = self.beat, self.steered
            earlier, rows = self._runs[self.plant], [s.lead.rows(0) for s in self.seats.values()]
            if earlier.stop is None:
                self._end_at(self._soonest_end)
            while earlier.stop is None:
                earlier.advance(100)
            written = self._written(earlier.stop)
            self._lay_out(scenario)
            self._runs = {plant: self._begun(plant) for plant in self.plants}
            for name, seat in self.seats.items():
                seat.resume(_loops(self._runs, name))
            self._end = scenario.duration
            self.advance(beat)
            if all(map(_is_same, rows, self.seats.values())):
                return
            notice = "The controller plans ahead, so the longer run differs from the one so far."
            if self._keeper and self.saves and was_steered:
                try:
                    kept = self._keeper.save(self._built(written), earlier.finish(), steered=True)
                    notice += f" That one is saved in {kept.folder}."
                except InputError as error:
                    notice += f" {error}"
            self._notices.append(notice)

    @property
    def _soonest_end(self) -> float:
        """The next instant at which every robot's control period ends [s]."""
        stride = math.lcm(*(round(self.rate / s.scenario.rate) for s in self.seats.values()))
        return min(self._end, max(1, math.ceil(self.beat / stride)) * stride / self.rate)

    def _end_at(self, end: float) -> None:
        self._end = end
        for seat in self.seats.values():
            seat.end_at(end)
        for run in self._runs.values():
            if isinstance(run, TeamLoop):
                run.team = replace(run.team, duration=end)

    def _built(self, spec: Scenario) -> Built:
        try:
            return rebuilt(self.planned, spec, self.plant)
        except InputError as error:
            if self._keeper is None:
                raise
            raise self._keeper.rescue(spec, error) from None

    def _written(self, stop: Stop) -> Scenario:
        # Every robot gets its own list, or one that is `like` another would share its pushes.
        added = {
            key if name == ALONE else f"robots.{name}.{key}": seat.entries[key]
            for key in dict.fromkeys(key for seat in self.seats.values() for key in seat.touched)
            for name, seat in self.seats.items()
        }
        end = self._end
        if stop.reason != "finished":
            # It ended by itself. A repeat needs room to do so, but not all that there was.
            end = min(end, max(self.planned.duration, math.floor(stop.time) + 1))
        return as_steered(self.planned, self._laid_out, added, end)


def _members(scenario: Built) -> dict[str, BuiltScenario]:
    return dict(scenario.members) if isinstance(scenario, BuiltTeam) else {ALONE: scenario}


def _loops(runs: dict[str, Loop | TeamLoop], robot: str) -> dict[str, Loop]:
    return {p: run.loops[robot] if isinstance(run, TeamLoop) else run for p, run in runs.items()}


def _beat(run: Loop | TeamLoop) -> int:
    return run.beat if isinstance(run, TeamLoop) else run.tick


def _is_same(earlier: Array, seat: Seat) -> bool:
    """A run that has ended has one row more, which begins no period."""
    rows = seat.lead.rows(0)
    count = min(len(rows), len(earlier))
    return np.allclose(rows[:count], earlier[:count], rtol=0, atol=_SAME, equal_nan=True)
