"""The forces that a stored run holds, placed in the world. What it does not hold is not drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cosim.base.contact_log import ContactLog
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.base.units import show
from cosim.display.scene import motion
from cosim.display.scene.arrows import KINDS, Mark, Shape, thrust_of
from cosim.display.scene.cast import cast_of
from cosim.display.scene.motion import Track
from cosim.mechanism.collisions import ball_of
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.rotor import Rotor
from cosim.mechanism.parts import Skid, Wheel
from cosim.mechanism.reaction_loads import carrier_of, sites
from cosim.mechanism.self_collision import paired_links
from cosim.mechanism.shapes import Sphere
from cosim.results.result import Result

_Z = np.array([0.0, 0.0, 1.0])
_SLACK = 1e-9  # [s]
# By kind, what a reader must know of some of its marks. Their names follow.
SIZES_ONLY = "contact", "only the size of friction is stored, so it is a ring of that radius"
UNPLACED = "contact", "not drawn, since the point of contact is not stored"
PARTIAL = "loads", "components that were not recorded are left out"


@dataclass(frozen=True, eq=False)
class Forces:
    marks: tuple[Mark, ...]
    remarks: tuple[tuple[str, str], ...]  # a kind, and a phrase

    @property
    def kinds(self) -> list[str]:
        found = {mark.kind for mark in self.marks} | {kind for kind, _ in self.remarks}
        return [kind for kind in KINDS if kind in found]


def forces_of(result: Result, times: Array) -> Forces:
    """Those of the first run, which is drawn solid, at these times [s]."""
    marks: list[Mark] = []
    doubts: dict[tuple[str, str], list[str]] = {}
    for role in cast_of(result).values():
        reader = _Reader(role.mechanism, next(iter(role.runs.values())), times, doubts)
        marks += [*reader.contacts(), *reader.thrusts(), *reader.loads(), *reader.clearance()]
    remarks = (
        (kind, f"{phrase} ({some(dict.fromkeys(names), 4)})")
        for (kind, phrase), names in doubts.items()
    )
    return Forces(tuple(marks), tuple(remarks))


class _Reader:
    """One robot's run. At each time it reads the last sample, as a plot's readout does."""

    def __init__(
        self,
        mechanism: Mechanism,
        run: Recording,
        times: Array,
        doubts: dict[tuple[str, str], list[str]],
    ) -> None:
        self._mechanism, self._run, self._times, self._doubts = mechanism, run, times, doubts
        self._rows = np.maximum(run.t.searchsorted(times + _SLACK) - 1, 0)
        self._over = (times > run.duration + _SLACK) | ~motion.is_sound(run.configuration)[
            self._rows
        ]
        self._links = self._placed(times)

    def contacts(self) -> Iterator[Mark]:
        run, mechanism = self._run, self._mechanism
        logged = set()
        if run.contacts:
            logged = set(run.contacts.links) - {each.link for each in mechanism.compliant}
            yield from self._logged(run.contacts)
        for link in (link.name for link in mechanism.links if link.name not in logged):
            if f"{link}_normal_force" not in run or not np.any(run[f"{link}_normal_force"] > 0):
                continue
            if wheel := _round_support(mechanism, link):
                places = _lowest(wheel, self._links[link])
                normal, friction = (self._at(f"{link}_{k}_force") for k in ("normal", "friction"))
                yield self._mark("contact", "arrow", link, places, np.outer(normal, _Z))
                yield self._mark("contact", "ring", link, places, np.outer(friction, _Z))
            self._doubts.setdefault(SIZES_ONLY if wheel else UNPLACED, []).append(link)

    def thrusts(self) -> Iterator[Mark]:
        for each in self._mechanism.actuators:
            if not isinstance(each, Thruster | Rotor):
                continue
            if (thrust := thrust_of(each, self._run)) is not None:
                link = self._links[each.link]
                force = link.rotations.apply(np.outer(thrust[self._rows], each.direction))
                places = link.point(np.array(each.position))
                yield self._mark("thrust", "arrow", each.name, places, force)

    def loads(self) -> Iterator[Mark]:
        mechanism, links = self._mechanism, self._links
        if not any("_reaction_" in signal.name for signal in self._run.signals):
            return
        # The link whose axes the components turn with, their axes in it, and where they act.
        frames = [(j.parent, j.origin.rotation, links[j.child].positions) for j in mechanism.joints]
        frames += [
            (carrier_of(mechanism, loop), np.eye(3), links[loop.link].point(np.array(loop.point)))
            for loop in mechanism.loops
        ]
        sampled = self._placed(self._run.t[self._rows])
        for site, (carrier, axes, places) in zip(sites(mechanism), frames, strict=True):
            for kind in site.kinds:
                signals = [signal.name for signal in site.signals(kind)]
                known = [name in self._run for name in signals]
                if any(known) and not all(known[1:4]):
                    self._doubts.setdefault(PARTIAL, []).append(site.name)
                if any(known[1:4]):
                    parts = np.column_stack([self._at(name) for name in signals[1:4]])
                    load = sampled[carrier].rotations.apply(parts @ axes.T)
                    shape: Shape = "arrow" if kind == "force" else "moment"
                    yield self._mark("loads", shape, site.name, places, load)

    def clearance(self) -> Iterator[Mark]:
        """The least gap of the run, carried along by the inner of its two links."""
        found, mechanism = self._run.clearance, self._mechanism
        if not found or not found.pairs or (pair := found.pairs[0]).time is None:
            return
        pose = motion.sampled(mechanism, self._run, np.array([pair.time]), frozenset())
        # It may fall between two samples.
        for column, joint in enumerate(mechanism.movable_joints, start=7):
            pose[0, column] = pair.joints.get(joint.name, pose[0, column])
        then = motion.world_tracks(mechanism, motion.tracks_of(mechanism, pose))
        outwards = [mechanism.root, *(joint.child for joint in mechanism.descent)]
        inner = min(pair.links, key=outwards.index)
        ends = np.vstack([then[pair.links[0]].point(np.array(point)) for point in pair.points])
        ends = then[inner].rotations.inv().apply(ends - then[inner].positions)
        start, end = (self._links[inner].point(point) for point in ends[[0, -1]])
        text = f"{pair.size} at {show(pair.time, 's')}"
        yield Mark("clearance", "span", pair.subject, start, end - start, text)

    def _logged(self, log: ContactLog) -> Iterator[Mark]:
        """The nearest noted sample's. A link that touches two things has two marks."""
        wanted = np.round(self._times / (log.period * log.stride)) * log.stride
        last = round(self._run.duration / log.period) // log.stride * log.stride
        wanted = np.maximum(np.minimum(wanted, last), 1)
        for number, link in enumerate(log.links):
            rows = log.rows[log.rows[:, 1] == number].astype(float)
            first, end = (rows[:, 0].searchsorted(wanted, side) for side in ("left", "right"))
            for rank in range(max((end - first).max(), min(1, len(rows)))):
                own = rows[np.minimum(first + rank, len(rows) - 1)]
                # The point keeps its place beside the link, which has moved on since.
                then = self._placed(own[:, 0] * log.period - own[:, 2])[link].positions
                places = own[:, 3:6] - then + self._links[link].positions
                force = np.where((first + rank < end)[:, None], own[:, 6:9] + own[:, 9:], np.nan)
                yield self._mark("contact", "arrow", link, places, force)

    def _placed(self, times: Array) -> dict[str, Track]:
        """True poses: no rotor is slowed."""
        local = motion.local_tracks(self._mechanism, self._run, times)
        return motion.world_tracks(self._mechanism, local)

    def _at(self, signal: str) -> Array:
        return self._run[signal][self._rows] if signal in self._run else np.zeros(len(self._rows))

    def _mark(self, kind: str, shape: Shape, name: str, places: Array, vectors: Array) -> Mark:
        absent = (self._over | ~(np.abs(vectors) < 1e15).all(axis=1))[:, None]
        places, vectors = (np.where(absent, np.nan, each) for each in (places, vectors))
        return Mark(kind, shape, name, places, vectors)


def _round_support(mechanism: Mechanism, link: str) -> Wheel | None:
    """The link as a wheel or a ball, if it is one and can touch nothing but the plane surface."""
    if mechanism.world.obstacles or link in paired_links(mechanism):
        return None
    supports: Sequence[Wheel | Skid] = (*mechanism.wheels, *mechanism.skids)
    for support in (*supports, *mechanism.compliant_supports.values()):
        if support.link == link:
            return ball_of(support) if isinstance(support, Skid) else support
    shapes = mechanism.link(link).collisions
    if len(shapes) == 1 and isinstance(ball := shapes[0].geometry, Sphere):
        return Wheel(link, ball.radius, ball.radius, centre=shapes[0].pose.position)
    return None


def _lowest(wheel: Wheel, link: Track) -> Array:
    axis = link.rotations.apply(np.array(wheel.axis))
    rising = _Z - axis * axis[:, 2:]
    rising /= np.maximum(np.linalg.norm(rising, axis=1, keepdims=True), 1e-12)
    centre = link.point(np.array(wheel.centre))
    return np.asarray(centre - (wheel.radius - wheel.crown) * rising - wheel.crown * _Z)
