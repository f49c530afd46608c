"""A measured log, once it is read and cleaned."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cosim.base.signals import Array


@dataclass(frozen=True, eq=False)
class Channel:
    """One signal, at its own times."""

    t: Array  # [s] from the log's start, strictly increasing
    values: Array  # SI and finite, with angles unwrapped and spikes removed

    def held(self, t: Array) -> Array:
        """The latest value at each of these times; before the first, the first."""
        return np.asarray(self.values[(self.t.searchsorted(t, "right") - 1).clip(0)])


@dataclass(frozen=True, eq=False)
class Log:
    """One unbroken record of a machine. Every input has a value from time zero."""

    source: str
    inputs: Mapping[str, Channel]  # every input of the robot
    measured: Mapping[str, Channel]  # measurements, elements' outputs and IMU channels
    # Scenario keys that hold for this log alone, as `--set` takes them.
    settings: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what was dropped or changed

    @property
    def duration(self) -> float:
        return max(float(channel.t[-1]) for channel in self.measured.values())
