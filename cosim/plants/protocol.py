"""What the stepper needs of a plant."""

from collections.abc import Mapping, Sequence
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


class SharedPlant(Protocol):
    """Robots that act on each other, and so advance together, by beats.

    Each robot's sample interval is a whole number of beats.
    """

    def diagnostics(self, robot: str) -> Sequence[Signal]: ...

    def reset(self, starts: Mapping[str, Reading]) -> None: ...

    def observe(self, robot: str) -> list[float]:
        """Return a robot's measurements, then its diagnostics, at its latest sample."""

    def hold(self, robot: str, inputs: Sequence[float]) -> None:
        """Give a robot the inputs for the sample interval that it now begins."""

    def advance(self) -> Mapping[str, Halt]:
        """Move on one beat, and return why any robot cannot go on. The others do."""

    def close(self) -> None: ...
