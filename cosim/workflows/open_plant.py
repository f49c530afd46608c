"""A scenario's plant in a loop of the user's own."""

from dataclasses import replace
from typing import Self

from cosim.base.errors import InputError
from cosim.base.recording import StopReason
from cosim.base.signals import Reading, reading_type
from cosim.control.controller import Command, Controller
from cosim.plants.protocol import Halt
from cosim.scenario.scenario import ENGINE, Scenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.commands import Inputs
from cosim.simulation.delivery import Delivery
from cosim.simulation.plants import started_plant

_TICKS_AT_A_TIME = 2000  # of disturbances, tabulated as the run goes on


class PlantStopped(Exception):
    """The plant can go no further until it is reset."""

    def __init__(self, reason: StopReason, detail: str, time: float) -> None:
        super().__init__(reason, detail, time)
        self.reason, self.detail, self.time = reason, detail, time

    def __str__(self) -> str:
        return f"{self.reason} at {self.time:.6g} s: {self.detail}"


class OpenPlant:
    """Has the scenario's start, actuators and disturbances, and no controller, sensors or end."""

    _stop: PlantStopped | None
    _delivery: Delivery

    def __init__(self, scenario: Scenario, plant: str = ENGINE) -> None:
        self._scenario, self._name = scenario, plant
        self._plant = started_plant(scenario, plant)
        robot = scenario.robot_of(plant)
        self.period = scenario.setup.period  # [s] that each step takes
        self.warnings = tuple(dict.fromkeys(scenario.document.warnings))
        self.inputs = robot.inputs
        self.outputs = (*robot.measurements, *self._plant.diagnostics)
        names = [signal.name for signal in self.outputs]
        self._reading, self._checked = reading_type(names), Inputs(robot)
        self._upright = [(names.index(rule.signal), rule) for rule in robot.upright]
        self._begin()

    @property
    def t(self) -> float:
        return self._tick / self._scenario.rate

    def read(self) -> Reading:
        """The outputs now, by name or in order."""
        return self._reading(self._observed)

    def step(self, command: Command = ()) -> Reading:
        """Hold a command, clipped to the actuators' bounds, for one period."""
        if self._stop:
            raise self._stop
        try:
            inputs = self._checked(command)
        except Halt as halt:
            raise InputError(f"bad command: {halt.detail.replace('it returned', 'got')}") from None
        if self._delivery:
            if self._tick == len(self._delivery.outside):
                longer = replace(self._scenario, ticks=2 * self._tick)
                self._delivery.outside = Delivery(longer, self._name).outside
            inputs = self._delivery(self._tick, inputs)
        try:
            self._plant.advance(inputs)
            self._tick += 1
            self._observed = observed = self._plant.observe()
            for index, rule in self._upright:
                if not rule.low <= observed[index] <= rule.high:
                    raise Halt("fell", rule.fall)
        except Halt as halt:
            self._stop = PlantStopped(halt.reason, halt.detail, self.t)
            raise self._stop from None
        return self._reading(observed)

    def controller(self) -> Controller:
        """A new instance of the scenario's own controller, to close the loop elsewhere."""
        if self._scenario.controller is None:
            raise InputError(f"{self._scenario.name} has no controller. Set controller.use.")
        built: Controller = self._scenario.controller.build(setup=self._scenario.setup)
        if hasattr(built, "reset"):
            built.reset()
        return built

    def reset(self) -> Reading:
        """Go back to the scenario's start."""
        self._plant.close()
        self._plant = started_plant(self._scenario, self._name)
        self._begin()
        return self.read()

    def close(self) -> None:
        self._plant.close()
        self._stop = PlantStopped("finished", "the plant was closed", self.t)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self) -> None:
        self._tick, self._observed = 0, self._plant.observe()
        self._stop = None
        self._delivery = Delivery(replace(self._scenario, ticks=_TICKS_AT_A_TIME), self._name)


def open_plant(
    scenario: Source, *, plant: str = ENGINE, overrides: Overrides | None = None
) -> OpenPlant:
    """Open a scenario's plant, to step it yourself."""
    return OpenPlant(load_scenario(scenario, overrides, for_engine=plant == ENGINE), plant)
