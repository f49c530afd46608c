"""What a run asks of each motor: its effort and speed over time, its power and its energy."""

import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array, Signal
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.rotor import Rotor
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, entries
from cosim.symbolic.reuse import per_structure


@dataclass(frozen=True)
class Drive:
    """A motor, a servo, a prescribed motion or a propeller."""

    element: Element
    joint: str | None  # a propeller has none, and records its own speed
    effort: Signal | None  # the torque or force that it gives; a thruster has no shaft
    electrical: bool  # whether NAME_power is what it draws from its supply

    @property
    def name(self) -> str:
        return self.element.label

    @property
    def speed_unit(self) -> str:
        return "m/s" if self.effort and self.effort.unit == "N" else "rad/s"

    def envelope(self, run: Recording) -> tuple[tuple[float, float], ...]:
        """The corners (speed, greatest effort) of its limit. The last speed may be infinite."""
        if own := getattr(self.element, "envelope", None):
            on_battery = isinstance(self.element, DCMotor) and "battery_voltage" in run
            corners = own(float(run["battery_voltage"].max()) or math.inf) if on_battery else own()
            return tuple((float(speed), float(effort)) for speed, effort in corners)
        limit = getattr(self.element, "limit", math.inf)
        return ((0.0, limit), (math.inf, limit)) if limit < math.inf else ()

    @property
    def metric_units(self) -> dict[str, str]:
        """Those that are not statistics of one signal."""
        units = {"speed_peak": self.speed_unit, "shaft_power_peak": "W", "shaft_power_mean": "W"}
        units = (units if self.effort else {}) | {"energy": "J"}
        return {f"{self.name}_{key}": unit for key, unit in units.items()}


def drives(robot: Robot) -> list[Drive]:
    signals = {s.name: s for s in (*robot.measurements, *robot.inputs, *robot.diagnostics)}
    held = {signal.name for signal in robot.element_signals.efforts}
    found = []
    for element in robot.mechanism.acting:
        name, joint = element.label, getattr(element, "joint", None)
        efforts = [f"{name}_{key}" for key in ("net_torque", "net_force", "torque", "force")]
        effort = next((signals[each] for each in efforts if each in signals), None)
        if not (joint or isinstance(element, Rotor)):
            effort = None
        elif effort and effort.role == "input" and element.lag:
            effort = robot.levels[name]
        is_bare = isinstance(element, Rotor) and element.efficiency is None
        electrical = isinstance(element, Powered) and not is_bare
        if electrical or (effort and (element.input or effort.name in held)):
            found.append(Drive(element, joint, effort, electrical))
    return found


def is_ideal(drive: Drive) -> bool:
    """Whether it only passes on a commanded torque or rate, and so says nothing of hardware."""
    return isinstance(drive.element, Motor) and not drive.electrical


def effort_name(effort: Signal, run: Recording) -> str:
    """After a delay or a fault, what reaches the joint is not what was commanded."""
    applied = f"{effort.name}_applied"
    return applied if applied in run else effort.name


def duty(robot: Robot, drive: Drive, run: Recording) -> tuple[Array, Array] | None:
    """Its speed and its effort at each sample, if this plant gives both."""
    if drive.effort is None or drive.effort.name not in run:
        return None
    effort = run[effort_name(drive.effort, run)]
    if drive.joint is None:
        return run[f"{drive.name}_speed"], effort
    if drive.effort.role == "diagnostic" and len(effort) > 1 and not effort[0]:
        effort = _begun(effort)
    if not all(signal.name in run for signal in robot.measurements):
        return (run[f"{drive.joint}_rate"], effort) if f"{drive.joint}_rate" in run else None
    return joint_rates(robot, [drive.joint], run)[:, 0], effort


def duty_metrics(robot: Robot, drive: Drive, run: Recording) -> dict[str, float]:
    """`energy` is what it draws if it is electrical, and else the work that it does in driving."""
    if len(run.t) < 2:
        return {}
    values, periods = {}, np.diff(run.t)
    if drive.effort and (found := duty(robot, drive, run)):
        speed, effort = found
        # The power at each end of each period. A command holds through the period after it.
        at_end = effort[:-1] if drive.effort.role == "input" else effort[1:]
        ends = np.array([effort[:-1] * speed[:-1], at_end * speed[1:]])
        values = {
            "speed_peak": np.abs(speed).max(),
            "shaft_power_peak": np.abs(ends).max(),
            "shaft_power_mean": ends.mean(axis=0) @ periods / run.duration,
            "energy": np.maximum(ends, 0).mean(axis=0) @ periods,
        }
    if drive.electrical and f"{drive.name}_power" in run:
        values["energy"] = integral(run.t, run[f"{drive.name}_power"])
    return {f"{drive.name}_{key}": float(value) for key, value in values.items()}


def integral(t: Array, values: Array) -> float:
    """Over a run, of a signal that responds to the commands."""
    values = _begun(values)
    return float((values[:-1] + values[1:]) @ np.diff(t) / 2)


def _begun(values: Array) -> Array:
    """The first sample comes before any command or step, so the second speaks for it."""
    return np.concatenate([values[1:2], values[1:]])


def joint_rates(robot: Robot, joints: list[str], run: Recording) -> Array:
    """One column for each joint. A signal that a model does not give counts as zero."""
    measured = [run[s.name] if s.name in run else 0 * run.t for s in robot.measurements]
    return _joint_rates(robot, joints).each_row(np.column_stack(measured))


@per_structure
def _joint_rates(robot: Robot, joints: list[str]) -> Buffered:
    y = ca.SX.sym("y", len(robot.measurements))
    rates = robot.configure(robot.reading(entries(y))).rates
    return Buffered([y], [column(rates[name] for name in joints)])
