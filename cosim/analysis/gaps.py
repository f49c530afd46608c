"""How far a model's run is from the engine's."""

from collections.abc import Mapping

import numpy as np

from cosim.analysis.attitudes import attitude_gaps
from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.robot.interface import Robot

POSITION = "position"


def position_axes(robot: Robot) -> list[str]:
    """The measurements that make up "position"."""
    names = {signal.name for signal in robot.measurements}
    floating = robot.mechanism.world.floating
    return [axis for axis in "xyz" if floating and axis in names and POSITION not in names]


def gap_units(robot: Robot) -> dict[str, str]:
    """The unit of everything that can be compared."""
    position = {POSITION: "m"} if position_axes(robot) else {}
    return position | {signal.name: signal.unit for signal in (*robot.measurements, *robot.inputs)}


def differences(robot: Robot, model: Array, engine: Array) -> dict[str, Array]:
    """Model minus engine in the position and in each measurement, from rows of measurements."""
    names = (signal.name for signal in robot.measurements)
    found = dict(zip(names, (model - engine).T, strict=True))
    found.update(attitude_gaps(robot, model, engine))
    axes = [found[axis] for axis in position_axes(robot)]
    return ({POSITION: np.linalg.norm(axes, axis=0)} if axes else {}) | found


def run_differences(robot: Robot, model: Recording, engine: Recording) -> dict[str, Array]:
    """In everything that can be compared, over the time that both ran."""
    shared = min(len(model.t), len(engine.t))
    rows = (
        np.column_stack([run[signal.name][:shared] for signal in robot.measurements])
        for run in (model, engine)
    )
    inputs = {s.name: model[s.name][:shared] - engine[s.name][:shared] for s in robot.inputs}
    return differences(robot, *rows) | inputs


def gaps(
    robot: Robot, model: Recording, engine: Recording, tolerances: Mapping[str, float]
) -> dict[str, Gap]:
    found, t = run_differences(robot, model, engine), engine.t[: len(model.t)]
    return {
        name: gap_of(unit, t, np.ascontiguousarray(found[name]), tolerances.get(name))
        for name, unit in gap_units(robot).items()
    }


def gap_of(unit: str, t: Array, values: Array, tolerance: float | None = None) -> Gap:
    worst = int(np.argmax(np.abs(values)))
    rms = float(np.sqrt(np.mean(values**2)))
    return Gap(unit, t, values, float(abs(values[worst])), rms, float(t[worst]), tolerance)
