"""Pairs the contact events of `exact` with the engine's, and compares the states after them.

Just after an impact, the gap in a velocity says only which plant bounced first. What can be
compared is when each did, and how each moved equally long afterwards.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cosim.analysis.events import BLOWS, CONTACT_KINDS, Mask
from cosim.analysis.gaps import differences
from cosim.analysis.motions import measured, sampled
from cosim.base.recording import Event, Recording
from cosim.base.signals import Array, Scalar
from cosim.mechanism.kinematics import Motion
from cosim.results.explanation import EventPair, StateAfter
from cosim.robot.interface import Robot

_FLICKER = 2.5  # [samples] A slip or a lift-off that is shorter, or a pause in one, is chatter.
# Two blows are one and the same, a little apart, within so many samples or this share of the time.
_NEAR, _NEAR_SHARE = 2.0, 0.02
_MOTION_UNITS = ("m", "rad", "m/s", "rad/s")


class Moment(NamedTuple):
    """An event of one run. The kind "grip" is the end of a slip."""

    kind: str
    subject: str
    time: float
    over: float  # [s] after which the state is that which the event left
    located: bool = False  # between the samples
    brief: bool = False


def moments(robot: Robot, run: Recording) -> list[Moment]:
    """In order of time."""
    if len(run.t) < 2:
        return []
    found: list[Moment] = []
    period = float(run.t[1])
    contacts = sorted((e for e in run.events if e.kind in CONTACT_KINDS), key=_sort)
    for (kind, subject), alike in groupby(contacts, _sort):
        if kind in BLOWS:
            found += _blows(robot, run, list(alike))
            continue
        for event in _joined(list(alike), _FLICKER * period):
            brief = event.end - event.start < (_FLICKER - 1) * period
            found.append(Moment(kind, subject, event.start, event.start, brief=brief))
            if kind == "slip" and not brief and _grips_after(run, event):
                found.append(Moment("grip", subject, event.end + period, event.end + period))
    return sorted(found, key=lambda moment: moment.time)


def _sort(event: Event | Moment) -> tuple[str, str]:
    return event.kind, event.subject


def _joined(events: Sequence[Event], pause: float) -> list[Event]:
    joined = [events[0]]
    for event in events[1:]:
        if event.start - joined[-1].end > pause:
            joined.append(event)
        else:
            joined[-1] = replace(joined[-1], end=event.end)
    return joined


def _grips_after(run: Recording, slip: Event) -> bool:
    after = int(run.t.searchsorted(slip.end)) + 1
    return after < len(run.t) and run[f"{slip.subject}_normal_force"][after] > 0


def _blows(robot: Robot, run: Recording, events: Sequence[Event]) -> Iterator[Moment]:
    """Impacts, or the arrivals of one joint at its stops."""
    kind, subject, period = events[0].kind, events[0].subject, float(run.t[1])
    rows = run.t.searchsorted([event.start for event in events])
    around = np.maximum(rows[:, None] + [-2, -1, 0], 0)
    struck = _mass_centre if kind == "impact" else partial(_joint, subject)
    courses = sampled(robot, run, around.ravel(), struck).reshape(len(events), 3, 2, -1)
    for event, row, course in zip(events, rows, courses, strict=True):
        since = time_since_jump(course[:, 0], course[:, 1], period) if row > 1 else None
        time = event.start - (since or 0.0)
        # A joint may stay at its stop, but a blow that spans samples is over only at their end.
        lasted = event.end - event.start if kind == "impact" else 0.0
        yield Moment(kind, subject, time, time + lasted, since is not None)


def _mass_centre(motion: Motion) -> list[Scalar]:
    bodies = list(zip(motion.tree.bodies, motion.bodies, strict=True))
    mass = sum(body.inertia.mass for body, _ in bodies)
    centres = [
        (body.inertia.mass / mass, frame.moved(body.inertia.frame)) for body, frame in bodies
    ]
    return [sum(s * c.position for s, c in centres), sum(s * c.velocity for s, c in centres)]


def _joint(name: str, motion: Motion) -> list[Scalar]:
    return [motion.joints[name], motion.rates[name]]


def time_since_jump(x: Array, v: Array, period: float) -> float | None:
    """How long before the last of three samples the velocity jumped, if it plainly did.

    The jump carries the position away from its earlier parabola, in proportion to that time.
    """
    gained = v[1] - v[0]
    jump = v[2] - v[1] - gained
    if jump @ jump <= gained @ gained:
        return None
    since = float((x[2] - x[1] - (v[1] + gained / 2) * period) @ jump / (jump @ jump))
    return min(max(since, 0.0), period) if -0.25 * period <= since <= 1.25 * period else None


def partners(ours: Sequence[Moment], theirs: Sequence[Moment]) -> dict[Moment, Moment]:
    """Two moments of one kind and subject are partners if each is the other's nearest."""
    found: dict[Moment, Moment] = {}
    for sort in {_sort(moment) for moment in ours} & {_sort(moment) for moment in theirs}:
        one, other = ([m for m in side if _sort(m) == sort] for side in (ours, theirs))
        apart = np.abs(np.subtract.outer([m.time for m in one], [m.time for m in other]))
        nearest = apart.argmin(axis=0)
        found |= {one[i]: other[j] for i, j in enumerate(apart.argmin(axis=1)) if nearest[j] == i}
    return found


