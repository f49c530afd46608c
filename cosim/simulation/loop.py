"""The control loop: one controller commands one stepper, and every sample is recorded."""

import time
from array import array
from collections.abc import Callable
from dataclasses import replace
from struct import Struct
from typing import Any, TypeAlias

import numpy as np

from cosim.base.gains import gains_of
from cosim.base.recording import Event, Recording, Stop
from cosim.base.signals import Array
from cosim.control.plugins import Plugin, blame
from cosim.control.readings import reading_of
from cosim.plants.protocol import Halt
from cosim.scenario.changes import Change
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.overhead import Subject, live_camera
from cosim.simulation.plants import start_of
from cosim.simulation.recorder import recording
from cosim.simulation.step_search import with_stiff_cause, workable_run
from cosim.simulation.stepper import Stepper

# Is told what is running and the share of it that is done.
Progress: TypeAlias = Callable[[str, float], None]


class Loop:
    """One controller on one plant. How `advance` divides the run does not change its numbers."""

    stop: Stop | None
    halt: Halt | None

    def __init__(self, scenario: BuiltScenario, plant: str, stepper: Stepper | None = None) -> None:
        self.stepper = stepper = stepper or Stepper(scenario, plant)
        self.signals = (*stepper.outputs, *stepper.robot.inputs)
        self._reading = reading_of(stepper.robot, plant)
        self._begin()

    @property
    def tick(self) -> int:
        return self.stepper.tick

    def reset(self) -> None:
        """Go back to the start with a new controller, on the plant that is already built."""
        self._close_controller()
        self.stepper.reset()
        self._begin()

    def advance(self, ticks: int) -> None:
        """Run this many control periods, or until the run ends and `stop` is set."""
        began = time.thread_time()
        end = min(self.tick + ticks, self.scenario.ticks + 1)
        try:
            for change in self.scenario.changes[self._changes_made :]:
                if change.tick >= end:
                    break
                self._run_until(change.tick)
                self._apply(change)
            self._run_until(end)
        except Halt as halt:
            self.halt = halt.with_traceback(None)
            self.stop = Stop(halt.reason, self.stepper.t, halt.detail)
        self._cpu_seconds += time.thread_time() - began

    def rows(self, first: int) -> Array:
        """A copy of what has been recorded from sample `first` on, in the order of `signals`."""
        width = len(self.signals)
        return np.frombuffer(self._rows[first * width :]).reshape(-1, width)

    def subject(self) -> Subject:
        """This robot, for a camera to follow."""
        scenario, stepper = self.stepper.scenario, self.stepper
        start = list(start_of(scenario, stepper.name))
        return Subject(stepper.robot, scenario.sample_rate, start, self.rows)

    def close(self) -> None:
        self.stepper.close()
        self._close_controller()

    def finish(self) -> Recording:
        """Release the plant and the controller, and return what was recorded."""
        self.close()
        scenario, signals, stepper = self.scenario, self.signals, self.stepper
        rows = np.frombuffer(self._rows).reshape(-1, len(signals))
        per_period = dict(zip(stepper.delivery.signals, stepper.delivery.recorded().T, strict=True))
        if scenario.sensing and stepper.observer:
            per_period |= zip(scenario.sensing.signals, stepper.observer.recorded().T, strict=True)
        columns = dict(zip(signals, rows.T, strict=True))
        for signal, values in per_period.items():
            columns[signal] = np.repeat(values, scenario.sampling.per_period)[: len(rows)]
        end = (len(rows) - 1) / scenario.sample_rate
        stop = self.stop or Stop("finished", end, "stopped early")
        if self._close_error and stop.reason == "finished":
            stop = Stop("controller_error", stop.time, self._close_error)
        run = recording(scenario, stepper.name, columns, stop, self._cpu_seconds, self._fallbacks)
        contacts = self._contacts.log() if self._contacts else None
        return replace(run, gains=self._gains, contacts=contacts)

    def _begin(self) -> None:
        # The live view replaces this, to add changes while the run goes on.
        self.scenario = scenario = self.stepper.scenario
        self.controller: Any = scenario.controller and self._built(scenario.controller)
        self._gains = gains_of(self.controller)
        self.stop = self.halt = None
        self.held = [0.0] * len(self.stepper.robot.inputs)
        self._rows = array("d")
        # Only the engine knows its points of contact.
        self._contacts: Any = getattr(self.stepper.plant, "note_contacts", lambda: None)()
        self._cpu_seconds = 0.0
        self._changes_made = 0
        self._is_reset = False
        self._close_error = ""
        self._fallbacks: list[Event] = []
        self._offsets: list[float] = []
        self._manual: dict[int, float] = {}

    def _built(self, controller: Plugin) -> Any:
        seeing = live_camera(controller.offered, lambda: [self.subject()], lambda: self.stepper.t)
        offered = {**controller.offered, **seeing}
        return replace(controller, offered=offered).build(setup=self.scenario.setup)

    def _apply(self, change: Change) -> None:
        self._changes_made += 1
        robot = self.scenario.robot
        if change.controller:
            self._close_controller()
            self.controller = self._built(change.controller)
            self._is_reset = False
        if change.offset is not None:
            self._offsets = [change.offset.get(signal.name, 0.0) for signal in robot.measurements]
        if change.manual is not None:
            names = [signal.name for signal in robot.inputs]
            self._manual = {names.index(name): value for name, value in change.manual.items()}
            self.held = [0.0] * len(names)

    def _run_until(self, end: int) -> None:
        # This runs hundreds of times per simulated second, so all it uses is local.
        stepper, controller, reading = self.stepper, self.controller, self._reading
        step, clip, record = stepper.step, stepper.clip, self._rows.frombytes
        packed = Struct(f"{len(self.signals)}d").pack  # quicker than `array.fromlist`
        rate, last = self.scenario.rate, self.scenario.ticks
        offsets, manual, held = self._offsets, self._manual, self.held
        samples_between = self.scenario.sampling.per_period > 1
        for tick in range(stepper.tick, end):
            try:
                if stepper.halt is not None:
                    raise stepper.halt
                if tick == last:
                    raise Halt("finished", "")
                if controller is not None:
                    seen = stepper.sensed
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
                    self.held = held = clip(command)
                if manual:
                    self.held = held = clip([manual.get(i, u) for i, u in enumerate(held)])
            finally:
                record(packed(*stepper.observed, *held))
            step(held)
            if samples_between:
                for observed in stepper.between:
                    record(packed(*observed, *held))

    def _close_controller(self) -> None:
        """Any controller may have a `close()`, which is called once, and a list of `fallbacks`."""
        controller, self.controller = self.controller, None
        try:
            if isinstance(fallbacks := getattr(controller, "fallbacks", None), list):
                self._fallbacks += [event for event in fallbacks if isinstance(event, Event)]
            if callable(close := getattr(controller, "close", None)):
                close()
        except (Exception, SystemExit) as error:
            self._close_error = f"its close() failed: {blame(error)}"


def simulate(
    scenario: BuiltScenario, plant: str, progress: Progress | None = None, advise: bool = False
) -> Recording:
    """With `advise`, an engine run whose stated step is too coarse also finds one that works."""

    def attempt(scenario: BuiltScenario) -> tuple[Recording, Halt | None]:
        loop = Loop(scenario, plant)
        try:
            while loop.stop is None:
                loop.advance(100)
                if progress:
                    progress(plant, 1.0 if loop.stop else loop.tick / (scenario.ticks + 1))
            return loop.finish(), loop.halt
        finally:
            loop.close()

    if plant == ENGINE:
        return workable_run(scenario, attempt, advise)
    return with_stiff_cause(scenario, attempt(scenario)[0])
