"""A measured log's file, read as the signals of a scenario's robot."""

import math
from pathlib import Path

import numpy as np

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError
from cosim.logs.log import Channel, Log
from cosim.scenario.scenario import BuiltScenario


def read_logs(scenario: BuiltScenario, path: Path, test: bool = False) -> list[Log]:
    """One log for each piece of the file. Inputs are as logged, and not yet clipped to limits."""
    robot = scenario.robot
    units = {"t": "s"} | {s.name: s.unit for s in (*robot.measurements, *robot.inputs)}
    table = read_table(path, units, ["t", *(signal.name for signal in robot.inputs)])
    table.check_increasing("t")
    columns, t = table.columns, table.columns["t"] - table.columns["t"][0]
    measured = {}
    for signal in robot.measurements:
        if (values := columns.get(signal.name)) is not None:
            wraps = signal.unit == "rad" and np.ptp(values) < 1.1 * math.tau
            measured[signal.name] = Channel(t, np.unwrap(values) if wraps else values)
    if not measured:
        names = ", ".join(signal.name for signal in robot.measurements)
        raise InputError(f"{path}: no column is a measurement. Add some of: {names}.")
    notes = (f"Ignored columns: {', '.join(table.ignored)}.",) if table.ignored else ()
    inputs = {signal.name: Channel(t, columns[signal.name]) for signal in robot.inputs}
    return [Log(str(path), inputs, measured, {}, notes)]
