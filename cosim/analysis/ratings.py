"""Warnings for a run that went past what the robot's file or a motor's data sheet allows."""

from collections.abc import Iterator, Mapping

import numpy as np

from cosim.base.recording import Recording
from cosim.base.units import FREEZING
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.elements.dc_motor import DCMotor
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


def overheated(robot: Robot, runs: Mapping[str, Recording]) -> Iterator[str]:
    """One for each motor, from the first run in which its winding passed its maximum."""
    for motor in robot.mechanism.acting:
        if not isinstance(motor, DCMotor) or motor.max_temperature is None:
            continue
        name, most = f"{motor.name}_temperature", motor.max_temperature
        for plant, run in runs.items():
            if name in run and (past := np.flatnonzero(run[name] > most)).size:
                yield (
                    f"On {plant} at {run.t[past[0]]:.4g} s, the winding of {motor.name!r} passed "
                    f"its maximum of {most - FREEZING:.4g} °C, and reached "
                    f"{run[name].max() - FREEZING:.4g} °C. Lower its current_limit, or choose a "
                    "larger motor or gear."
                )
                break


def overloaded(robot: Robot, runs: Mapping[str, Recording]) -> Iterator[str]:
    """For a battery pulled below half its voltage, where more current gives less power."""
    for battery in (each for each in robot.mechanism.acting if isinstance(each, Battery)):
        volts, amps = f"{battery.label}_voltage", f"{battery.label}_current"
        for plant, run in runs.items():
            if volts not in run:
                continue
            if (past := np.flatnonzero(battery.resistance * run[amps] > run[volts])).size:
                yield (
                    f"On {plant} at {run.t[past[0]]:.4g} s, the load pulled the battery below half "
                    "its voltage. Real drivers would cut out, and the figures from there on are "
                    "unsure. Lower its resistance, or set the motors' current_limit."
                )
                break
