"""What the stepper needs of a plant."""

from collections.abc import Sequence
from typing import Protocol

from cosim.base.recording import StopReason
from cosim.base.signals import Reading, Signal


class Halt(Exception):
    """Ends a run early. What was recorded is kept."""

    def __init__(self, reason: StopReason, detail: str) -> None:
        super().__init__(detail)
        self.reason: StopReason = reason
        self.detail = detail


class TooCoarse(Halt):
    """The engine's step cannot follow the motion. `longest` [s] is one that may, if known."""

    def __init__(self, cause: str, longest: float | None = None) -> None:
        super().__init__("step_too_coarse", f"{cause}; shorten engine.step")
        self.cause, self.longest = cause, longest


class Plant(Protocol):
    @property
    def diagnostics(self) -> Sequence[Signal]: ...

    def reset(self, start: Reading) -> None:
        """Begin a run from these measurements."""

    def observe(self) -> list[float]:
        """Return the robot's measurements, then the diagnostics."""

    def advance(self, inputs: Sequence[float]) -> None:
        """Move on one sample, by default a control period, under held inputs, or raise Halt.

        The actuators' inputs come first, then three values for each disturbance.
        """

    def close(self) -> None: ...
