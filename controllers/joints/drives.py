"""A robot's driven joints: what each is to follow, and the command that gives an effort."""

import math
from collections.abc import Sequence

import numpy as np

from cosim.base.errors import InputError
from cosim.base.gains import Gains
from cosim.base.signals import Array, Reading, Signal
from cosim.control.controller import Setup
from cosim.mechanism.elements.actuators import JointDrive, Motor, Switch
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.servo import PositionServo


class Drives:
    """Arrays have one entry for each of `names`.

    Within its limits, a drive gives an effort at the command
    per_effort × effort + per_position × position + per_rate × rate.
    An ideal rate servo, which finds its own effort, has a `per_effort` of zero.
    """

    def __init__(self, setup: Setup, controller: str) -> None:
        mechanism, measured = setup.robot.mechanism, setup.start.keys()
        actuators = mechanism.actuators
        self.elements = [a for a in actuators if isinstance(a, JointDrive)]
        self.names = [drive.name for drive in self.elements]
        if not self.names:
            raise InputError(f"{controller} has no joint to drive. Add [actuators.JOINT].")
        for other in actuators:
            if not isinstance(other, Motor | PositionServo | DCMotor | Switch):
                raise InputError(
                    f"{controller} drives joints by motors and servos, and {other.label!r} is "
                    "neither. Remove it, or use tracking-lqr."
                )
        for name in self.names:
            if not {name, f"{name}_rate"} <= set(measured):
                raise InputError(
                    f"{controller} needs the signals {name} and {name}_rate, which this robot "
                    "lacks. Choose another controller."
                )
        self._places = [actuators.index(drive) for drive in self.elements]
        self._inputs = np.ones(len(actuators))  # the rest are switches, which stay on
        self.inputs = [setup.robot.inputs[place] for place in self._places]
        self.units = [mechanism.joint(name).unit for name in self.names]
        laws = np.array([_law(drive) for drive in self.elements])
        self.per_effort, self.per_position, self.per_rate, self._overrun = laws.T
        self._low, self._high = np.array([drive.bounds for drive in self.elements]).T
        self._envelopes = [_envelope(drive) for drive in self.elements]
        self._period = setup.period
        self.course = _course(setup, self.names, controller)

    def read(self, y: Reading) -> tuple[Array, Array]:
        """The positions and the rates."""
        names = self.names
        return np.array([y[n] for n in names]), np.array([y[f"{n}_rate"] for n in names])

    def wanted(self, t: float) -> tuple[Array, Array]:
        """Rows of positions, rates and accelerations: now, and midway through the held command."""
        last = len(self.course) - 1
        tick = min(round(t / self._period), last)
        return self.course[tick], (self.course[tick] + self.course[min(tick + 1, last)]) / 2

    def command(self, effort: Array, position: Array, rate: Array) -> Array:
        effort = np.where(effort * rate < 0, self._overrun * effort, effort)
        moving: Array = self.per_position * position + self.per_rate * rate
        command: Array = self.per_effort * effort + moving
        return command

    def saturation(self, command: Array, position: Array, rate: Array) -> Array:
        """1 or −1 where a command asks for more than its drive can give that way, or else 0."""
        pushing = command - self.per_position * position - self.per_rate * rate
        ahead = rate * np.sign(pushing)
        most = [np.interp(v, *envelope) for v, envelope in zip(ahead, self._envelopes, strict=True)]
        weak = (self.per_effort > 0) & (np.abs(pushing) / most > self.per_effort)
        clipped = command - np.clip(command, self._low, self._high)
        return np.sign(np.where(clipped, clipped, weak * pushing))

    def gains(self, kp: Array, ki: Array, kd: Array, note: str) -> Gains:
        """From three matrices, each with a row for each input and a column for each joint."""
        kinds = ("", ""), ("_integral", " s"), ("_rate", "/s")
        joints = list(zip(self.names, self.units, strict=True))
        signals = [Signal(name + end, unit + per) for end, per in kinds for name, unit in joints]
        return Gains.of(self.inputs, signals, np.hstack([kp, ki, kd]), note)

    def all_inputs(self, command: Array) -> Array:
        inputs = self._inputs.copy()
        inputs[self._places] = command
        return inputs


def _law(drive: JointDrive) -> tuple[float, float, float, float]:
    """The three factors, and the share of the effort that it takes when the load drives."""
    if isinstance(drive, Motor):
        return (1, 0, 0, 1) if drive.mode == "torque" else (0, 0, 1, 1)
    if isinstance(drive, PositionServo):
        return 1 / drive.kp, 1, drive.kd / drive.kp, 1
    assert isinstance(drive, DCMotor)
    if not drive.sets_voltage:
        if drive.kp:
            return 1 / drive.kp, 1, (drive.kd or 0) / drive.kp, 1
        return (1 / drive.kd, 0, 1, 1) if drive.kd else (1, 0, 0, 1)
    constant, resistance, drag = drive.winding
    per_effort = resistance / (constant * drive.gear * drive.efficiency)
    per_rate = drive.gear * (constant + resistance * drag / constant)
    overrun = drive.efficiency * (drive.back_efficiency or drive.efficiency)
    if kp := drive.voltage_kp:
        return per_effort / kp, 1, (per_rate + (drive.voltage_kd or 0)) / kp, overrun
    return per_effort, 0, per_rate, overrun


def _envelope(drive: JointDrive) -> tuple[Array, Array]:
    """Rates, and the greatest effort at each."""
    corners = drive.envelope() if isinstance(drive, DCMotor) else [(0.0, drive.holding())]
    rates, efforts = np.array(corners).T
    return rates, np.clip(efforts, 1e-30, 1e30)


def _course(setup: Setup, names: Sequence[str], controller: str) -> Array:
    """By tick, the rows of `wanted`. A path written in Python may leave out the derivatives."""
    path, period = setup.reference, setup.period
    course = np.zeros((round(setup.duration / period) + 1, 3, len(names)))
    course[:, 0] = [setup.start[name] for name in names]
    if path is None:
        return course
    joints = {joint.name for joint in setup.robot.mechanism.movable_joints}
    if idle := [name for name in path.names if name in joints and name not in names]:
        raise InputError(
            f"the path moves {idle[0]!r}, which has no actuator. Add [actuators.{idle[0]}], or "
            "use tracking-lqr."
        )
    if not any(name in path for name in names):
        raise InputError(
            f"{controller} follows joints, and this path names none. Give [path.joints.NAME], or "
            "use tracking-lqr."
        )
    for index, name in enumerate(names):
        for order, key in enumerate((name, f"{name}_rate", f"{name}_acceleration")):
            if key in path:
                course[:, order, index] = path[key]
            elif order:
                course[:, order, index] = np.gradient(course[:, order - 1, index], period)
    return course


def checked_bandwidth(asked: float | None, most: float) -> float:
    """`most` [rad/s] is the highest that the sampling leaves well damped."""
    if asked is None:
        return min(20.0, most / 2)
    if not 0 < asked <= most:
        step = 10.0 ** (math.floor(math.log10(most)) - 2)
        raise InputError(
            f"bandwidth is {asked:g} rad/s. At this control rate it must be above 0 and at most "
            f"{math.floor(most / step) * step:g} rad/s. Change it, or raise controller.rate."
        )
    return asked
