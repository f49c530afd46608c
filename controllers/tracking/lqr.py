"""Time-varying LQR along a path or a joint trajectory, for any robot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from cosim.base.errors import InputError
from cosim.base.gains import Gains
from cosim.base.signals import Array, Reading
from cosim.base.units import show
from cosim.control.controller import Setup
from cosim.control.readings import needed_values
from cosim.controllers.design import discretise
from cosim.controllers.lqr import (
    INDIFFERENT,
    checked_scales,
    default_scales,
    input_scales,
    tunable_scales,
)
from cosim.controllers.paths.waypoints import steering
from cosim.controllers.tracking.design_robot import (
    spinning_joints,
    with_smooth_friction,
    without_dry_friction,
)
from cosim.controllers.tracking.local_model import Local, LocalModels
from cosim.controllers.tracking.planning import Goal, plan
from cosim.mechanism.elements.actuators import Switch
from cosim.plants.analytic.trim import is_rate, jolts, linear_at, trim
from cosim.robot.interface import Robot
from cosim.robot.measurements import prescribed_motions

_TRACKED = {"m": 0.1, "rad": 0.2}  # the default scales of what the path names
_KNOT = 0.02  # [s] between the plan's knots
_MOST_KNOTS = 30_000
_AFTER = 3.0  # [s] for which the design runs on past the end, so that the gains do not fade


class _Plan(NamedTuple):
    times: Array
    knots: list[Local]
    scales: Array  # by default, of the measurements and the inputs


# A controller is built once to check it and again for each run, and planning takes seconds.
_plans: WeakKeyDictionary[Setup, _Plan] = WeakKeyDictionary()


class TrackingLQR:
    """Plans the motion and the inputs that follow [path], and holds the robot to them by LQR.

    `scales` gives, by signal or input, the deviation from the plan that costs as much as each
    other's.
    """

    def __init__(self, setup: Setup, scales: Mapping[str, object] | None = None) -> None:
        robot = setup.robot
        if not robot.inputs:
            raise InputError(
                "tracking-lqr has no input to use. Add one, such as [actuators.JOINT]."
            )
        chosen = checked_scales(scales or {}, robot)
        if setup not in _plans:
            _plans[setup] = _planned(setup)
        times, knots, usual = _plans[setup]
        signals, count = (*robot.measurements, *robot.inputs), len(robot.measurements)
        sizes = np.array([chosen.get(s.name, size) for s, size in zip(signals, usual, strict=True)])
        self.tunable = tunable_scales(
            robot, {s.name: v for s, v in zip(signals, sizes, strict=True)}
        )
        self._period, self._step = setup.period, times[1]
        self._gains = _gains(knots, sizes[:count], sizes[count:], self._step, setup.period)
        note = "These hold at the start, and change along the path."
        self.feedback_gains = Gains.of(robot.inputs, robot.measurements, self._gains[0], note)
        largest = np.abs(self._gains).max(axis=(0, 1))
        self._needed = np.flatnonzero(largest > 1e-9 * largest.max()).tolist()
        points = np.array([knot.point for knot in knots])
        t = np.arange(round(setup.duration / setup.period) + 1) * setup.period
        self._states = CubicSpline(times, points[:, :count])(t)
        # A command is held, so it should suit the middle of its period.
        midway = t + setup.period / 2
        self._inputs = np.column_stack([np.interp(midway, times, u) for u in points.T[count:]])

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> Array:
        tick = min(round(t / self._period), len(self._states) - 1)
        knot = min(int(t / self._step), len(self._gains) - 2)
        share = min(t / self._step - knot, 1.0)
        gains = (1 - share) * self._gains[knot] + share * self._gains[knot + 1]
        inputs: Array = self._inputs[tick] - gains @ (
            needed_values(y, self._needed) - self._states[tick]
        )
        return inputs


def _planned(setup: Setup) -> _Plan:
    robot, path, request = setup.robot, setup.reference, setup.trim
    if path is None:
        raise InputError("tracking-lqr has no path to follow. Add [path], or use lqr.")
    if motions := prescribed_motions(robot):
        raise InputError(
            f"tracking-lqr cannot plan around the prescribed motion of {motions[0].joint!r}. Give "
            "that joint an actuator and a path, or use computed-torque."
        )
    if switches := [a.label for a in robot.mechanism.actuators if isinstance(a, Switch)]:
        raise InputError(
            f"tracking-lqr cannot work a switch. Remove actuators.{switches[0]}.enable."
        )
    tracked = {s.name: s.unit for s in robot.signals if s.name in path and not is_rate(s)}
    if not tracked:
        raise InputError("the path names no position of this robot. Give [path.joints.NAME].")
    if (pieces := max(math.ceil(setup.duration / _KNOT - 1e-9), 3)) > _MOST_KNOTS:
        raise InputError(f"tracking-lqr plans {_MOST_KNOTS * _KNOT:g} s at most. Shorten the run.")
    design = replace(setup, robot=without_dry_friction(robot)).model()
    steady = trim(design, *((request.near, request.given) if request else (setup.start, ()))).point
    linear, names = linear_at(design, steady), setup.start.keys()
    if any(is_rate(s) and s.name in linear.states for s in robot.signals) and jolts(robot):
        raise InputError(f"tracking-lqr cannot be designed, because {jolts(robot)[0]}")

    usual = default_scales(robot, names)
    spinning = [joint for joint in spinning_joints(robot) if joint in names]
    usual |= {f"{joint}_rate": INDIFFERENT for joint in spinning if f"{joint}_rate" in names}
    usual |= dict.fromkeys(spinning, INDIFFERENT)
    usual |= {name: _TRACKED.get(unit, 1.0) for name, unit in tracked.items()}
    sizes = np.array(list(usual.values()))
    c, d = linear.C / sizes[:, None], linear.D / sizes[:, None]
    efforts = np.array(input_scales(robot, linear.A, linear.B, c, d))
    regular = np.concatenate([steady.measurements, steady.inputs])
    frozen = [names.index(joint) for joint in spinning if joint not in tracked]
    yielding = np.append(sizes, INDIFFERENT * efforts)
    models = LocalModels(design, regular, yielding, frozen)

    times = np.linspace(0, setup.duration, pieces + 1)
    aim = np.tile(regular, (len(times), 1))
    for name, values in _aims(setup, models.at(regular), times).items():
        aim[:, names.index(name)] = values
    goal = Goal(
        aim,
        scales=np.append(sizes, 10 * efforts),
        tracked=[names.index(name) for name in tracked],
        haste=efforts / _KNOT,
        strides=np.append(np.maximum(sizes, 0.5), 10 * efforts),
        step=times[1],
    )
    loaded = None
    if rubbing := with_smooth_friction(robot):
        loaded = LocalModels(replace(setup, robot=rubbing).model(), regular, yielding, frozen)
    knots = plan(models, goal, loaded)
    points = np.array([knot.point for knot in knots])
    for name, unit in tracked.items():
        misses = np.abs(points - aim)[:, names.index(name)]
        if misses.max() > usual[name]:
            raise InputError(
                f"the model cannot follow this path: at best, {name} is {show(misses.max(), unit)} "
                f"off at {times[misses.argmax()]:.3g} s. Change the path, or add an actuator."
            )
    _check_inputs(robot, times, points[:, len(names) :])
    return _Plan(times, knots, np.append(np.where(sizes < INDIFFERENT, sizes, np.inf), efforts))


def _aims(setup: Setup, steady: Local, times: Array) -> dict[str, Array]:
    """By measurement, what the path says of it."""
    path, start, names = setup.reference, setup.start, setup.start.keys()
    assert path
    t = np.arange(len(path.table)) * setup.period
    aims = {name: CubicSpline(t, path[name])(times) for name in names if name in path}
    rolls = setup.robot.mechanism.wheels and {"vx", "vy", "speed", "heading"} <= set(names)
    if rolls and "heading" not in aims and {"vx", "vy"} <= set(aims):
        velocity = np.array([aims["vx"], aims["vy"]])
        turning = steering(velocity, np.gradient(velocity, times, axis=1), start["heading"])
        aims["heading"] = turning["heading"]
    if rolls and "heading" in aims:
        # A path's heading is the way that it goes, and a robot may roll along its own y.
        vx, vy, speed, heading = map(names.index, ("vx", "vy", "speed", "heading"))
        ahead = math.atan2(steady.allowed[vy, speed], steady.allowed[vx, speed])
        aims["heading"] -= ahead - steady.point[heading]
    if "heading" in aims:
        aims["heading"] -= math.tau * round((aims["heading"][0] - start["heading"]) / math.tau)
    if "vx" in names and not setup.robot.mechanism.wheels:
        aims.pop("speed", None)  # the robot's is along its heading, and the path's along the path
    rates = {"x": "vx", "y": "vy", "z": "vz", "heading": "wz"}
    for name, values in list(aims.items()):
        rate = f"{name}_rate" if f"{name}_rate" in names else rates.get(name)
        if rate in names and rate not in aims:
            aims[rate] = np.gradient(values, times, edge_order=2)
    return aims


def _check_inputs(robot: Robot, times: Array, inputs: Array) -> None:
    for actuator, signal, u in zip(robot.mechanism.actuators, robot.inputs, inputs.T, strict=True):
        low, high = actuator.bounds
        worst = int(np.maximum(low - u, u - high).argmax())
        if not low - 1e-6 <= u[worst] <= high + 1e-6:
            raise InputError(
                f"at {times[worst]:.3g} s this path needs {signal.name} = {u[worst]:.4g}, outside "
                f"its range of {low:g} to {high:g}. Slow the path, or raise the limit."
            )


def _gains(
    knots: Sequence[Local], scales: Array, efforts: Array, step: float, period: float
) -> Array:
    """At each knot, from the measurements' deviations to the inputs', for a command that is held.

    The Riccati equation runs backwards at the control rate, with the nearest knot's model.
    """
    count, q, r = len(scales), np.diag(scales**-2), np.diag(efforts**-2)
    value = np.zeros_like(q)
    gains: NDArray[np.floating] = np.zeros((len(efforts), count))
    found, tick = [], round(((len(knots) - 1) * step + _AFTER) / period)
    for index, knot in reversed(list(enumerate(knots))):
        # A δz from the measurements, with the inputs as they were, and one from the inputs.
        kept = (knot.allowed - knot.b @ knot.allowed[count:])[:, :count]
        moves = discretise(knot.a, knot.b, period)[0][:count]
        a, b, cost = moves @ kept, moves @ knot.b, kept[:count].T @ q @ kept[:count]
        while tick * period >= (index - 0.5) * step:
            gains = np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a)
            closed = a - b @ gains
            value = cost + closed.T @ value @ closed + gains.T @ r @ gains
            tick -= 1
        found.append(gains)
    return np.array(found[::-1])