def out_of_step(t: Array, ours: Sequence[Moment], theirs: Sequence[Moment]) -> Mask:
    """The samples at which one run has had a blow that the other is just about to have."""
    between = np.zeros(len(t), dtype=bool)
    for one, other in partners(ours, theirs).items():
        early, late = sorted((one.time, other.time))
        if one.kind in BLOWS and late - early <= max(_NEAR * t[1], _NEAR_SHARE * late):
            between[t.searchsorted(early) : t.searchsorted(late)] = True
    return between


def event_pairs(
    robot: Robot, runs: Sequence[Recording], found: Sequence[Sequence[Moment]]
) -> list[EventPair]:
    """From the runs and the moments of `exact`, the engine and the finest engine, in that order."""
    if not (found[0] or found[1]):
        return []
    end = min(run.duration for run in runs[:2])
    rows = [measured(robot, run) for run in runs[:2]]
    in_engine, in_finest = partners(found[0], found[1]), partners(found[0], found[2])
    pairs = []
    for ours in found[0]:
        theirs, finest = in_engine.get(ours), in_finest.get(ours)
        if theirs or not (ours.brief or ours.time > end):
            pairs.append(
                EventPair(
                    ours.kind,
                    ours.subject,
                    ours.time,
                    theirs and theirs.time,
                    finest and finest.time,
                    ours.located and (theirs is None or theirs.located),
                    _after(robot, runs, rows, ours, theirs) if theirs else {},
                )
            )
    taken = set(in_engine.values())
    pairs += [
        EventPair(alone.kind, alone.subject, None, alone.time, None, alone.located, {})
        for alone in found[1]
        if not (alone in taken or alone.brief or alone.time > end)
    ]
    return sorted(pairs, key=lambda pair: pair.time)


def _after(
    robot: Robot, runs: Sequence[Recording], rows: Sequence[Array], ours: Moment, theirs: Moment
) -> Mapping[str, StateAfter]:
    """Each plant's state at the same delay after its own event: a sample after both are over."""
    period = float(runs[1].t[1])
    delay = max(moment.over - moment.time for moment in (ours, theirs)) + period
    states = []
    for run, values, moment in zip(runs, rows, (ours, theirs), strict=False):
        if moment.time + delay > run.duration:
            return {}
        states.append(np.array([np.interp(moment.time + delay, run.t, one) for one in values.T]))
    before = rows[0][max(int(runs[0].t.searchsorted(ours.time)) - 1, 0)]
    units = {s.name: s.unit for s in robot.signals if s.unit in _MOTION_UNITS}
    gaps = differences(robot, states[0][None], states[1][None], units)
    return {
        signal.name: StateAfter(
            signal.unit, *map(float, (was, exact, engine, gaps[signal.name][0]))
        )
        for signal, was, exact, engine in zip(robot.measurements, before, *states, strict=True)
        if signal.name in units
    }
