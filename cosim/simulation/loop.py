"""The stepping loop: measure, command, advance, record."""

import time
from array import array
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from cosim.base.recording import Recording, Stop
from cosim.base.signals import Array, reading_type
from cosim.control.fmu_controller import FmuController
from cosim.control.plugins import blame
from cosim.plants.protocol import Halt, Plant
from cosim.scenario.changes import Change
from cosim.scenario.scenario import ENGINE, Scenario
from cosim.simulation.commands import Inputs
from cosim.simulation.delivery import Delivery
from cosim.simulation.plants import started_plant
from cosim.simulation.recorder import recording
from cosim.simulation.step_search import workable_run

# Is told what is running and the share of it that is done.
Progress: TypeAlias = Callable[[str, float], None]


class Loop:
    """One controller on one plant. How `advance` divides the run does not change its numbers."""

    def __init__(self, scenario: Scenario, plant: str, started: Plant | None = None) -> None:
        self.scenario, self.name = scenario, plant
        robot = scenario.robot_of(plant)
        names = [signal.name for signal in robot.measurements]
        self.controller: Any = scenario.controller and scenario.controller.build(
            setup=scenario.setup
        )
        self.plant = started or started_plant(scenario, plant)
        self.tick = 0
        self.stop: Stop | None = None
        self.halt: Halt | None = None
        self._reading, self._measured = reading_type(names), len(names)
        self._upright = [(names.index(r.signal), r.low, r.high, r.fall) for r in robot.upright]
        self._inputs = Inputs(robot)
        self.delivery = Delivery(scenario, plant)
        self._observer = scenario.sensing.start(robot) if scenario.sensing else None
        self.held = [0.0] * len(robot.inputs)
        self._rows = array("d")
        self._cpu_seconds = 0.0
        self._changes_made = 0
        self._is_reset = False
        self._offsets: list[float] = []
        self._manual: dict[int, float] = {}
        self.signals = (*robot.measurements, *self.plant.diagnostics, *robot.inputs)

    def advance(self, ticks: int) -> None:
        """Run this many control periods, or until the run ends and `stop` is set."""
        began = time.thread_time()
        end = min(self.tick + ticks, self.scenario.ticks + 1)
        try:
            for change in self.scenario.changes[self._changes_made :]:
                if change.tick >= end:
                    break
                self._step(change.tick)
                self._make(change)
            self._step(end)
        except Halt as halt:
            self.halt = halt.with_traceback(None)
            self.stop = Stop(halt.reason, self.tick / self.scenario.rate, halt.detail)
        self._cpu_seconds += time.thread_time() - began

    def rows(self, first: int) -> Array:
        """A copy of what has been recorded from period `first` on, in the order of `signals`."""
        width = len(self.signals)
        return np.frombuffer(self._rows[first * width :]).reshape(-1, width)

    def _make(self, change: Change) -> None:
        self._changes_made += 1
        robot = self.scenario.robot
        if change.controller:
            self._release_controller()
            self.controller = change.controller.build(setup=self.scenario.setup)
            self._is_reset = False
        if change.offset is not None:
            self._offsets = [change.offset.get(signal.name, 0.0) for signal in robot.measurements]
        if change.manual is not None:
            names = [signal.name for signal in robot.inputs]
            self._manual = {names.index(name): value for name, value in change.manual.items()}
            self.held = [0.0] * len(names)

    def _step(self, end: int) -> None:
        # This runs hundreds of times per simulated second, so all it uses is local.
        observe, advance, record = self.plant.observe, self.plant.advance, self._rows.fromlist
        controller, reading, measured = self.controller, self._reading, self._measured
        rate, last, upright = self.scenario.rate, self.scenario.ticks, self._upright
        checked, observer, deliver = self._inputs.__call__, self._observer, self.delivery or None
        offsets, manual = self._offsets, self._manual
        for tick in range(self.tick, end):
            self.tick = tick
            observed = observe()
            try:
                seen = observed[:measured]
                if observer is not None:
                    seen = observer.estimate(tick, seen)
                for index, low, high, fall in upright:
                    if not low <= observed[index] <= high:
                        raise Halt("fell", fall)
                if tick == last:
                    raise Halt("finished", "")
                if controller is not None:
                    if offsets:
                        seen = [value - by for value, by in zip(seen, offsets, strict=True)]
                    try:
                        if not self._is_reset:
                            self._is_reset = True
                            if hasattr(controller, "reset"):
                                controller.reset()
                        command = controller.command(tick / rate, reading(seen))
                    except (Exception, SystemExit) as error:
                        raise Halt("controller_error", blame(error)) from error
                    self.held = checked(command)
                if manual:
                    self.held = checked([manual.get(i, u) for i, u in enumerate(self.held)])
            finally:
                record(observed)
                record(self.held)
            advance(self.held if deliver is None else deliver(tick, self.held))
        self.tick = end

    def close(self) -> None:
        self.plant.close()
        self._release_controller()

    def _release_controller(self) -> None:
        if isinstance(self.controller, FmuController):
            self.controller.close()

    def finish(self) -> Recording:
        """Release the plant, and return what was recorded."""
        self.close()
        scenario, signals = self.scenario, self.signals
        rows = np.frombuffer(self._rows).reshape(-1, len(signals))
        columns = dict(zip(signals, rows.T, strict=True))
        columns |= zip(self.delivery.signals, self.delivery.recorded().T, strict=True)
        if scenario.sensing and self._observer:
            columns |= zip(scenario.sensing.signals, self._observer.recorded().T, strict=True)
        stop = self.stop or Stop("finished", (len(rows) - 1) / scenario.rate, "stopped early")
        return recording(scenario, self.name, columns, stop, self._cpu_seconds)


def simulate(
    scenario: Scenario, plant: str, progress: Progress | None = None, advise: bool = False
) -> Recording:
    """With `advise`, an engine run whose stated step is too coarse also finds one that works."""

    def attempt(scenario: Scenario) -> tuple[Recording, Halt | None]:
        loop = Loop(scenario, plant)
        try:
            while loop.stop is None:
                loop.advance(100)
                if progress:
                    progress(plant, 1.0 if loop.stop else loop.tick / (scenario.ticks + 1))
            return loop.finish(), loop.halt
        finally:
            loop.close()

    return workable_run(scenario, attempt, advise) if plant == ENGINE else attempt(scenario)[0]
