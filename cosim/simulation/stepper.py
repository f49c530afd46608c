"""A scenario's plant with its actuators, disturbances and sensors, one control period at a time.

The run loop, the live view, `open_plant`, the hosted FMU and Gymnasium all step through this.
"""

from collections.abc import Mapping, Sequence

from cosim.control.sensing.observer import Observer
from cosim.plants.protocol import Halt, Plant
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.commands import Inputs
from cosim.simulation.delivery import Delivery
from cosim.simulation.plants import build_plant, start_of, starting_at


class Stepper:
    """Deriving and compiling the plant happen here, once. It begins at the scenario's start."""

    tick: int  # control periods since the start
    observed: list[float]  # the true `outputs` now
    sensed: list[float]  # the measurements as a controller gets them: estimated, with sensors
    between: list[list[float]]  # `outputs` at the samples inside the last period, if it has any
    halt: Halt | None  # why the run ends here: a fall, or the estimator's failure
    delivery: Delivery
    observer: Observer | None

    def __init__(self, scenario: BuiltScenario, plant: str, built: Plant | None = None) -> None:
        self.scenario, self.name = scenario, plant
        self.plant = built or build_plant(scenario, plant)
        self.robot = robot = scenario.robot_of(plant)
        self.outputs = (*robot.measurements, *self.plant.diagnostics)
        # Turns a command in any accepted form into inputs for `step`, or raises Halt.
        self.clip = Inputs(robot).__call__
        self.bounds = [actuator.bounds for actuator in robot.mechanism.actuators]
        names = [signal.name for signal in robot.measurements]
        self._measured = len(names)
        self._upright = [(names.index(r.signal), r.low, r.high, r.fall) for r in robot.upright]
        self._inner_samples = range(scenario.sampling.per_period - 1)
        self.observer = None
        try:
            self.reset()
        except BaseException:
            self.close()
            raise

    @property
    def t(self) -> float:
        return self.tick / self.scenario.rate

    def reset(self, start: Mapping[str, object] | None = None, seed: int | None = None) -> None:
        """Begin again. `start` overrides values of `[initial]`, and `seed` the sensors' seed."""
        scenario = self.scenario if start is None else starting_at(self.scenario, start)
        with scenario.placing_errors():
            self.plant.reset(start_of(scenario, self.name))
        self.delivery = Delivery(scenario, self.name)
        self._is_direct = not (self.delivery or self._inner_samples)
        if sensing := scenario.sensing:
            if self.observer is None:
                self.observer = sensing.start(self.robot)
            else:
                self.observer.reset(scenario.setup.start, sensing.seed if seed is None else seed)
        self.tick, self.between, self.halt = -1, [], None
        self.step(None)

    def step(self, inputs: Sequence[float] | None) -> None:
        """Hold the inputs for one period, then sample the plant. None only takes the first sample.

        Raises Halt, and stays at its last sample, if the plant cannot finish the period.
        """
        # A model's whole period takes a few microseconds, so this calls as little as it can.
        plant = self.plant
        if inputs is not None:
            if not self._is_direct:
                inputs = self.delivery.deliver(self.tick, inputs)
                if self._inner_samples:
                    self._advance_to_last_interval(inputs)
            plant.advance(inputs)
        self.tick += 1
        self.observed = observed = plant.observe()
        self.sensed = observed[: self._measured]
        if self.observer is not None:
            try:
                self.sensed = self.observer.estimate(self.tick, self.sensed)
            except Halt as halt:
                self.halt, self.sensed = halt, self.observer.latest
                return
        for index, low, high, fall in self._upright:
            if not low <= observed[index] <= high:
                self.halt = Halt("fell", fall)
                return

    def close(self) -> None:
        """Release the plant. A `reset` opens it again."""
        self.plant.close()

    def _advance_to_last_interval(self, inputs: Sequence[float]) -> None:
        self.between = []
        for _ in self._inner_samples:
            self.plant.advance(inputs)
            self.between.append(self.plant.observe())
