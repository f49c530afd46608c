"""`[[sensors]]`: what the controller has to go on."""

from collections.abc import Callable, Sequence
from typing import Any

from cosim.base.section import Section
from cosim.base.signals import Signal
from cosim.control.controller import Setup
from cosim.control.sensing.observer import Sensing
from cosim.control.sensing.sensors import Channel, Encoder, Imu, Level, Mocap, Sensor
from cosim.mechanism.pose import ORIGIN
from cosim.scenario.toml.estimators import read_estimator

_COMMON = ("kind", "name", "rate", "delay")
_ERRORS = ("noise", "bias", "quantisation")
_LARGEST_ERROR = 1e6


def read_sensing(top: Section, setup: Setup, seed: int) -> Sensing | None:
    """Without sensors there is no Sensing, and controllers see the true state."""
    tables = top.tables("sensors")
    if not tables:
        if top.table("estimator"):
            raise top.error("estimator", "there is nothing to estimate from. Add [[sensors]].")
        return None
    robot = setup.robot
    taken = {s.name for s in (*robot.measurements, *robot.inputs, *robot.diagnostics)}
    taken |= {"t", *(f"{signal.name}_estimate" for signal in robot.measurements)}
    sensors = []
    for table in tables:
        sensor = _KINDS[table.choice("kind", _KINDS)](table, setup)
        names = {sensor.name, *(channel.signal.name for channel in sensor.channels)}
        if names & taken:
            clash = min(names & taken)
            raise table.error(None, f'{clash!r} is taken. Give this sensor another name = "...".')
        taken |= names
        sensors.append(sensor)
    return Sensing(tuple(sensors), read_estimator(top, sensors, setup), setup, seed)


def _encoder(table: Section, setup: Setup) -> Sensor:
    table.only([*_COMMON, "joint", *_ERRORS])
    units = {joint.name: joint.unit for joint in setup.robot.mechanism.movable_joints}
    joint = table.choice("joint", units)
    common = _common(table, setup, f"{joint}_encoder")
    return Encoder(**common, joint=joint, channels=_channels(table, [common["name"]], units[joint]))


def _level(table: Section, setup: Setup) -> Sensor:
    table.only([*_COMMON, "actuator", *_ERRORS])
    actuator = table.choice("actuator", setup.robot.levels)
    common = _common(table, setup, f"{actuator}_sensed")
    channels = _channels(table, [common["name"]], setup.robot.levels[actuator].unit)
    return Level(**common, actuator=actuator, channels=channels)


def _imu(table: Section, setup: Setup) -> Sensor:
    parts = {
        "gyro": ("rad/s", ("wx", "wy", "wz")),
        "accelerometer": ("m/s^2", ("ax", "ay", "az")),
    }
    mounted, gravity = _mounted(table, setup, parts), setup.robot.mechanism.world.gravity
    return Imu(**mounted, period=mounted["every"] * setup.period, gravity=gravity)


def _mocap(table: Section, setup: Setup) -> Sensor:
    parts = {"position": ("m", ("x", "y", "z")), "attitude": ("rad", ("roll", "pitch", "yaw"))}
    return Mocap(**_mounted(table, setup, parts))


_KINDS: dict[str, Callable[[Section, Setup], Sensor]] = {
    "encoder": _encoder,
    "imu": _imu,
    "mocap": _mocap,
    "level": _level,
}


def _mounted(
    table: Section, setup: Setup, parts: dict[str, tuple[str, tuple[str, str, str]]]
) -> dict[str, Any]:
    """`parts` gives the unit and the channels of each of the sensor's inner tables."""
    table.only([*_COMMON, "link", "at", *parts])
    mechanism = setup.robot.mechanism
    link = table.choice("link", (link.name for link in mechanism.links), mechanism.root)
    common = _common(table, setup, f"{link}_{table.text('kind')}")
    channels: tuple[Channel, ...] = ()
    for key, (unit, axes) in parts.items():
        table.table(key).only(_ERRORS)
        channels += _channels(table.table(key), [f"{common['name']}_{a}" for a in axes], unit)
    return {**common, "link": link, "at": table.vector("at", "m", ORIGIN), "channels": channels}


def _common(table: Section, setup: Setup, default_name: str) -> dict[str, Any]:
    name, period = table.text("name", default_name), setup.period
    if "name" in table and not name.isidentifier():
        raise table.error("name", f"{name!r} cannot name a signal. Use letters, digits and _.")
    rate = table.number("rate", "Hz", 1 / period, "positive")
    if 1 / rate > setup.duration * (1 + 1e-9):
        raise table.error("rate", "the run would end before the first sample. Raise the rate.")
    every = max(1, round(1 / (rate * period)))
    if abs(every * rate * period - 1) > 1e-4:
        raise table.error(
            "rate",
            f"{rate:g} Hz does not divide the control rate of {1 / period:g} Hz. "
            f"Use {1 / (every * period):g} Hz, or change controller.rate.",
        )
    delay = table.number("delay", "s", 0.0, "non-negative")
    if delay >= setup.duration:
        raise table.error("delay", f'{delay:g} s outlasts the run. For milliseconds, write "5 ms".')
    ticks = round(delay / period)
    if abs(delay / period - ticks) > 1e-4:
        raise table.error(
            "delay",
            f"{delay:g} s is not a whole number of control periods. "
            f"Use {ticks * period:g} s, or change controller.rate.",
        )
    return {"name": name, "every": every, "delay": ticks}


def _channels(table: Section, names: Sequence[str], unit: str) -> tuple[Channel, ...]:
    noise = table.number("noise", unit, 0.0, "non-negative")
    step = table.number("quantisation", unit, 0.0, "non-negative")
    if isinstance(table.raw("bias", 0.0), list):
        biases = table.numbers("bias", unit, len(names))
    else:
        biases = (table.number("bias", unit, 0.0),) * len(names)
    if max(noise, step, *map(abs, biases)) > _LARGEST_ERROR:
        raise table.error(
            None, f"an error over {_LARGEST_ERROR:g} {unit} is no sensor's. Lower it."
        )
    return tuple(
        Channel(Signal(name, unit, "diagnostic"), noise, bias, step)
        for name, bias in zip(names, biases, strict=True)
    )
