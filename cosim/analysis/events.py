"""Slip, lift-off, impact, saturation, joint stops and an empty battery, found in a recording."""

from collections.abc import Collection, Iterator
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from cosim.analysis.compliant_events import compliant_events
from cosim.analysis.motions import point_motions, sampled, surface_points
from cosim.base.recording import Event, EventKind, Recording
from cosim.base.signals import Array
from cosim.mechanism.collisions import colliding_links, supporting_links
from cosim.mechanism.contact_signals import CONTACT_FORCE, link_signals
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Switch
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.parts import Joint
from cosim.mechanism.self_collision import paired_links
from cosim.robot.interface import Robot, is_servo

Mask: TypeAlias = NDArray[np.bool_]
Finding: TypeAlias = tuple[EventKind, str, Mask]

BLOWS = ("impact", "joint_stop")  # which change a velocity at once
CONTACT_KINDS = (*BLOWS, "slip", "lift_off")

_AT_LIMIT = 1e-6  # the share of a force or a command within which it is at its limit
_SLIDING = 1e-3  # [m/s]
_DOWN = 1e-4  # [m] above the surface
_AT_STOP = 1e-5  # [rad or m]
# An impact changes the whole robot's velocity by this much [m/s], and this sharply [m/s²].
_JOLT, _SHARPNESS = 0.02, 2.0


def events(robot: Robot, run: Recording) -> tuple[Event, ...]:
    """In order of time. Each spans the samples that show it; what a plant lacks is passed over."""
    mechanism, found = robot.mechanism, []
    compliant = list(compliant_events(robot, run))
    blows = np.any([0 * run.t, *(mask for kind, _, mask in compliant if kind == "impact")], axis=0)
    findings = (
        *_impacts(mechanism, run, blows),
        *compliant,
        *_slips_and_lifts(robot, run),
        *_saturations(robot, run),
        *_stops(robot, run),
        *_shortages(mechanism, run),
    )
    for kind, subject, mask in (finding for finding in findings if finding[2].any()):
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        for first, after in edges.reshape(-1, 2):
            found.append(Event(kind, subject, float(run.t[first]), float(run.t[after - 1])))
    return tuple(sorted(found, key=lambda event: event.start))


def first_contact(*runs: Recording, kinds: Collection[str] = CONTACT_KINDS) -> int:
    """The first sample with a contact event in any run; without one, the first run's count."""
    starts = (event.start for run in runs for event in run.events if event.kind in kinds)
    return int(runs[0].t.searchsorted(min(starts, default=np.inf)))


def touches(run: Recording, count: int | None = None) -> bool:
    """Whether anything pressed on the robot, in the run or in its first `count` samples."""
    forces = (s.name for s in run.signals if s.name.endswith("_normal_force"))
    struck = count is None and any(event.kind == "impact" for event in run.events)
    return struck or any(run[name][:count].any() for name in forces)


def _slips_and_lifts(robot: Robot, run: Recording) -> Iterator[Finding]:
    mechanism = robot.mechanism
    wheels = {wheel.link for wheel in mechanism.wheels}
    supports = supporting_links(mechanism)
    signals = link_signals(mechanism)
    for link in colliding_links(mechanism):
        if link.name in signals and signals[link.name].normal.name in run:
            normal, _, grip = (run[signal.name] for signal in signals[link.name])
            if link.friction:
                spent = (normal > 0) & (grip <= _AT_LIMIT * link.friction * normal)
                # One wheel or foot may be given all the side force it can take, while others hold.
                doubtful = spent & (grip >= 0)
                if doubtful.any():
                    spent[doubtful] = ~_held(robot, link.name, link.name in wheels, run, doubtful)
                yield "slip", link.name, spent
            if link.name in supports:
                yield "lift_off", link.name, normal <= 0


def _held(robot: Robot, link: str, is_wheel: bool, run: Recording, rows: Mask) -> Mask:
    """For each of these samples, whether a link is on the surface and does not slide on it."""
    if not (points := surface_points(robot.mechanism, link)):
        return np.zeros(rows.sum(), dtype=bool)
    motions = point_motions(robot, run, points, rows)
    down = (motions[..., 0] < _DOWN) | is_wheel
    sliding = np.linalg.norm(motions[..., 1:3], axis=2) > _SLIDING
    return np.asarray(down.any(axis=1) & ~(down & sliding).any(axis=1))


