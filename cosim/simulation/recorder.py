"""From the loop's columns to a Recording."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cosim.analysis.events import events
from cosim.analysis.metrics import TRACKING_ERROR, measure, tracked_axes
from cosim.base.recording import Recording, Stop
from cosim.base.signals import Array, Signal
from cosim.robot.measurements import configurations
from cosim.scenario.changes import offsets
from cosim.scenario.scenario import ENGINE, Scenario

TIME = Signal("t", "s", "time")


def recording(
    scenario: Scenario, plant: str, own: Mapping[Signal, Array], stop: Stop, cpu_seconds: float
) -> Recording:
    """`own` has the measurements, the inputs and any diagnostics."""
    robot, reference = scenario.robot_of(plant), scenario.setup.reference
    measured = np.column_stack([own[signal] for signal in robot.measurements])
    count = len(measured)
    columns = {TIME: np.arange(count) / scenario.sample_rate}
    columns |= {signal: own[signal] for signal in (*robot.measurements, *robot.inputs)}
    if reference:
        for signal in robot.measurements:
            if signal.name in reference:
                wanted = Signal(f"{signal.name}_ref", signal.unit, "reference")
                columns[wanted] = set_point(scenario, signal.name, count)
        if axes := tracked_axes(robot, reference):
            named = {signal.name: values for signal, values in own.items()}
            errors = [named[axis] - set_point(scenario, axis, count) for axis in axes]
            columns[TRACKING_ERROR] = np.linalg.norm(errors, axis=0)
    columns |= {signal: _held_to(count, values) for signal, values in own.items()}
    data = np.column_stack(list(columns.values()))
    run = Recording(plant, tuple(columns), data, configurations(robot, measured), stop, cpu_seconds)
    if derived := robot.derived(run):
        data = np.column_stack([data, *derived.values()])
        run = replace(run, signals=(*columns, *derived), data=data)
    asked = [name for expected in scenario.expectations.values() for name in expected.metrics]
    metrics = measure(robot, run, scenario.settle, [*asked, *scenario.wanted_metrics])
    step = scenario.solver.step if plant == ENGINE else None
    return replace(run, events=events(robot, run), metrics=metrics, step=step)


def set_point(scenario: Scenario, signal: str, count: int) -> Array:
    """A signal's set-point at the first `count` samples, as the scenario's changes moved it."""
    reference = scenario.sampling.reference or scenario.setup.reference
    assert reference
    planned = reference[signal][:count]
    if not scenario.changes:
        return planned
    per_period = scenario.sampling.per_period
    moved = offsets(scenario.changes, signal, count // per_period + 1)
    return planned + np.repeat(moved, per_period)[:count]


def _held_to(count: int, values: Array) -> Array:
    """What is computed for a period has no entry for the last sample, which begins none."""
    missing = count - len(values)
    return np.append(values, [values[-1] if len(values) else 0.0] * missing) if missing else values
