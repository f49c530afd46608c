"""A scenario's plant in a loop of the user's own."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Self

from cosim.base.errors import InputError, unknown
from cosim.base.recording import StopReason
from cosim.base.signals import Reading, Signal, reading_type
from cosim.control.controller import Command, Controller
from cosim.control.plugins import Plugin
from cosim.control.readings import reading_of
from cosim.plants.protocol import Halt
from cosim.robot.coverage import missing_signals
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.team import BuiltTeam
from cosim.scenario.toml.reader import Overrides, Source
from cosim.scenario.toml.team import load_any
from cosim.simulation.commands import bad_command
from cosim.simulation.plants import starting_at
from cosim.simulation.stepper import Stepper
from cosim.simulation.team.commander import Commander
from cosim.simulation.team.loop import TeamLoop


class PlantStopped(Exception):
    """The plant can go no further until it is reset."""

    def __init__(self, reason: StopReason, detail: str, time: float) -> None:
        super().__init__(reason, detail, time)
        self.reason = reason  # the stop reason, such as "fell"
        self.detail = detail  # what happened, in words
        self.time = time  # the time [s] at which it stopped

    def __str__(self) -> str:
        return f"{self.reason} at {self.time:.6g} s: {self.detail}"


class OpenPlant:
    """A plant that you step yourself, without the scenario's controller, sensors or duration."""

    def __init__(self, scenario: BuiltScenario, plant: str = ENGINE) -> None:
        self._scenario = scenario
        self._stepper = stepper = Stepper(replace(scenario, sensing=None), plant)
        self.period = scenario.setup.period  # the time [s] that each step takes
        self.warnings = scenario.warnings  # the scenario's warnings
        self.inputs = stepper.robot.inputs  # the signals that `step` takes
        self.outputs = stepper.outputs  # the signals that `step` and `read` return
        self._reading = reading_of(stepper.robot, plant, stepper.plant.diagnostics)
        self._stop: PlantStopped | None = None

    @property
    def t(self) -> float:
        """The time [s] since the start."""
        return self._stepper.t

    def read(self) -> Reading:
        """The outputs now, by name or in order."""
        return self._reading(self._stepper.observed)

    def step(self, command: Command = ()) -> Reading:
        """Hold a command, clipped to the actuators' bounds, for one period."""
        if self._stop:
            raise self._stop
        stepper = self._stepper
        try:
            inputs = stepper.clip(command)
        except Halt as halt:
            raise bad_command(halt) from None
        try:
            stepper.step(inputs)
            if stepper.halt is not None:
                raise stepper.halt
        except Halt as halt:
            self._stop = PlantStopped(halt.reason, halt.detail, self.t)
            raise self._stop from None
        return self._reading(stepper.observed)

    def controller(self) -> Controller:
        """A new instance of the scenario's own controller, to close the loop elsewhere."""
        if self._scenario.controller is None:
            raise InputError(f"{self._scenario.name} has no controller. Set controller.use.")
        built: Controller = self._scenario.controller.build(setup=self._scenario.setup)
        if hasattr(built, "reset"):
            built.reset()
        return built

    def reset(self, start: Mapping[str, object] | None = None) -> Reading:
        """Go back to the scenario's start, or to one with these values of `[initial]`."""
        self._stop = PlantStopped("finished", "its last reset failed", self.t)
        self._stepper.reset(start)
        self._stop = None
        return self.read()

    def close(self) -> None:
        """Free the plant, as leaving a `with` block does."""
        self._stepper.close()
        self._stop = PlantStopped("finished", "the plant was closed", self.t)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class OpenTeam(OpenPlant):
    """Signals are NAME.signal. `period` is the shortest in which each robot has whole periods.

    A robot that stops is in `stopped`, and reads NaN. PlantStopped is raised once all have.
    """

    def __init__(self, team: BuiltTeam, plant: str = ENGINE) -> None:
        self._team, self._plant = team, plant
        strides = (round(member.setup.period / team.beat) for member in team.members.values())
        self._beats = math.lcm(*strides)
        self.period = self._beats * team.beat
        each = (warning for member in team.members.values() for warning in member.warnings)
        ghostly = "on a model, robots pass through each other. Only the engine has collisions."
        self.warnings = (*team.warnings, *each, *[ghostly] * (plant != ENGINE))
        self._open({})
        steppers = {name: member.stepper for name, member in self._loop.loops.items()}
        self.inputs = _named({name: stepper.robot.inputs for name, stepper in steppers.items()})
        self.outputs = _named({name: stepper.outputs for name, stepper in steppers.items()})
        self._reading = reading_type([signal.name for signal in self.outputs])

    @property
    def t(self) -> float:
        return self._loop.t

    @property
    def stopped(self) -> dict[str, PlantStopped]:
        return {
            name: PlantStopped(halt.reason, f"robot {name}: {halt.detail}", member.stepper.t)
            for name, member in self._loop.loops.items()
            if (halt := member.halt or member.stepper.halt)
        }

    def read(self) -> Reading:
        stopped, values = self.stopped, list[float]()
        for name, member in self._loop.loops.items():
            own = member.stepper
            # What a model does not give stays at its start, which is no value of it.
            lacking = {*missing_signals(own.robot, self._plant)}
            pairs = zip(own.outputs, own.observed, strict=True)
            values += (math.nan if name in stopped or s.name in lacking else v for s, v in pairs)
        return self._reading(values)

    def step(self, command: Command = ()) -> Reading:
        if self._stop:
            raise self._stop
        self._command, members = command, self._loop.loops.values()
        try:
            self._commander.command(self.t)
            for member in (member for member in members if member.stop is None):
                member.stepper.clip(member.controller.part)
        except Halt as halt:
            raise bad_command(halt) from None
        self._loop.advance(self._beats)
        for member in members:
            member.forget()
        if len(stopped := self.stopped) == len(members):
            self._stop = max(stopped.values(), key=lambda stop: stop.time)
            raise self._stop
        return self.read()

    def controller(self) -> Controller:
        raise InputError("controller() takes one robot. For a team's own, use cosim.run.")

    def reset(self, start: Mapping[str, object] | None = None) -> Reading:
        """`start` has values of the robots' `[initial]`, as NAME.signal."""
        self.close()
        self._open(start or {})
        return self.read()

    def close(self) -> None:
        self._loop.close()
        self._stop = PlantStopped("finished", "the plant was closed", self.t)

    def _open(self, start: Mapping[str, object]) -> None:
        starts: dict[str, dict[str, object]] = {name: {} for name in self._team.members}
        for key in start:
            name, _, signal = str(key).partition(".")
            if name not in starts:
                raise unknown("robot", name, starts)
            starts[name][signal] = start[key]
        members = {}
        for name, member in self._team.members.items():
            member = starting_at(member, starts[name]) if starts[name] else member
            members[name] = replace(member, sensing=None, controller=None, changes=())
        team = replace(self._team, members=members, controller=None)
        self._loop = TeamLoop(team, self._plant)
        for loop in self._loop.loops.values():
            loop.scenario = replace(loop.scenario, ticks=sys.maxsize)
        caller = Plugin(
            "the caller", lambda: SimpleNamespace(command=lambda t, y: self._command), {}
        )
        self._commander = Commander(caller, team, self._plant, self._loop.loops)
        self._stop = None


def _named(signals: Mapping[str, Sequence[Signal]]) -> tuple[Signal, ...]:
    return tuple(replace(s, name=f"{name}.{s.name}") for name, own in signals.items() for s in own)


def open_plant(
    scenario: Source, *, plant: str = ENGINE, overrides: Overrides | None = None
) -> OpenPlant:
    """Open a scenario's plant, to step it yourself. A team's signals are NAME.signal."""
    loaded = load_any(scenario, overrides, for_engine=plant == ENGINE)
    return OpenTeam(loaded, plant) if isinstance(loaded, BuiltTeam) else OpenPlant(loaded, plant)
