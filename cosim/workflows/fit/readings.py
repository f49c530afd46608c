"""What a log may have measured: the robot's measurements, its elements' outputs, and IMUs."""

from typing import NamedTuple

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Scalar, Signal
from cosim.control.sensing.sensors import Imu
from cosim.mechanism.pose import ORIGIN, Pose, Vector
from cosim.plants.analytic.model import Model
from cosim.robot.coverage import missing_signals
from cosim.robot.measurements import motion_at
from cosim.scenario.scenario import BuiltScenario
from cosim.symbolic.expressions import constant, entries

_IMU_UNITS = {"w": "rad/s", "a": "m/s^2"}


class Gauge(NamedTuple):
    """How a signal is read from a model."""

    name: str
    kind: str  # "measurement", "output", or an IMU's "w" or "a"
    link: str = ""
    at: Vector = ORIGIN
    axis: int = 0


class Readable(NamedTuple):
    signal: Signal
    gauge: Gauge


def readable(scenario: BuiltScenario, model: str) -> dict[str, Readable]:
    """By name. A link with no IMU under `[[sensors]]` may have one at its origin."""
    robot, missing = scenario.robot, missing_signals(scenario.robot, model)
    found = [Readable(s, Gauge(s.name, "measurement")) for s in robot.measurements]
    if model == "exact":
        found += [Readable(s, Gauge(s.name, "output")) for s in robot.diagnostics]
    mounts = {f"{link.name}_imu": (link.name, ORIGIN) for link in robot.mechanism.links}
    sensors = scenario.sensing.sensors if scenario.sensing else ()
    mounts |= {s.name: (s.link, s.at) for s in sensors if isinstance(s, Imu)}
    for sensor, mount in () if missing else mounts.items():
        for kind, unit in _IMU_UNITS.items():
            for axis, letter in enumerate("xyz"):
                name = f"{sensor}_{kind}{letter}"
                gauge = Gauge(name, kind, *mount, axis)
                found.append(Readable(Signal(name, unit, "diagnostic"), gauge))
    return {each.signal.name: each for each in found if each.signal.name not in missing}


def expressions(model: Model, gauge: Gauge) -> list[Scalar]:
    """What a gauge needs beside the measurements.

    An accelerometer gives the change of velocity since its sample before, as cosim's own does. It
    needs the velocity, its axis in the world, and gravity along that.
    """
    if gauge.kind == "measurement":
        return []
    if gauge.kind == "output":
        for signal, value in model.diagnostics.items():
            if signal.name == gauge.name:
                return [value]
        raise InputError(f"with these values the model has no {gauge.name}. Start them above 0.")
    frame = motion_at(model.robot, model.measurements).link(gauge.link).moved(Pose(gauge.at))
    axis = frame.rotation[:, gauge.axis]
    if gauge.kind == "w":
        return [ca.dot(axis, frame.angular_velocity)]
    gravity = ca.dot(axis, constant(model.robot.mechanism.world.gravity))
    return [*entries(frame.velocity), *entries(axis), gravity]
