"""From a controller's commands to everything that a plant is given in one period."""

from array import array
from collections.abc import Sequence

import numpy as np

from cosim.base.signals import Array
from cosim.robot.measurements import levels_at
from cosim.scenario.imperfections import Channel, applied_signals
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import start_of
from cosim.symbolic.expressions import evaluate


class Delivery:
    """Passes commands through the actuators' imperfections, and appends the disturbances."""

    def __init__(self, scenario: BuiltScenario, plant: str) -> None:
        robot, period = scenario.robot_of(plant), scenario.setup.period
        levels = np.empty(0)
        if scenario.imperfections:
            levels = evaluate(levels_at(robot, start_of(scenario, plant)))
        self._channels = [
            (index, Channel(imperfection, period, float(levels[index])))
            for index, imperfection in scenario.imperfections.items()
        ]
        self.signals = applied_signals(robot.inputs, list(scenario.imperfections))
        self._spells, self._period = scenario.spells, period
        # One row per period, three columns per disturbance.
        self.outside = self._disturbances(scenario.ticks)
        self._applied = array("d")

    def __bool__(self) -> bool:
        """Whether it changes anything."""
        return bool(self._channels or self.outside.size)

    def deliver(self, tick: int, commands: Sequence[float]) -> list[float]:
        try:
            values = [*commands, *self.outside[tick].tolist()]
        except IndexError:  # a user's own loop may go on past the scenario's duration
            self.outside = self._disturbances(2 * tick + 1)
            values = [*commands, *self.outside[tick].tolist()]
        for index, channel in self._channels:
            values[index] = channel(tick, values[index])
            self._applied.append(values[index])
        return values

    def recorded(self) -> Array:
        """One row per period, one column for each of `signals`."""
        return np.reshape(self._applied, (-1, max(len(self._channels), 1)))[:, : len(self.signals)]

    def _disturbances(self, ticks: int) -> Array:
        columns = [spell.values(ticks, self._period) for spell in self._spells]
        return np.hstack([np.empty((ticks, 0)), *columns])
