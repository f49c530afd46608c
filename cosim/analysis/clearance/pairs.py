"""The parts to measure between two links, less those that meet at their joint by design."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from cosim.analysis.clearance.chain import Chain, radii
from cosim.analysis.clearance.request import Request, Side, shapes_of
from cosim.analysis.clearance.search import Probe, probe
from cosim.analysis.clearance.solids import Solid
from cosim.base.clearance import PRECISION, Approach, Omission
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.base.units import show
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint
from cosim.mechanism.tree import rigid_tree

Parts = tuple[Solid, Solid]
# Parts that meet only beyond this share of the links' radius about their joint are no bearing.
_HUB = 0.8
_END_FLOAT = 2e-4  # [m] along a joint's axis, which parts two faces that are drawn flush


@dataclass(frozen=True)
class Pair:
    links: tuple[str, str]
    chain: Chain
    columns: list[int]  # of the chain's joints, among the movable ones
    parts: list[Parts]
    # These are cut back from a bearing, so a distance between them would only measure the cut.
    only_interference: bool = False

    def approach(self, found: Probe, at_least: float, time: float | None) -> Approach:
        names = (joint.name for joint in self.chain.joints)
        return Approach(
            self.links,
            (found.parts[0].name, found.parts[1].name),
            float(found.distance),
            float(at_least),
            tuple(map(tuple, found.points.tolist())),
            dict(zip(names, found.positions.tolist(), strict=True)),
            time,
            tuple(joint.name for joint in self.chain.joints if joint.kind == "prismatic"),
        )


def choose(
    mechanism: Mechanism, request: Request, start: Array
) -> tuple[list[Pair], list[Omission]]:
    """`start` has a position for each movable joint, at which the loops are closed."""

    @cache
    def solids(link: str) -> list[Solid]:
        return [Solid(name, shape) for name, shape in shapes_of(mechanism.link(link))]

    names = [joint.name for joint in mechanism.movable_joints]
    body = {link: index for link, (index, _) in rigid_tree(mechanism).placements.items()}
    looped = [{body[loop.link], body[loop.other]} for loop in mechanism.loops]
    pairs, omitted = [], []
    for links in request.links(mechanism):
        chain = Chain(mechanism, *links)
        columns = [names.index(joint.name) for joint in chain.joints]
        every = list(product(solids(links[0]), solids(links[1])))
        asked = [p for p in every if not request.pairs or _among(request.pairs, links, p)]
        ignored = [parts for parts in asked if _among(request.ignore, links, parts)]
        kept = [parts for parts in asked if parts not in ignored]
        fits: list[Parts] = []
        is_hinged = False
        if {body[link] for link in links} in looped:
            fits = [p for p in kept if probe(chain, p, start[columns]).distance < PRECISION]
        elif chain.joints and not any(shapes_of(mechanism.link(k)) for k in chain.through):
            size = _radius(chain, solids(links[0]), solids(links[1]))
            fits = [parts for parts in kept if _is_fit(chain, parts, size)]
            is_hinged = chain.turns.tolist() == [True]
        # What is asked for by name is measured, if nothing else would be.
        if request.pairs and len(fits) == len(kept):
            fits = []
        reasons = {"ignored by the scenario": ignored}
        outer = []
        for parts in fits:
            why = "in touch at their joint"
            if is_hinged and (cut := _off_the_bearing(chain, parts)):
                outer.append((parts[0], cut[0]))
                beyond = f", beyond {show(cut[1], 'm')} from its axis" * bool(cut[1])
                why += f", so searched for interference only{beyond}"
            reasons.setdefault(why, []).append(parts)
        if outer:
            pairs.append(Pair(links, chain, columns, outer, only_interference=True))
        for why, left in reasons.items():
            if left:
                named = dict.fromkeys(f"{one.name} with {other.name}" for one, other in left)
                what = "all of both" if len(left) == len(every) else some(named, 12)
                omitted.append(Omission(links, f"{what}: {why}"))
        if kept := [parts for parts in kept if parts not in fits]:
            pairs.append(Pair(links, chain, columns, kept))
    return pairs, omitted


def shapeless(mechanism: Mechanism, request: Request) -> tuple[str, ...]:
    bare = (link.name for link in mechanism.links if link.inertia.mass and not shapes_of(link))
    return () if request.pairs else tuple(bare)


def travel(joint: Joint) -> tuple[float, float]:
    """A joint's range, of at most one turn. A slide without limits stays at zero."""
    if joint.kind == "prismatic":
        return joint.limits or (0.0, 0.0)
    low, high = joint.limits or (-math.inf, math.inf)
    first = max(low, min(-math.pi, high - math.tau))
    return first, min(first + math.tau, high)


def _among(listed: tuple[tuple[Side, Side], ...], links: tuple[str, str], parts: Parts) -> bool:
    return any(
        one.covers(links[0], parts[0].name) and other.covers(links[1], parts[1].name)
        for pair in listed
        for one, other in (pair, pair[::-1])
    )


def _poses(chain: Chain) -> Iterator[Array]:
    """Across the joints' ranges, unevenly, so that no symmetry of a part repeats one."""
    low, high = np.array([travel(joint) for joint in chain.joints]).T
    for share in (0.5, 0.0, 0.13, 0.29, 0.41, 0.63, 0.75, 0.91, 1.0):
        yield low + share * (high - low)


def _radius(chain: Chain, first: list[Solid], last: list[Solid]) -> float:
    """How far either link reaches from the joint's axis."""
    pose, points, axes = chain.place(next(_poses(chain)))
    corners = [solid.corners for solid in first]
    corners += [solid.corners @ pose[:3, :3].T + pose[:3, 3] for solid in last]
    reaches = (radii(each, points, axes).max() for each in corners)
    return float(max(r + solid.radius for r, solid in zip(reaches, first + last, strict=True)))


def _is_fit(chain: Chain, parts: Parts, size: float) -> bool:
    """Whether two parts touch wherever their joint stands, as a shaft and its bearing do."""
    nearest = math.inf
    for positions in _poses(chain):
        pose, points, axes = chain.place(positions)
        touches = parts[0].crossings(parts[1], pose, 200)
        if not len(touches):
            found = probe(chain, parts, positions)
            if found.distance >= PRECISION:
                return False
            touches = found.points
        nearest = min(nearest, radii(touches, points, axes).min())
    return not chain.turns.all() or nearest < _HUB * size


def _off_the_bearing(chain: Chain, parts: Parts) -> tuple[Solid, float] | None:
    """The second part without what always touches the first, and the radius of that cut."""
    (one, other), (point, axis) = parts, chain.last_axis
    pose = chain.place(next(_poses(chain)))[0]
    if not one.crosses(other, pose) and one.buried(other, pose) is not None:
        return None

    def always_touching(shift: float) -> float:
        reaches = []
        for positions in _poses(chain):
            pose, points, axes = chain.place(positions)
            pose[:3, 3] += shift * axes[0]
            reaches.append(radii(one.crossings(other, pose, 20_000), points, axes).max(initial=0))
        return float(min(reaches))

    radius, shift = min((always_touching(shift), shift) for shift in (_END_FLOAT, -_END_FLOAT))
    # The corners of a square boss reach √2 times as far as its sides.
    outer = other.beyond(1.5 * radius, point, axis, shift)
    return (outer, 1.5 * radius) if outer else None
