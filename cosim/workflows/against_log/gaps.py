"""A log as a run, and how far a plant is from it at the log's own times."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from cosim.analysis.gap import Gap
from cosim.analysis.gaps import POSITION, differences, gap_of, position_axes
from cosim.base.recording import LOG, Recording, Stop
from cosim.base.signals import Array
from cosim.logs.log import Channel, Log
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations
from cosim.workflows.against_log.state import held

_SLACK = 1e-9  # [s] of rounding in a clock


def aligned(robot: Robot, log: Log, lead: Recording) -> dict[str, Channel]:
    """The measured channels that a plant records too. Whole turns at the start are no gap."""
    turning = {s.name for s in robot.measurements if s.wraps}
    turning |= {j.name for j in robot.mechanism.joints if j.kind == "revolute" and not j.limits}
    found = {name: channel for name, channel in log.measured.items() if name in lead}
    for name in turning & found.keys():
        t, values = found[name].t, found[name].values
        turns = round((np.interp(t[0], lead.t, lead[name]) - values[0]) / math.tau)
        found[name] = Channel(t, values + math.tau * turns)
    return found


def as_run(
    robot: Robot, measured: Mapping[str, Channel], log: Log, lead: Recording, end: float
) -> tuple[Recording, list[str]]:
    """The log up to `end` [s], at the rows of its densest channel, and what its pose borrows.

    A part of the pose that was not logged is drawn as `lead` has it.
    """
    t = max((channel.t for channel in (measured or log.measured).values()), key=len)
    t = np.union1d(0.0, t[t <= end + _SLACK])
    columns = {"t": t} | {n: np.interp(t, each.t, each.values) for n, each in measured.items()}
    columns |= {name: held(channel, t) for name, channel in log.inputs.items()}
    signals = tuple(signal for signal in lead.signals if signal.name in columns)
    names = [signal.name for signal in robot.measurements]
    whole = np.column_stack(
        [columns[n] if n in columns else np.interp(t, lead.t, lead[n]) for n in names]
    )
    poses = configurations(robot, whole)
    nudged = configurations(robot, whole[0] + 0.01 * np.eye(len(names)))
    moves = np.abs(nudged - poses[0]).max(axis=1) > 1e-9
    borrowed = [n for n, moved in zip(names, moves, strict=True) if moved and n not in columns]
    data = np.column_stack([columns[signal.name] for signal in signals])
    return Recording(LOG, signals, data, poses, Stop("finished", float(t[-1])), 0.0), borrowed


def errors(
    robot: Robot, t: Array, rows: Array, measured: Mapping[str, Channel], given: Collection[str]
) -> dict[str, Channel]:
    """Plant minus log in the measurements `given`, from the plant's `rows` of all at times `t`."""
    names = [signal.name for signal in robot.measurements]
    logged = [name for name in names if name in measured and name in given]
    sound = int(np.cumprod(np.isfinite(rows).all(axis=1)).sum())
    if sound < 2:
        return {name: Channel(t[:1], np.zeros(1)) for name in logged}
    # Imported late: it is slow to load, and most comparisons have no log.
    from scipy.interpolate import CubicSpline

    # Straight lines between a plant's samples would show as a gap in a precise log.
    curve = CubicSpline(t[:sound], rows[:sound])
    found: dict[str, Channel] = {}
    axes = [axis for axis in position_axes(robot) if axis in logged]
    for name in logged:
        if name in found:
            continue
        own = measured[name].t
        at = own[own.searchsorted(t[0] - _SLACK) : own.searchsorted(t[sound - 1] + _SLACK)]
        together = [other for other in logged if np.array_equal(measured[other].t, own)]
        if len(axes) > 1 and axes[0] in together:
            together.append(POSITION)
        if not len(at):
            found |= {other: Channel(t[:1], np.zeros(1)) for other in together}
            continue
        ours = curve(at)
        theirs = ours.copy()
        for other in logged:
            theirs[:, names.index(other)] = np.interp(at, measured[other].t, measured[other].values)
        apart = differences(robot, ours, theirs, together)
        found |= {other: Channel(at, np.ascontiguousarray(v)) for other, v in apart.items()}
    return found


def log_gaps(
    robot: Robot,
    run: Recording,
    measured: Mapping[str, Channel],
    inputs: Mapping[str, Channel],
    tolerances: Mapping[str, float],
) -> dict[str, Gap]:
    """In every logged signal that the run has, over the time that both cover."""
    units = {POSITION: "m"} | {signal.name: signal.unit for signal in run.signals}
    columns, absent = {s.name: run[s.name] for s in run.signals}, np.zeros(len(run.t))
    rows = np.column_stack([columns.get(s.name, absent) for s in robot.measurements])
    found = errors(robot, run.t, rows, measured, units)
    for name, channel in {**measured, **inputs}.items():
        if name in run and name not in found:
            count = max(1, int(channel.t.searchsorted(run.duration + _SLACK)))
            at, own = channel.t[:count], Channel(run.t, run[name])
            ours = held(own, at) if name in inputs else np.interp(at, own.t, own.values)
            found[name] = Channel(at, ours - channel.values[:count])
    return {
        name: gap_of(units[name], found[name].t, found[name].values, tolerances.get(name))
        for name in dict.fromkeys([POSITION, *robot.featured, *found])
        if name in found
    }
