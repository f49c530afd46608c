"""Warnings for a run that went past what the robot's file allows."""

from collections.abc import Iterator, Mapping

import numpy as np

from cosim.base.recording import Recording
from cosim.robot.generic.parametric import ParametricRobot
from cosim.robot.interface import Robot


def passed_bounds(robot: Robot, runs: Mapping[str, Recording]) -> Iterator[str]:
    """One for each bound, from the first run that passed it."""
    units = {signal.name: signal.unit for signal in robot.signals}
    for name, most, why in robot.bounds if isinstance(robot, ParametricRobot) else ():
        for plant, run in runs.items():
            if name not in units or name not in run:
                continue
            if (past := np.flatnonzero(np.abs(run[name]) > most)).size:
                yield (
                    f"On {plant} at {run.t[past[0]]:.4g} s, {name!r} passed ±{most:.4g} "
                    f"{units[name]}, {why}"
                )
                break
