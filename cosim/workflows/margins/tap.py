"""A run whose commands can be read and altered on their way from controller to actuators."""

from array import array
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from cosim.base.recording import Stop
from cosim.base.signals import Array
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.loop import Loop
from cosim.simulation.stepper import Stepper

# Is given the tick and a copy of the commands, which it changes in place.
Alteration: TypeAlias = Callable[[int, list[float]], None]


class _TappedStepper(Stepper):
    alter: Alteration | None = None
    commands: "array[float]"

    def step(self, inputs: Sequence[float] | None) -> None:
        if inputs is None:
            self.commands = array("d")
        else:
            self.commands.extend(inputs)
            if self.alter:
                altered = list(inputs)
                self.alter(self.tick, altered)
                inputs = self.clip(altered)
        super().step(inputs)


class Tap:
    """The tap comes before the actuators' limits, delays and lags, which all still apply."""

    def __init__(self, scenario: BuiltScenario, plant: str) -> None:
        self._stepper = _TappedStepper(scenario, plant)
        try:
            self._loop = Loop(scenario, plant, self._stepper)
        except BaseException:
            self._stepper.close()
            raise

    @property
    def stop(self) -> Stop | None:
        return self._loop.stop

    def restart(self, alter: Alteration | None) -> None:
        if self._loop.tick or self.stop:
            self._loop.reset()
        self._stepper.alter = alter

    def commands(self, ticks: int) -> Array:
        """The controller's first commands, one row each. There are fewer if the run stops."""
        if self.stop is None and ticks > self._loop.tick:
            self._loop.advance(ticks - self._loop.tick)
        return np.array(self._stepper.commands).reshape(-1, len(self._stepper.bounds))[:ticks]

    def measurements(self) -> Array:
        """The true ones so far, one row for each sample."""
        return np.array(self._loop.rows(0)[:, : len(self._stepper.robot.measurements)])

    def close(self) -> None:
        self._loop.close()
