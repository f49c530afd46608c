"""What a fit's verdict and report rest on: its predictions of data that it did not use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cosim.base.signals import Array, Signal
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.fit.forecast import Forecast


@dataclass(frozen=True, eq=False)
class Evidence:
    scenario: BuiltScenario
    signals: Sequence[Signal]  # the columns of each forecast
    # Of the same held-out windows and rows: by the scenario's values, by the fitted ones, and
    # with each velocity held.
    before: Forecast
    after: Forecast
    holding: Forecast
    training: Forecast  # the windows that were fitted, as the fit left them
    covariance: Array  # `Solution.covariance`, in the order of `Fit.parameters`
    of_engine: bool = False  # the data is an engine run, which has no noise
    of_test_logs: bool = False  # the held-out windows come from `--test` logs
    # For an engine run, the signals whose errors shrink with the engine's step.
    step_bound: Sequence[str] = ()
    # If `after` starts from logged or partial data, whose noise then grows: the same windows, each
    # from the start that suits the fitted model best. The noise is judged on these.
    settled: Forecast | None = None
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by parameter
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each log lost
