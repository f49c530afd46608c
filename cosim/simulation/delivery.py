"""From a controller's commands to everything that a plant is given in one period."""

from array import array
from collections.abc import Sequence

import numpy as np

from cosim.base.signals import Array
from cosim.robot.measurements import levels_at
from cosim.scenario.imperfections import Channel, applied_signals
from cosim.scenario.scenario import Scenario
from cosim.simulation.plants import start_of
from cosim.symbolic.expressions import evaluate


class Delivery:
    """Passes commands through the actuators' imperfections, and appends the disturbances."""

    def __init__(self, scenario: Scenario, plant: str) -> None:
        robot, period = scenario.robot_of(plant), scenario.setup.period
        levels = evaluate(levels_at(robot, start_of(scenario, plant)))
        self._channels = [
            (index, Channel(imperfection, period, float(levels[index])))
            for index, imperfection in scenario.imperfections.items()
        ]
        self.signals = applied_signals(robot.inputs, list(scenario.imperfections))
        spells = [spell.values(scenario.ticks, period) for spell in scenario.spells]
        # One row per period, three columns per disturbance.
        self.outside: Array = np.hstack([np.empty((scenario.ticks, 0)), *spells])
        self._applied = array("d")

    def __bool__(self) -> bool:
        """Whether it changes anything."""
        return bool(self._channels or self.outside.size)

    def __call__(self, tick: int, commands: Sequence[float]) -> list[float]:
        values = [*commands, *self.outside[tick].tolist()]
        for index, channel in self._channels:
            values[index] = channel(tick, values[index])
            self._applied.append(values[index])
        return values

    def recorded(self) -> Array:
        """One row per call, one column for each of `signals`."""
        return np.reshape(self._applied, (-1, max(len(self._channels), 1)))[:, : len(self.signals)]
