"""What `margins` finds, and its stored form."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from cosim.analysis.loop_response import LoopMargins, LoopResponse
from cosim.base.signals import Array
from cosim.base.summaries import brief

FORMAT = 1

# Only a stable loop has margins.
Status: TypeAlias = Literal["stable", "unstable", "unsteady", "open", "nonlinear", "failed"]


@dataclass(frozen=True, eq=False)
class Agreement:
    """How far up a measured response is the model's."""

    frequency: float | None  # [rad/s] None if they already differ at the lowest measured
    throughout: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Margins:
    """A closed loop's distance from instability, with the loop broken at each input in turn."""

    scenario: str  # the scenario's name or file
    plant: str  # the name of the plant in the loop
    status: Status  # "stable", or why the loop has no margins
    verdict: str  # the outcome, in one sentence
    method: Literal["linearised", "measured"] = "linearised"  # how the margins were found
    time: float | None = None  # the time [s] at which the loop was examined
    loops: Mapping[str, LoopMargins] = field(default_factory=dict)  # the margins, by input
    # Each loop's frequency response.
    responses: Mapping[str, LoopResponse] = field(default_factory=dict)
    # The rest is of the linearised loop, which is a model's even if `plant` is the engine.
    # The linearised loop's margins, by input.
    model_loops: Mapping[str, LoopMargins] = field(default_factory=dict)
    # Each linearised loop's frequency response.
    model_responses: Mapping[str, LoopResponse] = field(default_factory=dict)
    poles: tuple[complex, ...] = ()  # the closed loop's poles [1/s], least stable first
    # The step response of each L/(1+L), at each control period.
    steps: Mapping[str, Array] = field(default_factory=dict)
    period: float = 0.0  # the time [s] between commands
    linearity: float | None = None  # the share by which it missed a simulated small disturbance
    # How far up each measured response agrees with the linearised one.
    agreement: Mapping[str, Agreement] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()  # what limits the margins' meaning
    folder: Path | None = None  # where it was saved

    @property
    def stable(self) -> bool:
        """Whether the loop is stable, and so has margins."""
        return self.status == "stable"

    def __repr__(self) -> str:
        return brief(f"Margins of {self.scenario} on {self.plant}", [self.verdict], self.warnings)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints, and margins.json holds."""
        plain = ("scenario", "plant", "status", "stable", "verdict", "method", "time", "period")
        measured = self.method == "measured"
        return {
            "format": FORMAT,
            **{name: getattr(self, name) for name in (*plain, "linearity", "warnings")},
            "loops": _loops(self.loops, self.responses),
            "model_loops": _loops(self.model_loops, self.model_responses) if measured else {},
            "agreement": {name: asdict(each) for name, each in self.agreement.items()},
            "poles": [[pole.real, pole.imag] for pole in self.poles],
        }


def _loops(
    loops: Mapping[str, LoopMargins], responses: Mapping[str, LoopResponse]
) -> dict[str, Any]:
    """JSON has no infinity, so `unlimited` tells such a margin from one that is unknown."""
    stored = {}
    for name, margins in loops.items():
        figures, response = asdict(margins), responses[name]
        stored[name] = figures | {
            "unlimited": [key for key, value in figures.items() if value == math.inf],
            "response": {
                "frequencies": response.frequencies,
                "real": response.values.real,
                "imaginary": response.values.imag,
                "uncertainty": response.uncertainty,
            },
        }
    return stored
