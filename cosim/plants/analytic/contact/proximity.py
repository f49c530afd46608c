"""Where a robot is close to the surface and to obstacles."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.touching.features import Ball, Edge, Face, Rim, Solid
from cosim.mechanism.touching.meeting import NEVER
from cosim.mechanism.touching.touch import FALLEN
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.world import BOARD_THICKNESS
from cosim.plants.analytic.contact.gauges import Gauge
from cosim.plants.analytic.contact.neighbours import Neighbours
from cosim.plants.analytic.contact.overlaps import Overlaps
from cosim.plants.analytic.contact.pieces import WHOLE, Part, pairings, parts, scenery

_SURFACE = -1  # in place of an obstacle's index
_OVERLAP = 2e-4  # [m] shapes that are this far into each other have certainly met
_STILL = np.eye(3, 4)
_ORDER = (Ball, Rim, Edge, Face, Solid)  # in which `meeting` takes two features
# The indices of a part, an obstacle and a feature of each, and the branch of `meeting`.
_Key = tuple[int, int, int, int, int]


class Site(NamedTuple):
    """A feature of the robot and one of the world, which may touch at one point."""

    link: str
    body: int
    friction: float
    restitution: float
    support: bool  # it is a wheel's or a skid's point on the level surface
    other: str  # what it touches, for messages
    key: _Key


class _Underside(NamedTuple):
    """The features by which a part can meet the surface, each within a ball."""

    indices: list[int]
    centres: Array  # with a fourth coordinate of 1
    radii: Array


class Proximity:
    """`frames` is always an array (bodies, 3, 4) of each body's rotation and position."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, self._world = mechanism, mechanism.world
        self._supports = supporting_links(mechanism)
        every = parts(mechanism)
        self._parts = [part for part in every if part.body or self._world.floating]
        self._obstacles = scenery(self._world)
        self._board = self._world.board if self._world.has_surface else None
        # How far each body's shapes reach from its origin [m].
        self.radii: Array = np.zeros(len(rigid_tree(mechanism).bodies))
        for part in self._parts:
            far = math.hypot(*part.solid.centre) + part.radius
            self.radii[part.body] = max(self.radii[part.body], far)
        self._balls = _Balls(self._parts)
        self._undersides = [_underside(part) for part in self._parts]
        self._wheels = [(i, p) for i, p in enumerate(self._parts) if p.wheel]
        # The board is not among these, since a part that is over it has the surface instead.
        others = self._obstacles[: len(self._world.obstacles)]
        self._neighbours = Neighbours(self._balls.radii, others) if others and self._parts else None
        self._selves = [
            (one, other)
            for names in mechanism.self_collisions
            for one, other in product(*([p for p in every if p.link.name == n] for n in names))
        ]
        self._self_balls = _Balls([part for pair in self._selves for part in pair])
        self._overlap = Overlaps()
        self._known: dict[_Key, tuple[Site, Gauge]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code and FCL's objects cannot be copied."""
        return Proximity, (self._mechanism,)

    def near(self, frames: Array, reach: Array) -> list[Site]:
        """Every site whose gap is less than its body's `reach` [m].

        Left out are those that others stand for, such as most corners of a mesh's flat face.
        """
        centres, reaches = self._balls.centres(frames), reach[self._balls.bodies]
        found = []
        if self._world.has_surface:
            for index in (centres[:, 2] - self._balls.radii < reaches).nonzero()[0].tolist():
                found += self._on_surface(frames, index, float(reaches[index]))
        for index, obstacle in self._pairs(centres, reaches):
            sites = self._on_obstacle(frames, index, obstacle, float(reaches[index]))
            if obstacle == len(self._world.obstacles):
                level = {s.key[2] for s in found if s.key[:2] == (index, _SURFACE)}
                sites = [s for s in sites if s.key[3] != WHOLE or s.key[2] not in level]
            found += sites
        return found

    def measure(self, frames: Array, sites: Sequence[Site]) -> tuple[Array, Array]:
        """The gaps, and for each site's normal and two tangents [axis, point × axis]."""
        rows, found, known = frames.reshape(-1, 12), np.empty((len(sites), 21)), self._known
        for index, site in enumerate(sites):
            gauge = (known.get(site.key) or self._learn(site.key))[1]
            gauge.frame[:] = rows[site.body]
            gauge.run()
            found[index] = gauge.reading
        return found[:, 0].copy(), found[:, 1:19].copy().reshape(-1, 3, 6)

    def unrepresented(self, frames: Array) -> str | None:
        """What has happened that no site stands for, if anything."""
        for index, part in self._wheels if self._world.has_surface else ():
            fallen = abs(frames[part.body, 2, :3] @ part.solid.axes[2]) > math.cos(FALLEN)
            if fallen and self._on_surface(frames, index, _OVERLAP):
                return f"wheel {part.link.name!r} fell flat"
        if self._selves:
            centres, radii = self._self_balls.centres(frames), self._self_balls.radii
            apart = np.linalg.norm(centres[::2] - centres[1::2], axis=1) - radii[::2] - radii[1::2]
            for index in (apart < 0).nonzero()[0]:
                one, other = self._selves[index]
                if self._overlap(one, frames[one.body], other, frames[other.body]):
                    return f"{one.name} touched {other.name}"
        if not self._obstacles:
            return None
        for index, k in self._pairs(self._balls.centres(frames), np.zeros(len(self._parts))):
            part, obstacle = self._parts[index], self._obstacles[k]
            if not (part.is_mesh or obstacle.is_mesh) and (part.is_sphere or obstacle.is_sphere):
                continue
            if self._overlap(part, frames[part.body], obstacle, _STILL, _OVERLAP):
                if obstacle.is_mesh:
                    return f"{part.name} touched {obstacle.name}, which is a mesh"
                gaps = self.measure(frames, self._on_obstacle(frames, index, k, 0.0))[0]
                if not (gaps < -_OVERLAP / 4).any():
                    return (
                        f"{part.name} met {obstacle.name} in a way that the model cannot represent"
                    )
        return None

    def _pairs(self, centres: Array, reaches: Array) -> Iterator[Sequence[int]]:
        if self._neighbours:
            yield from self._neighbours.pairs(centres, reaches)
        if self._board:
            width, height, slab = self._board[0] / 2, self._board[1] / 2, len(self._obstacles) - 1
            sizes = (self._balls.radii + reaches).tolist()
            for index, ((x, y, z), size) in enumerate(zip(centres.tolist(), sizes, strict=True)):
                beyond = max(abs(x) - width, abs(y) - height)
                edgewise = beyond > -size or z < -BOARD_THICKNESS / 2
                if edgewise and max(beyond, z, -BOARD_THICKNESS - z) < size:
                    yield index, slab

    def _on_surface(self, frames: Array, index: int, reach: float) -> list[Site]:
        part, (indices, centres, radii) = self._parts[index], self._undersides[index]
        heights = centres @ frames[part.body, 2] - radii
        gaps = {indices[i]: heights[i] for i in (heights < reach).nonzero()[0].tolist()}
        found = []
        for feature in sorted(gaps.keys() - part.spare(gaps)) if len(gaps) > 8 else gaps:
            key = index, _SURFACE, feature, WHOLE, 0
            site, gauge = self._known.get(key) or self._learn(key)
            if self._board or isinstance(part.outline[feature], Rim):
                gap, _, _, _, y, x = _read(gauge, frames[part.body])[:6].tolist()
                if gap >= reach or not self._over_board(x, y, gap, reach):
                    continue
            found.append(site)
        return found

    def _over_board(self, x: float, y: float, gap: float, reach: float) -> bool:
        """Whether a point will stay over it. If not, the board is a box like any other."""
        if not self._board:
            return True
        inside = min(self._board[0] / 2 - abs(x), self._board[1] / 2 - abs(y))
        return inside > max(min(reach, min(self._board) / 4), -gap) and gap > -BOARD_THICKNESS / 2

    def _on_obstacle(self, frames: Array, index: int, k: int, reach: float) -> list[Site]:
        part, obstacle, frame = (
            self._parts[index],
            self._obstacles[k],
            frames[self._parts[index].body],
        )
        if obstacle.is_mesh:
            return []
        own = others = [0]
        if part.is_mesh or not (part.is_sphere or obstacle.is_sphere):
            rotation, position = frame[:, :3], frame[:, 3]
            own = part.within(obstacle.solid, rotation, position, reach)
            others = obstacle.within(part.solid, rotation.T, -position @ rotation, reach)
        found: list[Site] = []
        deep: list[Site] = []
        gaps = {}
        for pairing in pairings(part, own, obstacle, others):
            key = index, k, *pairing
            site, gauge = self._known.get(key) or self._learn(key)
            gap, *_, miss, behind = _read(gauge, frame).tolist()
            if gap < reach and miss < min(reach, NEVER) and behind < max(reach, _OVERLAP):
                (found if behind < _OVERLAP else deep).append(site)
                if pairing[1] == WHOLE:
                    gaps[pairing[0]] = gap
        # These are either where a trial step went too far, or on the far side of a thin shape.
        if deep and self._overlap(part, frame, obstacle, _STILL, _OVERLAP / 4):
            found += deep
        spare = part.spare(gaps)
        return [site for site in found if site.key[2] not in spare]

    def _learn(self, key: _Key) -> tuple[Site, Gauge]:
        index, k, own, other, branch = key
        part = self._parts[index]
        first: Any = part.feature(own)
        if k == _SURFACE:
            gauge, name = (
                Gauge(first, None),
                "the board" if self._board else f"the {self._world.kind}",
            )
        else:
            second: Any = self._obstacles[k].feature(other)
            swapped = _ORDER.index(type(first)) > _ORDER.index(type(second))
            first, second = (second, first) if swapped else (first, second)
            gauge, name = Gauge(first, second, swapped, branch), self._obstacles[k].name
        link = part.link
        support = k == _SURFACE and link.name in self._supports
        site = Site(link.name, part.body, link.friction, link.restitution, support, name, key)
        self._known[key] = site, gauge
        return site, gauge


class _Balls:
    """The spheres around some parts."""

    def __init__(self, held: Sequence[Part]) -> None:
        self.bodies = np.array([part.body for part in held], int)
        self.radii = np.array([part.radius for part in held])
        self._local = np.array([[*part.solid.centre, 1] for part in held]).reshape(-1, 4)

    def centres(self, frames: Array) -> Array:
        return np.einsum("ijk,ik->ij", frames[self.bodies], self._local)  # type: ignore[no-any-return]


def _underside(part: Part) -> _Underside:
    """A wheel has its rim alone, so that it meets the surface where its constraint does."""
    outline = part.outline[:1] if part.wheel else part.outline
    found = {i: f for i, f in enumerate(outline) if isinstance(f, Ball | Rim)}
    radii = [f.radius + (f.crown if isinstance(f, Rim) else 0) for f in found.values()]
    return _Underside(
        list(found), np.array([[*f.centre, 1] for f in found.values()]), np.array(radii)
    )


def _read(gauge: Gauge, frame: Array) -> Array:
    gauge.frame[:] = frame.ravel()
    gauge.run()
    return gauge.reading
