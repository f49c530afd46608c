"""The outcome of `fit`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from cosim.base.summaries import brief
from cosim.results.check import Check, Status
from cosim.results.result import HEADLINES
from cosim.workflows.fit.suggestion import Suggestion

FORMAT = 1


@dataclass(frozen=True)
class Estimate:
    """In SI units. The interval is unbounded where the data does not determine the parameter."""

    unit: str
    start: float
    value: float
    low: float
    high: float
    engine: float | None  # the value that the engine ran with
    holds: bool = True  # False if the model misses: the interval is then widened, and only a guide

    @property
    def determined(self) -> bool:
        return math.isfinite(self.high)

    def written(self) -> tuple[str, str]:
        """The value and the interval, with enough digits to tell the interval's ends apart."""
        if not self.determined:
            return "–", "not determined"
        ratio = abs(self.value) / (self.high - self.low or 1.0)
        digits = 3 + max(0, math.floor(math.log10(ratio or 1.0)))
        return f"{self.value:.{digits}g}", f"{self.low:.{digits}g} to {self.high:.{digits}g}"


@dataclass(frozen=True)
class Improvement:
    """A signal's RMS gap over the windows that the fit did not use."""

    unit: str
    before: float
    after: float
    holding: float | None = None  # with no model, and each velocity held
    noise: float | None = None  # as the log shows it; the engine has none
    missed: bool = False  # by more than noise


@dataclass(frozen=True, eq=False)
class Fit:
    """The parameters that a fit found, and how well the model then predicts held-out data."""

    scenario: str  # the scenario's name or file
    model: str  # the name of the model that was fitted
    source: str  # where the data came from
    confidence: float  # the confidence level of each interval
    parameters: Mapping[str, Estimate]  # each fitted value with its interval, by name
    gaps: Mapping[str, Improvement]  # each signal's error before and after the fit
    fitted_windows: int  # how many windows were fitted
    held_out_windows: int  # how many windows were only predicted
    converged: bool  # whether the search converged
    warnings: tuple[str, ...]  # the warnings about the data and the values
    overrides: Mapping[str, float]  # scenario keys that apply the values found
    folder: Path | None = None  # where it was saved
    # The effects that the model lacks, best first; None if none were sought.
    suggestions: tuple[Suggestion, ...] | None = None
    verdict: str = ""  # the outcome, in one sentence
    # The checks of the predictions, against tolerances or else the noise.
    checks: tuple[Check, ...] = ()
    unjudged: tuple[str, ...] = ()  # the keys of checks that the data cannot decide
    held_out: Literal["windows", "test logs"] = "windows"  # the data that was scored
    # By two parameters; NaN where either is not determined.
    # The correlation of each two parameters.
    correlations: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # what each log lost
    files: tuple[str, ...] = ()  # the files that it wrote in `folder`

    @property
    def passed(self) -> bool:
        """Whether the search converged, every parameter is determined, and no check failed."""
        determined = all(p.determined for p in self.parameters.values())
        return self.converged and determined and all(check.passed for check in self.checks)

    @property
    def status(self) -> Status:
        """One of "pass", "fail" and "unjudged". A pass needs every check to be judged."""
        if not self.passed:
            return "fail"
        return "pass" if self.checks and not self.unjudged else "unjudged"

    def __repr__(self) -> str:
        lines = [
            f"{name} = {p.value:.6g}{'' if p.unit == '1' else ' ' + p.unit} "
            + (f"({p.low:.6g} to {p.high:.6g})" if p.determined else "(not determined)")
            for name, p in self.parameters.items()
        ]
        title = f"{HEADLINES[self.status]} Fit of {self.model} to {self.source}"
        return brief(title, [self.verdict, *lines], self.warnings, 13)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints, and fit.json holds."""
        fields = {name: value for name, value in asdict(self).items() if name != "folder"}
        return {"format": FORMAT, "passed": self.passed, "status": self.status, **fields}
