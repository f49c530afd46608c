"""From the loop's rows to a Recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosim.analysis.metrics import TRACKING_ERROR, measure, tracked_axes
from cosim.measuring import configurations
from cosim.results.recording import Recording, Stop
from cosim.scenario.scenario import Scenario
from cosim.signals import Array, Signal

TIME = Signal("t", "s", "time")


def recording(
    scenario: Scenario,
    plant: str,
    diagnostics: Sequence[Signal],
    rows: Array,
    stop: Stop,
    cpu_seconds: float,
) -> Recording:
    """Each row holds the measurements, the diagnostics and the inputs."""
    robot, reference = scenario.robot_of(plant), scenario.setup.reference
    count = len(rows)
    own = dict(zip((*robot.measurements, *diagnostics, *robot.inputs), rows.T, strict=True))
    columns = {TIME: np.arange(count) / scenario.rate}
    columns |= {signal: own[signal] for signal in (*robot.measurements, *robot.inputs)}
    if reference:
        for signal in robot.measurements:
            if signal.name in reference:
                wanted = Signal(f"{signal.name}_ref", signal.unit, "reference")
                columns[wanted] = reference[signal.name][:count]
        if axes := tracked_axes(robot, reference):
            named = {signal.name: values for signal, values in own.items()}
            offsets = [named[axis] - reference[axis][:count] for axis in axes]
            columns[TRACKING_ERROR] = np.linalg.norm(offsets, axis=0)
    columns |= {signal: own[signal] for signal in diagnostics}
    run = Recording(
        plant=plant,
        signals=tuple(columns),
        data=np.column_stack(list(columns.values())),
        configuration=configurations(robot, rows[:, : len(robot.measurements)]),
        stop=stop,
        cpu_seconds=cpu_seconds,
    )
    asked = [name for expected in scenario.expectations.values() for name in expected.metrics]
    return replace(run, metrics=measure(robot, run, scenario.settle, asked))
