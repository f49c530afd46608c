"""What a fit's verdict and report rest on: its predictions of data that it did not use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cosim.base.signals import Array
from cosim.scenario.scenario import BuiltScenario


@dataclass(frozen=True, eq=False)
class Trace:
    """One signal over one window, in SI units. A model that diverges predicts NaN."""

    t: Array  # [s] from the start of its log
    measured: Array
    before: Array  # predicted with the scenario's values
    after: Array  # predicted with the fitted values


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One window, predicted from its start under the logged inputs."""

    source: str  # the log
    start: float  # [s] from the start of the log; horizons count from here
    traces: Mapping[str, Trace]  # the measured signals, each at its own times
    # For the replay: every measurement of the robot, as the fitted model predicts it.
    t: Array | None = None
    motion: Array | None = None  # a row for each time, a column for each measurement


@dataclass(frozen=True, eq=False)
class Evidence:
    scenario: BuiltScenario  # with the fitted values
    windows: Sequence[HeldOut]
    units: Mapping[str, str]  # of each measured signal
    covariance: Array  # of the parameters, in the order of `Fit.parameters`; NaN if unknown
    of_engine: bool = False  # the data is an engine run, which has no noise
    of_test_logs: bool = False  # the windows come from `--test` logs
    # For an engine run: each signal's RMS error that is due to the engine's step.
    step_errors: Mapping[str, float] = field(default_factory=dict)
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each log lost
