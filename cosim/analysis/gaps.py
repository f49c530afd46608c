"""How far a model's run is from the engine's."""

from collections.abc import Mapping

import numpy as np

from cosim.results.recording import Recording
from cosim.results.result import Gap
from cosim.robot import Robot
from cosim.signals import Array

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


def gaps(
    robot: Robot, model: Recording, engine: Recording, tolerances: Mapping[str, float]
) -> dict[str, Gap]:
    shared, axes = min(len(model.t), len(engine.t)), position_axes(robot)

    def difference(name: str) -> Array:
        if name == POSITION and axes:
            return np.asarray(np.linalg.norm([difference(axis) for axis in axes], axis=0))
        return model[name][:shared] - engine[name][:shared]

    return {
        name: gap_of(unit, engine.t[:shared], difference(name), tolerances.get(name))
        for name, unit in gap_units(robot).items()
    }


def gap_of(unit: str, t: Array, values: Array, tolerance: float | None = None) -> Gap:
    worst = int(np.argmax(np.abs(values)))
    rms = float(np.sqrt(np.mean(values**2)))
    return Gap(unit, t, values, float(abs(values[worst])), rms, float(t[worst]), tolerance)
