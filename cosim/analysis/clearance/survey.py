"""The clearance of every pair of links, along a run or over the joints' ranges."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cosim.analysis.clearance.pairs import Pair, choose, shapeless, travel
from cosim.analysis.clearance.regions import Ranges, Track
from cosim.analysis.clearance.request import Request
from cosim.analysis.clearance.search import TOLERANCE, Search
from cosim.base.clearance import Approach, Clearance, Omission
from cosim.base.recording import Event
from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint

# Halvings for each pair, and then for one that matters. Counts, so that results repeat.
_GLANCE, _EFFORT, _SPARE = 40, 3000, 400
_MOST_LOOKS = 2000  # for the times at which a pair is in touch


class Survey:
    """`start` has a position for each movable joint."""

    def __init__(self, mechanism: Mechanism, request: Request, start: Array) -> None:
        self._mechanism, self._request, self._start = mechanism, request, start
        self._pairs, self._omitted = choose(mechanism, request, start)

    def levers(self) -> Array:
        """About the most that each joint changes any distance, in metres per radian or metre."""
        levers = np.zeros(len(self._start))
        for pair in self._pairs:
            placed = pair.chain.place(self._start[pair.columns])
            for parts in pair.parts:
                own = pair.chain.levers(*parts, placed).max(axis=0)
                levers[pair.columns] = np.maximum(levers[pair.columns], own)
        return levers

    def along(
        self, t: Array, positions: Array, wanted: Collection[tuple[str, str]] = ()
    ) -> tuple[Clearance, list[Event]]:
        """Through joint positions that are joined by straight lines.

        The closest pair and those `wanted` are searched in full, and the rest until they are
        known to be no closer.
        """
        searches = []
        for pair in self._pairs:
            own = positions[:, pair.columns]
            track = Track.through(t, own, pair.chain.turns)
            searches.append(Search(pair.chain, pair.parts, track, own[0]))
        _settle(self._pairs, searches, wanted, _EFFORT, _SPARE)
        found, events = [], list[Event]()
        for pair, search in zip(self._pairs, searches, strict=True):
            if pair.only_interference and search.best.distance:
                continue
            best = search.best if search.best.distance else search.first_touch(_EFFORT)
            # The search drops whole turns, which matter to a joint with stops.
            then = [np.interp(best.time, t, positions[:, column]) for column in pair.columns]
            stopped = [joint.limits is not None for joint in pair.chain.joints]
            best = replace(best, positions=np.where(stopped, then, best.positions))
            found.append(pair.approach(best, search.at_least, best.time))
            if not best.distance:
                events += _touches(pair, t, positions[:, pair.columns], best.time)
        return self._clearance(found, []), events

    def over_ranges(self) -> Clearance:
        """With each joint anywhere in its range. A geared joint follows its leader."""
        mechanism, pairs, omitted = self._mechanism, [], []
        looped = _joints_in_loops(mechanism)
        for pair in self._pairs:
            if looped.intersection(joint.name for joint in pair.chain.joints):
                why = "all of both: a closed loop sets their poses, so measure them in a run"
                omitted.append(Omission(pair.links, why))
            else:
                pairs.append(pair)
        searches = [
            Search(p.chain, p.parts, _ranges(mechanism, p.chain.joints), self._start[p.columns])
            for p in pairs
        ]
        _settle(pairs, searches, (), _EFFORT // 6, _EFFORT // 2)
        found = []
        for pair, search in zip(pairs, searches, strict=True):
            best = search.best
            if pair.only_interference and best.distance:
                continue
            if not best.distance:
                # Where they first touch on the way from the start says more than a deep overlap.
                way = np.array([self._start[pair.columns], best.positions])
                track = Track.through(np.arange(2.0), way, pair.chain.turns)
                again = Search(pair.chain, [best.parts], track, way[0])
                if again.best.distance:
                    again.best = replace(best, time=1.0)
                best = again.first_touch(_EFFORT)
            found.append(pair.approach(best, search.at_least, None))
        return self._clearance(found, omitted)

    def _clearance(self, found: list[Approach], omitted: list[Omission]) -> Clearance:
        closest: dict[tuple[str, str], Approach] = {}
        for pair in sorted(found, key=lambda pair: (pair.distance, pair.time or 0.0)):
            closest.setdefault(pair.links, pair)
        return Clearance(
            tuple(closest.values()),
            (*self._omitted, *omitted),
            shapeless(self._mechanism, self._request),
        )


def rest_positions(mechanism: Mechanism) -> Array:
    """Each movable joint as near to zero as its range and its gearing allow."""
    joints = mechanism.movable_joints
    leaders = [_leader(mechanism, joint) for joint in joints]
    return np.array([gear * np.clip(0.0, *travel(lead)) + shift for lead, gear, shift in leaders])


def _settle(
    pairs: Sequence[Pair],
    searches: Sequence[Search],
    wanted: Collection[tuple[str, str]],
    effort: int,
    spare: int,
) -> None:
    """`effort` halvings go to the closest pair and each one wanted. Others share theirs."""
    measured, cut = {}, sum(pair.only_interference for pair in pairs)
    for pair, search in zip(pairs, searches, strict=True):
        if pair.only_interference:
            search.refine(effort // max(cut // 2, 3), enough=0.0)
        else:
            search.refine(min(_GLANCE, effort // len(pairs) + 2))
            measured[search] = pair.links in wanted
    ranked = sorted(measured, key=lambda search: search.best.distance)
    for search in ranked:
        if measured[search] or search is ranked[0]:
            search.refine(effort)
    # In rounds, so that what a quick proof leaves over goes to the hard ones.
    for _ in range(4):
        least = min((each.best.distance for each in ranked), default=0.0)
        rivals = [s for s in ranked if s.best.distance and s.at_least <= max(least - TOLERANCE, 0)]
        for search in rivals:
            search.refine(effort // len(rivals) + 1, enough=least)
    unsure = [search for search in measured if search.best.distance - search.at_least > TOLERANCE]
    for search in unsure:
        search.refine(spare // len(unsure))


def _touches(pair: Pair, t: Array, positions: Array, first: float) -> Iterator[Event]:
    """From the first touch, which may be between samples, and then as the samples show."""
    later = np.flatnonzero(t > first)
    later = later[
        np.unique(np.linspace(0, len(later) - 1, min(len(later), _MOST_LOOKS), dtype=int))
    ]
    parts, touching = list(pair.parts), [True]
    for row in positions[later]:
        pose = pair.chain.place(row)[0]
        hit = next((p for p in parts if p[0].crosses(p[1], pose)), None)
        # A part gets inside another only from a pose at which they touch.
        if hit is None and touching[-1]:
            hit = next((p for p in parts if p[0].buried(p[1], pose) is not None), None)
        if hit:
            parts.insert(0, parts.pop(parts.index(hit)))
        touching.append(hit is not None)
    times = np.append(first, t[later])
    edges = np.flatnonzero(np.diff(touching, prepend=False, append=False))
    for begin, after in edges.reshape(-1, 2):
        subject = " and ".join(pair.links)
        yield Event("interference", subject, float(times[begin]), float(times[after - 1]))


def _leader(mechanism: Mechanism, joint: Joint) -> tuple[Joint, float, float]:
    """The free joint that sets this one, with the multiplier and the offset."""
    if not joint.mimic:
        return joint, 1.0, 0.0
    leader, gear, shift = _leader(mechanism, mechanism.joint(joint.mimic.joint))
    return (
        leader,
        joint.mimic.multiplier * gear,
        joint.mimic.multiplier * shift + joint.mimic.offset,
    )


def _ranges(mechanism: Mechanism, joints: Sequence[Joint]) -> Ranges:
    led = [_leader(mechanism, mechanism.joint(joint.name)) for joint in joints]
    free = list(dict.fromkeys(leader for leader, _, _ in led))
    gears = np.array([[gear * (each is leader) for each in free] for leader, gear, _ in led])
    ends = []
    for leader, column in zip(free, gears.T, strict=True):
        # It may take several of a leader's turns to bring a slow follower round.
        turns = 1 / np.abs(column[column != 0]).min(initial=1.0)
        geared = any(joint.mimic for joint in joints) and leader.limits
        ends.append(leader.limits if geared else np.multiply(travel(leader), turns))
    low, high = np.array(ends).T
    return Ranges(low, high, gears, np.array([shift for _, _, shift in led]))


def _joints_in_loops(mechanism: Mechanism) -> set[str]:
    above = {joint.child: joint for joint in mechanism.joints}

    def ancestry(link: str) -> set[str]:
        return {above[link].name, *ancestry(above[link].parent)} if link in above else set()

    return {name for k in mechanism.loops for name in ancestry(k.link) ^ ancestry(k.other)}
