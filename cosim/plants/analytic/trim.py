"""Trim: the inputs, and if need be the state, at which a motion goes on unchanged.

A motion is steady if no rate and no actuator level changes, now or further along it. Positions
on which nothing depends, such as a wheel's angle, may advance.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import numpy as np

from cosim.base.signals import Array, Reading, Signal
from cosim.mechanism.effects import slow_states
from cosim.mechanism.elements.rotor import Rotor
from cosim.plants.analytic.linearisation import DesignModel, LinearModel, OperatingPoint
from cosim.plants.analytic.resting import unmodelled_contacts
from cosim.robot.interface import Robot, is_servo

_STEADY = 1e-7  # the largest acceleration that counts as none, in SI units
_LATER = 0.37  # [s] at which the motion is checked again; no round share of a turn
# How much more readily a solution changes an input than the state.
_CHEAP = 1e3
# Levenberg-Marquardt's, per unit of error. Equations that repeat each other at the solution differ
# slightly away from it, and undamped steps would go far to satisfy that difference.
_DAMPING = 1e-2


@dataclass(frozen=True, eq=False)
class Trim:
    """`residual` is the fastest change of a signal that should be constant: that of `signal`."""

    point: OperatingPoint
    residual: float
    signal: Signal | None

    @property
    def steady(self) -> bool:
        return self.residual <= _STEADY

    @property
    def unrest(self) -> str:
        if self.signal is None:
            return ""
        return f"{self.signal.name} changes by {self.residual:.3g} {self.signal.unit} per second"


def is_rate(signal: Signal) -> bool:
    return signal.unit.endswith("/s")


def trim(design: DesignModel, near: Reading, given: Collection[str] | None = None) -> Trim:
    """Keep the signals `given` (by default all), and move the others only if inputs fall short.

    Where nothing steady is found, the result is `near`, with the inputs that do best there.
    """
    robot = design.robot
    own = {signal.name for signal in robot.signals}
    stages = [own | set(given or ())]
    if given is not None:
        rates = {signal.name for signal in robot.signals if is_rate(signal)}
        stages += [rates | set(given), set(given)]
    for held, guess in product(stages, _guesses(robot, near, given or ())):
        if (found := _solve(design, guess, held)) and (result := _judged(design, found)).steady:
            return result
    return _judged(design, _unwrapped(robot, design.balance(near), near))


def _guesses(robot: Robot, near: Reading, given: Collection[str]) -> list[Reading]:
    """A propeller's thrust has no slope at rest, so a search from there would never start it."""
    levels = (robot.levels[a.name].name for a in robot.mechanism.actuators if isinstance(a, Rotor))
    turning = {name: 0.5 for name in levels if name not in given and not near[name]}
    return [near, robot.reading(list((dict(near) | turning).values()))] if turning else [near]


def linear_at(design: DesignModel, point: OperatingPoint) -> LinearModel:
    """Linearise, with positions first and a wheeled robot's speed as its first rate."""
    signals = design.robot.signals
    first = [signal.name for signal in signals if not is_rate(signal)]
    if design.robot.mechanism.wheels:
        # Rolling ties sideways and upward speeds to the turning rates, which say more.
        rates = [signal.name for signal in signals if is_rate(signal)]
        first += [name for name in rates if name == "speed"]
        first += [name for name in rates if name in ("wx", "wy", "wz")]
    return design.linearize(point, first)


def shortcomings(design: DesignModel, result: Trim, linear: LinearModel) -> list[str]:
    """Every reason why this linear model does not describe motion near its operating point."""
    robot, point = design.robot, result.point
    found = [] if design.missing else unmodelled_contacts(robot, point.measurements, result.steady)
    if not result.steady:
        found.append(
            f"the operating point is not steady: {result.unrest}. The eigenvalues say nothing of "
            "stability. Give a steady point under [trim], naming only the signals to hold."
        )
    else:
        later = design.linearize(_later(design, point), linear.states)
        size = 1e-6 * (1 + np.abs(linear.A).max(initial=0))
        if later.states != linear.states or not np.allclose(later.A, linear.A, 0, size):
            found.append(
                "A holds for an instant only, since the robot turns against the axes of its "
                "signals. Give a point at rest or on a straight line under [trim]."
            )
    for actuator, signal in zip(robot.mechanism.actuators, robot.inputs, strict=True):
        (low, high), needed = actuator.bounds, point.inputs[signal.name]
        if not low - 1e-9 <= needed <= high + 1e-9:
            found.append(
                f"this point needs {signal.name} = {needed:.4g}, outside its range of {low:g} "
                f"to {high:g}. Raise the limit, or change [trim]."
            )
    if any(is_rate(signal) and signal.name in linear.states for signal in robot.signals):
        found += jolts(robot)
    return found


