"""Runs of one closed loop that differ only in a small signal added to its commands."""

from dataclasses import dataclass, replace

from cosim.base.recording import Stop
from cosim.base.signals import Array
from cosim.scenario.sampling import Sampling
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.margins.tap import Tap

# Runs are subtracted from each other, so the integrator's error must be far below a small pulse's.
_ACCURACY = 1e-11


@dataclass(frozen=True, eq=False)
class Trial:
    """One row for each control period."""

    measurements: Array
    commands: Array  # the controller's own, without what was added
    stop: Stop | None  # if it ended early

    def since(self, tick: int) -> "Trial":
        return Trial(self.measurements[tick:], self.commands[tick:], self.stop)


def repeatable(scenario: BuiltScenario) -> BuiltScenario:
    """Without the sensors' noise and quantisation. The estimator stays tuned for them."""
    sensing = scenario.sensing
    if sensing:
        sensors = tuple(
            replace(s, channels=tuple(replace(c, noise=0.0, quantisation=0.0) for c in s.channels))
            for s in sensing.sensors
        )
        sensing = replace(sensing, sensors=sensors)
    accuracy = min(scenario.accuracy, _ACCURACY)
    return replace(scenario, sensing=sensing, sampling=Sampling(), accuracy=accuracy)


class Trials:
    """Each run begins afresh, so nothing need be known of what a controller keeps inside it."""

    def __init__(self, scenario: BuiltScenario, plant: str) -> None:
        self.scenario, self.robot = scenario, scenario.robot_of(plant)
        self._tap = Tap(repeatable(scenario), plant)

    def run(self, ticks: int, start: int = 0, added: Array | None = None) -> Trial:
        """`added` has a row for each period from `start` on."""
        rows = {} if added is None else dict(enumerate(added.tolist(), start))

        def add(tick: int, commands: list[float]) -> None:
            if tick in rows:
                commands[:] = [c + d for c, d in zip(commands, rows[tick], strict=True)]

        self._tap.restart(add)
        commands = self._tap.commands(ticks)
        return Trial(self._tap.measurements()[: len(commands)], commands, self._tap.stop)

    def close(self) -> None:
        self._tap.close()
