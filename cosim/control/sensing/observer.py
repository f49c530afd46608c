"""Sensors and an estimator, standing between a plant and its controller."""

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cosim.base.signals import Array, Reading, Signal
from cosim.control.controller import Setup
from cosim.control.sensing.sampling import Sampler
from cosim.control.sensing.sensors import Sensor
from cosim.plants.protocol import Halt
from cosim.robot.interface import Robot


class Estimator(Protocol):
    def reset(self, start: Reading) -> None:
        """Begin a run from these measurements."""

    def update(self, tick: int, latest: Array, arrived: tuple[int, ...]) -> list[float]:
        """Return the estimate, given the newest samples and the sensors whose samples just came."""


class Observer:
    """One plant's sensing. After each `reset`, call `estimate` once for each tick, from zero."""

    def __init__(self, sampler: Sampler, estimator: Estimator, start: Reading, seed: int) -> None:
        self._sampler, self._estimator = sampler, estimator
        self.reset(start, seed)

    def reset(self, start: Reading, seed: int) -> None:
        self._sampler.reset(start, seed)
        self._estimator.reset(start)
        self.latest = list(start)  # the last estimate that succeeded
        self._rows = array("d")

    def estimate(self, tick: int, truth: Sequence[float]) -> list[float]:
        """Return the estimate of `truth`, both in the order of `robot.measurements`.

        A call that halts is recorded too.
        """
        arrived, latest = self._sampler.sample(tick, truth), self._sampler.latest
        try:
            estimate = self._estimator.update(tick, latest, arrived)
            if not math.isfinite(sum(estimate)):
                raise Halt("controller_error", "the estimate is not finite")
            self.latest = estimate
        finally:
            self._rows.frombytes(latest.tobytes())
            self._rows.fromlist(self.latest)
        return estimate

    def recorded(self) -> Array:
        """One row per call of `estimate`, one column per signal of the Sensing."""
        return np.array(self._rows).reshape(-1, len(self._sampler.latest) + len(self.latest))


@dataclass(frozen=True, eq=False)
class Sensing:
    """A scenario's sensors and estimator, which are the same for every plant."""

    sensors: tuple[Sensor, ...]
    new_estimator: Callable[[], Estimator]
    setup: Setup
    seed: int

    @property
    def signals(self) -> tuple[Signal, ...]:
        """The raw samples, then the estimate of each measurement."""
        raw = (channel.signal for sensor in self.sensors for channel in sensor.channels)
        measured = self.setup.robot.measurements
        return (*raw, *(Signal(f"{s.name}_estimate", s.unit, "diagnostic") for s in measured))

    def start(self, robot: Robot) -> Observer:
        """The sensors ride on `robot`, the plant's own. The estimator knows only the nominal."""
        sampler = Sampler(robot, self.sensors, self.seed, self.setup.start)
        return Observer(sampler, self.new_estimator(), self.setup.start, self.seed)