def jolts(robot: Robot) -> list[str]:
    """A warning that a linearisation of `exact` has no term for a step in a servo's rate."""
    names = [a.name for a in robot.mechanism.actuators if is_servo(a) and not a.lag]
    if not names:
        return []
    listed, key = ", ".join(map(repr, names)), names[0] if len(names) == 1 else "NAME"
    subject = f"the servo {listed}" if len(names) == 1 else f"each of the servos {listed}"
    return [
        f"{subject} has no lag, so the linear model leaves out any jolt that a change of its rate "
        f"gives the other bodies. Set actuators.{key}.lag."
    ]


def _constant(robot: Robot) -> list[int]:
    own, slow, signals = (
        len(robot.signals),
        slow_states(robot.mechanism),
        enumerate(robot.measurements),
    )
    return [i for i, s in signals if (i >= own or is_rate(s)) and s.name not in slow]


def differences(robot: Robot, y: Array, origin: Array) -> Array:
    """y − origin, with each angle that wraps taken the short way round."""
    wraps = np.array([signal.wraps for signal in robot.measurements])
    apart: Array = y - origin - math.tau * wraps * np.round((y - origin) / math.tau)
    return apart


def _solve(design: DesignModel, near: Reading, held: Collection[str]) -> OperatingPoint | None:
    robot, wanted = design.robot, np.asarray(near)
    held = {*held, *slow_states(robot.mechanism)} - set(design.missing)
    kept = [i for i, signal in enumerate(robot.measurements) if signal.name in held]
    still, start = _constant(robot), design.balance(near)
    point = np.concatenate([start.state, start.inputs])
    ease = np.ones(len(point))
    driven = len(robot.inputs) + sum(bool(a.lag) for a in robot.mechanism.actuators)
    ease[len(point) - driven :] = _CHEAP
    for _ in range(40):
        (y, rates, residuals), (dy, drates, dresiduals) = design.expand(point)
        error = np.concatenate([differences(robot, y, wanted)[kept], rates[still], residuals])
        slopes = np.vstack([dy[kept], drates[still], dresiduals])
        if not (np.isfinite(error).all() and np.isfinite(slopes).all()):
            return None
        if np.abs(error).max(initial=0) < 1e-10:
            return _unwrapped(robot, design.named(point), near)
        brake = _DAMPING * np.linalg.norm(error) * np.eye(len(point))
        system, target = np.vstack([slopes * ease, brake]), np.pad(error, (0, len(point)))
        step = ease * np.linalg.lstsq(system, target, rcond=1e-13)[0]
        # Short strides, so that it finds the nearest equilibrium and not one a turn away.
        point = point - step / max(1.0, np.abs(step[: len(point) - driven]).max(initial=0) / 0.3)
    return None


def _unwrapped(robot: Robot, point: OperatingPoint, near: Reading) -> OperatingPoint:
    y = np.asarray(near) + differences(robot, np.asarray(point.measurements), np.asarray(near))
    return OperatingPoint(robot.reading(y.tolist()), point.rates, point.inputs, point.state)


def _later(design: DesignModel, point: OperatingPoint) -> OperatingPoint:
    """The same rates and inputs, with the positions that they lead to."""
    advance = _LATER * np.asarray(point.rates)
    advance[_constant(design.robot)] = 0
    advance[len(design.robot.signals) :] = 0
    state = design.state_at(np.asarray(point.measurements) + advance)
    return design.named(np.concatenate([state, point.inputs]))


def _judged(design: DesignModel, point: OperatingPoint) -> Trim:
    still = _constant(design.robot)
    if not still:
        return Trim(point, 0.0, None)
    rates = np.abs(np.asarray(point.rates))[still]
    if rates.max() <= _STEADY:
        rates = np.maximum(rates, np.abs(np.asarray(_later(design, point).rates))[still])
    return Trim(point, float(rates.max()), design.robot.measurements[still[int(rates.argmax())]])
