"""What happens to a command on its way to the actuator: delay, rate limit and faults."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from cosim.base.signals import Signal


@dataclass(frozen=True)
class Fault:
    """From `start` to `end` [s], the actuator gives a share of its command, or holds its last."""

    start: float
    end: float
    effectiveness: float = 1.0
    stuck: bool = False


@dataclass(frozen=True)
class Imperfection:
    delay: float = 0.0  # [s]
    rate_limit: float = math.inf  # in the input's unit per second
    faults: tuple[Fault, ...] = ()

    @property
    def present(self) -> list[str]:
        """The names of the fields that are set."""
        given = {
            "delay": self.delay,
            "rate_limit": self.rate_limit < math.inf,
            "faults": self.faults,
        }
        return [name for name, is_set in given.items() if is_set]


def applied_signals(inputs: Sequence[Signal], imperfect: Sequence[int]) -> list[Signal]:
    """What reaches each imperfect actuator."""
    chosen = (inputs[index] for index in imperfect)
    return [Signal(f"{signal.name}_applied", signal.unit, "diagnostic") for signal in chosen]


class Channel:
    """One actuator's imperfection during one run. `level` is its input before the run."""

    def __init__(self, imperfection: Imperfection, period: float, level: float) -> None:
        whole, self._fraction = divmod(round(imperfection.delay / period, 9), 1)
        self._queue = deque([level] * (int(whole) + 2), int(whole) + 2)
        self._stride, self._period = imperfection.rate_limit * period, period
        self._faults: Sequence[Fault] = imperfection.faults
        self._limited = self._applied = level

    def __call__(self, tick: int, command: float) -> float:
        self._queue.append(command)
        # A delay of part of a period gives the mean of the two commands that share this period.
        wanted = self._queue[1] + self._fraction * (self._queue[0] - self._queue[1])
        self._limited = min(max(wanted, self._limited - self._stride), self._limited + self._stride)
        applied, middle = self._limited, (tick + 0.5) * self._period
        for fault in self._faults:
            if fault.start <= middle < fault.end:
                applied = self._applied if fault.stuck else applied * fault.effectiveness
        self._applied = applied
        return applied
