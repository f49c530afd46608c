"""Measures the plants' runs against a log."""

from collections.abc import Mapping
from typing import NamedTuple

from cosim.base.recording import Recording
from cosim.base.summaries import some
from cosim.results.log_comparison import LogComparison
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.workflows.against_log.divergence import parting, parting_warning
from cosim.workflows.against_log.drive import Driven
from cosim.workflows.against_log.gaps import aligned, as_run, log_gaps


class Measured(NamedTuple):
    comparison: LogComparison
    run: Recording  # the log itself
    warnings: list[str]


def against_log(scenario: BuiltScenario, driven: Driven, runs: Mapping[str, Recording]) -> Measured:
    robot, log, lead = scenario.robot, driven.log, runs[ENGINE]
    measured = aligned(robot, log, lead)
    inputs = {} if driven.open_loop else log.inputs
    gaps = {
        plant: log_gaps(robot, run, measured, inputs, scenario.log_tolerances.get(plant, {}))
        for plant, run in runs.items()
    }
    run, borrowed = as_run(robot, measured, log, lead, scenario.setup.duration)
    parts = parting(scenario, runs, measured) if driven.open_loop else None
    warnings = [] if parts is None else [parting_warning(parts)]
    warnings += driven.warnings
    if left := [name for name in log.measured if name not in measured]:
        warnings.append(
            f"the logged {some(left)} is not compared, since no plant records it. "
            "Add its sensor under [[sensors]]."
        )
    drive, duration = driven.drive, scenario.setup.duration
    if abs(log.duration - duration) > 0.01 * duration:
        drive += f" The log lasts {log.duration:.4g} s and the runs {duration:.4g} s."
    if borrowed:
        drive += f" The ghost takes {some(borrowed)} from the engine."
    return Measured(LogComparison(log.source, driven.open_loop, drive, gaps, parts), run, warnings)