def _impacts(mechanism: Mechanism, run: Recording, blows: Mask) -> Iterator[Finding]:
    """Of the rigid links. `blows` are those on compliant ones."""
    normals = {
        link: run[signals.normal.name]
        for link, signals in link_signals(mechanism).items()
        if signals.normal.name in run
    }
    if not normals or len(run.t) < 2:
        return
    # The total is blind to contact between two links, whose forces cancel.
    has_total, paired = CONTACT_FORCE.name in run, paired_links(mechanism)
    for link, normal in normals.items():
        if link in paired or not has_total:
            yield "impact", link, np.diff((normal > 0).astype(int), prepend=1) > 0
    if not has_total:
        return
    least = mechanism.mass * max(_JOLT / run.t[1], _SHARPNESS)
    if np.ptp(run[CONTACT_FORCE.name]) <= least:
        return  # no spike can be larger
    struck = _spikes(run[CONTACT_FORCE.name]) > least
    if mechanism.compliant:
        # The total shows what compliant links carry too, up to a sample later.
        carried = np.sum([run[f"{e.link}_normal_force"] for e in mechanism.compliant], axis=0)
        blows = blows | (_spikes(carried) > least / 2)
        struck &= ~(blows | np.append(False, blows[:-1]))
    # The total cannot tell which of several links was struck.
    yield "impact", next(iter(normals)) if len(normals) == 1 else mechanism.name, struck


def _spikes(force: Array) -> Array:
    """A median follows a force that steps and stays, and leaves out one that spikes."""
    steady = np.median(sliding_window_view(np.pad(force, 3, "reflect"), 7), axis=1)
    return np.asarray(force - steady)


def _saturations(robot: Robot, run: Recording) -> Iterator[Finding]:
    commands = [run[signal.name] for signal in robot.inputs]
    # A thruster at zero is at its bound, but a robot with every input at zero is only idle.
    active = np.any(commands, axis=0)
    for actuator, command in zip(robot.mechanism.actuators, commands, strict=True):
        if isinstance(actuator, Switch):
            continue
        low, high = actuator.bounds
        limited = active & ((command <= low) | (command >= high))
        if isinstance(actuator, Motor) and is_servo(actuator):
            effort = robot.effort(actuator.name).name
            if effort in run:
                limited |= np.abs(run[effort]) >= actuator.limit * (1 - _AT_LIMIT)
        yield "saturation", actuator.name, limited | _falls_short(actuator.label, run)


def _falls_short(name: str, run: Recording) -> Mask:
    """Where a limit or the supply keeps a motor from what its command calls for."""
    signal = f"{name}_shortfall"
    return np.abs(run[signal] if signal in run else 0 * run.t) > 1e-9


def _shortages(mechanism: Mechanism, run: Recording) -> Iterator[Finding]:
    for element in mechanism.elements:
        yield "saturation", element.label, _falls_short(element.label, run)
        if isinstance(element, Battery) and f"{element.label}_charge" in run:
            yield "empty", element.label, run[f"{element.label}_charge"] <= 0


def _stops(robot: Robot, run: Recording) -> Iterator[Finding]:
    joints = robot.mechanism.movable_joints
    for joint, position in zip(joints, run.configuration.T[7:], strict=True):
        if joint.limits:
            rooms = {1: position - joint.limits[0], -1: joint.limits[1] - position}
            found = [
                (room <= _AT_STOP) | _left_again(robot, joint, run, room, inwards)
                for inwards, room in rooms.items()
            ]
            yield "joint_stop", joint.name, found[0] | found[1]


def _left_again(robot: Robot, joint: Joint, run: Recording, room: Array, inwards: int) -> Mask:
    """Where a joint struck its stop since the last sample, and is already on its way back."""
    struck = np.zeros(len(room), dtype=bool)
    # Those samples that follow one from which the stop was within reach.
    near = (room[1:-1] > _AT_STOP) & (room[1:-1] < 2 * (room[:-2] - room[1:-1]))
    rows = 2 + np.flatnonzero(near & (room[2:] > _AT_STOP))
    if len(rows):
        around = (rows[:, None] + [-2, -1, 0]).ravel()
        rates = sampled(robot, run, around, lambda motion: [motion.rates[joint.name]])
        earlier, before, after = inwards * run.t[1] * rates.reshape(-1, 3).T  # as travel per sample
        due = room[rows - 1] + before + (before - earlier) / 2 < 0
        # It leaves from rest, so it is no further off than its rate has taken it.
        struck[rows] = due & (room[rows] <= after) & (after - before > 3 * abs(before - earlier))
    return struck
