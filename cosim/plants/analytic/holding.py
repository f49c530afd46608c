"""Whether each motor can hold its load at rest."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import casadi as ca
import numpy as np

from cosim.base.signals import Reading
from cosim.base.units import show
from cosim.mechanism.elements.actuators import JointDrive, Motor
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.element import Transmission
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.trim import is_rate
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, evaluate

_STILL = 1e-6  # the largest acceleration that counts as none, in SI units


def weak_motors(robot: Robot, start: Reading, saturated: Collection[str]) -> Iterator[str]:
    """A warning for each motor that could not keep the robot still in its starting pose.

    Statics takes a derivation, so an ideal motor is checked only if it is among the `saturated`.
    """
    acting = robot.mechanism.acting
    battery = next((e for e in acting if isinstance(e, Battery)), None)
    strengths = {
        drive.name: drive.holding(_stall_voltage(drive, battery))
        for drive in acting
        if isinstance(drive, JointDrive)
        and (drive.name in saturated or not isinstance(drive, Motor))
    }
    if min(strengths.values(), default=math.inf) == math.inf:
        return
    for name, load in _loads_at_rest(robot, start).items():
        if load > (most := strengths.get(name, math.inf)) * (1 + 1e-9):
            unit = robot.effort(name).unit
            yield (
                f"The motor of {name!r} is too weak to hold its load at rest: the starting pose "
                f"takes {show(load, unit)}, and it holds {show(most, unit)}. Choose a stronger "
                "motor, or raise its gear or its limit."
            )


def _stall_voltage(drive: JointDrive, battery: Battery | None) -> float:
    """The most that a full battery can put across this winding alone."""
    if battery is None or not isinstance(drive, DCMotor):
        return math.inf
    ratio = battery.resistance / drive.winding.resistance
    # Past a ratio of one, the driver does best by taking the battery's greatest power.
    return battery.voltage / (1 + ratio if ratio <= 1 else 2 * math.sqrt(ratio))


def _loads_at_rest(robot: Robot, start: Reading) -> dict[str, float]:
    """By joint, beyond its own friction. Empty if the motors cannot hold the pose in one way."""
    mechanism = robot.mechanism
    names = [e.name for e in mechanism.acting if isinstance(e, JointDrive)]
    replaced = (JointDrive, Battery, Transmission)
    others = tuple(e for e in mechanism.elements if not isinstance(e, replaced))
    motors = tuple(Motor(name=name) for name in names)
    ideal = robot.replaced(
        mechanism=replace(mechanism, actuators=motors, elements=others, disturbances=())
    )
    at_rest = [0.0 if is_rate(s) else dict(start).get(s.name, 0.0) for s in ideal.measurements]
    design = DesignModel(exact_model(ideal))
    point = design.balance(ideal.reading(at_rest))
    _, (_, slopes, _) = design.expand(np.concatenate([point.state, point.inputs]))
    unrest = [point.rates[signal.name] for signal in ideal.signals if is_rate(signal)]
    shared = np.linalg.matrix_rank(slopes[:, -len(names) :]) < len(names)
    if shared or not np.abs(unrest).max(initial=0) < _STILL:
        return {}
    loads = dict(zip(names, np.abs(point.inputs).tolist(), strict=True))
    for name in loads.keys() & ideal.effects.frictions.keys():
        limit = ca.SX(ideal.effects.frictions[name][0])
        free = column(ca.symvar(limit))
        loads[name] -= float(evaluate(ca.substitute(limit, free, 0 * free))[0])
    return loads
