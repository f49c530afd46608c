"""What a plan must stay within: the robot's own limits, and those that the scenario adds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import casadi as ca
import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Array, Scalar
from cosim.base.units import to_si
from cosim.control.dynamics import Dynamics
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, entries, function


@dataclass(frozen=True, eq=False)
class Limits:
    """Rows of (least, greatest). A plan may pass those of `signals` if it must, at a high cost."""

    inputs: Array
    signals: Array
    names: tuple[str, ...]  # of `signals`
    values: Scalar  # a function of (y, u) that gives those signals


def limits_of(
    robot: Robot, dynamics: Dynamics, asked: Mapping[str, object], margin: float
) -> Limits:
    """`margin` is the share of a joint's travel, or of a servo's torque, that is kept in hand."""
    if not isinstance(asked, Mapping):
        raise InputError("limits must be a table. Write [controller.limits], then name = size.")
    y, u = ca.SX.sym("y", len(robot.measurements)), ca.SX.sym("u", len(robot.inputs))
    reading = robot.reading(entries(y))
    values = dict(reading)
    values |= zip(dynamics.effort_limits, entries(dynamics.efforts(y, u)), strict=True)
    ranges = {name: (-most, most) for name, most in dynamics.effort_limits.items()}
    for joint in robot.mechanism.movable_joints:
        if joint.limits:
            values.setdefault(joint.name, robot.configure(reading).joints[joint.name])
            ranges[joint.name] = joint.limits
    ranges = {name: _narrowed(*each, margin) for name, each in ranges.items()}
    inputs = [signal.name for signal in robot.inputs]
    ranges |= zip(inputs, (each.bounds for each in robot.mechanism.actuators), strict=True)

    known = (*robot.measurements, *robot.element_signals.efforts, *robot.inputs)
    units = {s.name: s.unit for s in known if s.name in values or s.name in inputs}
    for name, typed in asked.items():
        if name not in units:
            raise unknown("signal or input", name, units)
        try:
            low, high = _range(typed, units[name])
        except InputError as error:
            raise InputError(f"the limit of {name}: {error}") from None
        own = ranges.get(name, (-math.inf, math.inf))
        ranges[name] = max(low, own[0]), min(high, own[1])
        if not ranges[name][0] < ranges[name][1]:
            raise InputError(
                f"the limit of {name} leaves nothing of its own range, {own[0]:.4g} to "
                f"{own[1]:.4g} {units[name]}. Widen it."
            )
    names = tuple(n for n, each in ranges.items() if n not in inputs and np.isfinite(each).any())
    return Limits(
        np.array([ranges[name] for name in inputs]),
        np.array([ranges[name] for name in names]).reshape(-1, 2),
        names,
        function([y, u], [column(values[name] for name in names)]),
    )


def _narrowed(low: float, high: float, margin: float) -> tuple[float, float]:
    room = margin * (high - low) / 2 if math.isfinite(high - low) else 0.0
    return low + room, high - room


def _range(typed: object, unit: str) -> tuple[float, float]:
    if isinstance(typed, list | tuple):
        raise InputError("give one size for both directions, or { min = ..., max = ... }.")
    if not isinstance(typed, Mapping):
        if not (size := to_si(typed, unit)) > 0:
            raise InputError("a size must be more than zero. For one side, write { min = ... }.")
        return -size, size
    for key in typed:
        if key not in ("min", "max"):
            raise unknown("key", key, ("min", "max"))
    low = to_si(typed["min"], unit) if "min" in typed else -math.inf
    high = to_si(typed["max"], unit) if "max" in typed else math.inf
    if not low < high:
        raise InputError("min must be less than max.")
    return low, high
