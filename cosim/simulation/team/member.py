"""One robot's loop, split in two: it acts, the whole world moves on, and then it is sampled."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cosim.base.recording import Stop
from cosim.base.signals import Array, Reading, Signal
from cosim.plants.protocol import Halt, SharedPlant
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import Loop
from cosim.simulation.overhead import Subject
from cosim.simulation.stepper import Stepper


class _Seat:
    """One robot's part of a shared plant, which its owner resets, advances and closes."""

    def __init__(self, shared: SharedPlant, robot: str) -> None:
        self._shared, self._robot = shared, robot
        self.diagnostics: Sequence[Signal] = shared.diagnostics(robot)

    def reset(self, start: Reading) -> None: ...

    def observe(self) -> list[float]:
        return self._shared.observe(self._robot)

    def advance(self, inputs: Sequence[float]) -> None:
        self._shared.hold(self._robot, inputs)

    def touches(self) -> list[Any]:
        """For the live view. Only the engine knows its points of contact."""
        return self._shared.touches(self._robot) if hasattr(self._shared, "touches") else []

    def note_contacts(self) -> Any:
        shared = self._shared
        return shared.note_contacts(self._robot) if hasattr(shared, "note_contacts") else None

    def close(self) -> None: ...


class SeatedStepper(Stepper):
    """`step` only begins a period. `sample` follows each of the period's intervals."""

    def __init__(self, scenario: BuiltScenario, plant: str, shared: SharedPlant) -> None:
        self._delivered: Sequence[float] = ()
        super().__init__(scenario, plant, _Seat(shared, scenario.setup.name))

    def step(self, inputs: Sequence[float] | None) -> None:
        if inputs is None:
            super().step(None)
            return
        self._delivered = self.delivery.deliver(self.tick, inputs) if self.delivery else inputs
        self.between = []
        self.plant.advance(self._delivered)

    def sample(self) -> bool:
        """Whether that was the period's last sample."""
        if len(self.between) < len(self._inner_samples):
            self.between.append(self.plant.observe())
            self.plant.advance(self._delivered)
            return False
        self.step(None)
        return True


class Member(Loop):
    """Once it has stopped in the engine, it lies there with no inputs, in the others' way."""

    stepper: SeatedStepper

    def __init__(self, scenario: BuiltScenario, plant: str, shared: SharedPlant) -> None:
        super().__init__(scenario, plant, SeatedStepper(scenario, plant, shared))
        self._is_body = plant == ENGINE
        self._measured = len(self.stepper.robot.measurements)
        self._idle = [0.0] * (len(self.held) + 3 * len(scenario.spells))
        self._afterwards = array("d")

    def sample(self) -> bool:
        """Take the sample that is due. Return whether a control period begins with it."""
        stepper = self.stepper
        if self.stop is not None:
            if self._is_body:
                self._afterwards.extend(stepper.plant.observe()[: self._measured])
                stepper.plant.advance(self._idle)
            return False
        if not stepper.sample():
            return False
        for observed in stepper.between:
            self._rows.extend([*observed, *self.held])
        return True

    def act(self) -> None:
        self.advance(1)
        if self.stop is not None and self._is_body:
            self.stepper.plant.advance(self._idle)

    def end(self, halt: Halt) -> None:
        """Stop at the start of the period that is under way."""
        if self.stop is None:
            self.halt = halt.with_traceback(None)
            self.stop = Stop(halt.reason, self.stepper.t, halt.detail)

    def cut(self, t: float, halt: Halt) -> None:
        """Keep only the control periods that were over by `t` [s]."""
        tick = int(t * self.scenario.rate + 1e-6)
        if self.stop is None or tick / self.scenario.rate < self.stop.time:
            del self._rows[(tick * self.scenario.sampling.per_period + 1) * len(self.signals) :]
            self.stop = Stop(halt.reason, tick / self.scenario.rate, halt.detail)

    def subject(self) -> Subject:
        def adrift() -> Array | None:
            latest = np.array([self._afterwards[-self._measured :]])
            return configurations(self.stepper.robot, latest)[0] if latest.size else None

        return replace(super().subject(), adrift=adrift)

    def forget(self) -> None:
        """Drop what has been recorded, in a run without an end."""
        del self._rows[:], self._afterwards[:]
        if self._contacts:
            self._contacts.forget()

    def measurements(self) -> Array:
        """At each of its samples, those after its stop too."""
        later = np.frombuffer(self._afterwards).reshape(-1, self._measured)
        return np.vstack([self.rows(0)[:, : self._measured], later])
