"""What a study found."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cosim.scenario.scenario import Bounds
from cosim.workflows.study.trial import Finding


@dataclass(frozen=True, slots=True)
class Row:
    """One run. `row["speed"]` is a variable, metric or column, in the study's `units`."""

    plant: str
    values: Mapping[str, Any]
    finding: Finding
    command: str = field(default="", compare=False, repr=False)  # that repeats it, if any can

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def outcome(self) -> str:
        return self.finding.outcome

    @property
    def succeeded(self) -> bool:
        return self.outcome == "success"


@dataclass(frozen=True)
class Answer:
    """A search at one point of the grid. `best` succeeded; `failing` is just past a boundary."""

    point: Mapping[str, Any]
    status: str  # found, not bracketed, not confirmed, none succeeds or undecided
    sentence: str
    best: Row | None = None
    failing: Row | None = None


@dataclass(frozen=True)
class Yield:
    """The share of draws that succeed at one point of the grid, with its 95 % interval."""

    point: Mapping[str, Any]
    successes: int
    samples: int
    low: float
    high: float


@dataclass(frozen=True)
class Sensitivity:
    """`slope` is in the output's unit per unit of the variable; `scaled` in standard deviations."""

    output: str
    variable: str
    slope: float
    standard_error: float | None
    scaled: float
    r_squared: float | None
    points: int


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyRecord:
    study: str  # the study's name or file
    description: str  # what the study asks, in words
    scenario: str  # the scenario's name or file
    plant: str  # the name of the plant that ran
    kind: str  # grid, monte carlo, boundary or optimisation
    criteria: str  # what counts as success, in words
    sentences: tuple[str, ...]  # the findings, in words
    variables: Mapping[str, str]  # the kind of each variable, by name
    units: Mapping[str, str]  # the unit of each variable, then of each output
    rows: tuple[Row, ...]  # each run's variables, outputs and outcome
    answers: tuple[Answer, ...]  # what each search found
    yields: tuple[Yield, ...]  # the share of random draws that succeed
    sensitivities: tuple[Sensitivity, ...]  # the outputs' slopes against the variables
    reused: int  # how many runs were kept from an earlier attempt
    warnings: tuple[str, ...]  # the warnings about the study and its runs
    versions: Mapping[str, str]  # the version of each library that ran it
    resolved_study: str  # the study's keys as TOML, with its overrides
    folder: Path | None = None  # where it was saved
    shown_in: Mapping[str, str] = field(default_factory=dict)  # each metric's unit on the page
    bounds: Mapping[str, Bounds] = field(default_factory=dict)  # of success, in `units`

    @property
    def counts(self) -> dict[str, int]:
        """How many runs had each outcome."""
        return dict(Counter(row.outcome for row in self.rows))

    @property
    def passed(self) -> bool:
        """Whether every run was judged, and every search has its answer."""
        return "error" not in self.counts and all(a.status == "found" for a in self.answers)

    @property
    def outputs(self) -> list[str]:
        """The names of the metrics and columns."""
        return [name for name in self.units if name not in self.variables]

    def header(self, name: str) -> str:
        """A column's name with its unit, as in runs.csv."""
        return f"{name} [{self.units[name]}]" if self.units[name] else name


def shown(value: Any, unit: str = "", digits: int = 5) -> str:
    if value is None:
        return ""
    if type(value) not in (int, float):
        return str(value)
    # A seed or a count is never rounded.
    number = str(value) if type(value) is int else f"{value:.{digits}g}"
    return f"{number} {unit}".strip()


def listed(values: Mapping[str, Any], units: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {shown(value, units[name])}" for name, value in values.items())
