"""A measured log's file, read as the signals of a scenario's robot."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import scipy

from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.signals import Array
from cosim.base.spec import to_document
from cosim.control.sensing.sensors import Imu
from cosim.logs.attitude import QUATERNION, Attitude
from cosim.logs.layout import read_layout
from cosim.logs.log import Log
from cosim.logs.reading import Wanted, read_file
from cosim.logs.spikes import IN_A_GYRO, IN_A_STATE
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import BuiltScenario

_MOST_TICKS = 5_000_000
_IMU = {f"{kind}{a}": unit for kind, unit in (("w", "rad/s"), ("a", "m/s^2")) for a in "xyz"}


def read_logs(scenario: BuiltScenario, path: Path, test: bool = False) -> list[Log]:
    """One log for each piece of the file. Inputs are as logged, and not yet clipped to limits."""
    layout = read_layout(Section(to_document(scenario.spec)), path, test)
    units = measurable(scenario)
    for table in layout.offsets:
        table.only(units, "measured signal")
    logs = read_file(path, _wanted(scenario), layout)
    for log in logs:
        t = max((channel.t for channel in log.measured.values()), key=len)
        if log.duration * scenario.rate > _MOST_TICKS or (
            len(t) > 1 and np.median(np.diff(t)) >= 1
        ):
            raise InputError(
                f"{log.source}: its {len(t)} rows span {log.duration:.6g} s, too long to follow. "
                'If time is not in seconds, say so in the header, as in "t [ms]", or give the unit '
                "of t in [log.columns]."
            )
    return [_without_offsets(log, layout.offsets, units) for log in logs]


def measurable(scenario: BuiltScenario) -> dict[str, str]:
    """The unit of each signal that a log may measure."""
    robot = scenario.robot
    sensors = scenario.sensing.sensors if scenario.sensing else ()
    imus = [sensor.name for sensor in sensors if isinstance(sensor, Imu)]
    imus += [f"{link.name}_imu" for link in robot.mechanism.links]
    inertial = {f"{imu}_{axis}": unit for imu in imus for axis, unit in _IMU.items()}
    return {
        s.name: s.unit for s in (*robot.measurements, *robot.element_signals.outputs)
    } | inertial


def _without_offsets(log: Log, tables: Sequence[Section], units: Mapping[str, str]) -> Log:
    measured = dict(log.measured)
    for name, channel in log.measured.items():
        if offset := sum(table.number(name, units[name], 0.0) for table in tables if name in table):
            measured[name] = replace(channel, values=channel.values - offset)
    return replace(log, measured=measured)


def _wanted(scenario: BuiltScenario) -> Wanted:
    robot = scenario.robot
    states = {signal.name: signal.unit for signal in robot.measurements}
    outputs = {signal.name: signal.unit for signal in robot.element_signals.outputs}
    inertial = {n: unit for n, unit in measurable(scenario).items() if n not in states | outputs}
    gyros = [name for name, unit in inertial.items() if unit == "rad/s"]
    inputs = {signal.name: signal.unit for signal in robot.inputs}
    is_free = robot.mechanism.world.floating and not set(QUATERNION) & {*states, *inputs}
    return Wanted(
        inputs,
        states | outputs | inertial,
        usual=[signal.name for signal in robot.signals],
        # In a force, a current or an acceleration, a real impact looks just like a spike.
        smooth=dict.fromkeys(states, IN_A_STATE) | dict.fromkeys(gyros, IN_A_GYRO),
        attitude=partial(_attitude, robot) if is_free else None,
    )


def _attitude(robot: Robot) -> Attitude:
    """Find which signals turn the root, and in what order, by trying them."""
    names, angle = [signal.name for signal in robot.measurements], 0.3

    rotation = scipy.spatial.transform.Rotation

    def turned(rows: Array) -> scipy.spatial.transform.Rotation:
        return rotation.from_quat(configurations(robot, rows)[:, [4, 5, 6, 3]])

    alone = angle * np.eye(len(names))
    turns = turned(alone).as_rotvec()
    places = {
        axis: place
        for place, turn in enumerate(turns)
        for axis, unit in zip("XYZ", np.eye(3), strict=True)
        if np.allclose(turn, angle * unit)
    }
    if len(places) == 3:
        together = turned(alone[list(places.values())].sum(axis=0, keepdims=True))
        for axes in map("".join, permutations("XYZ")):
            if (together * rotation.from_euler(axes, [angle] * 3).inv()).magnitude()[0] < 1e-9:
                return Attitude(axes, tuple(names[places[axis]] for axis in axes))
    raise InputError(
        "this robot's attitude is not three angles, so a quaternion cannot give it. Set qw = false "
        "in [log.columns], and log its own signals."
    )
