"""A scenario's plant in a loop of the user's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from cosim.base.errors import InputError
from cosim.base.recording import StopReason
from cosim.base.signals import Reading
from cosim.control.controller import Command, Controller
from cosim.control.readings import reading_of
from cosim.plants.protocol import Halt
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.commands import bad_command
from cosim.simulation.stepper import Stepper


class PlantStopped(Exception):
    """The plant can go no further until it is reset."""

    def __init__(self, reason: StopReason, detail: str, time: float) -> None:
        super().__init__(reason, detail, time)
        self.reason, self.detail, self.time = reason, detail, time

    def __str__(self) -> str:
        return f"{self.reason} at {self.time:.6g} s: {self.detail}"


class OpenPlant:
    """Has the scenario's start, actuators and disturbances, and no controller, sensors or end."""

    def __init__(self, scenario: BuiltScenario, plant: str = ENGINE) -> None:
        self._scenario = scenario
        self._stepper = stepper = Stepper(replace(scenario, sensing=None), plant)
        self.period = scenario.setup.period  # [s] that each step takes
        self.warnings = scenario.warnings
        self.inputs, self.outputs = stepper.robot.inputs, stepper.outputs
        self._reading = reading_of(stepper.robot, plant, stepper.plant.diagnostics)
        self._stop: PlantStopped | None = None

    @property
    def t(self) -> float:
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
        self._stepper.close()
        self._stop = PlantStopped("finished", "the plant was closed", self.t)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_plant(
    scenario: Source, *, plant: str = ENGINE, overrides: Overrides | None = None
) -> OpenPlant:
    """Open a scenario's plant, to step it yourself."""
    return OpenPlant(load_scenario(scenario, overrides, for_engine=plant == ENGINE), plant)
