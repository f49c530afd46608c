"""Which pairs of links are to be measured, and the names of their metrics."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from cosim.base.errors import InputError, unknown
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link
from cosim.mechanism.shapes import Shape
from cosim.mechanism.tree import rigid_tree

LEAST, INTERFERENCES = "clearance_min", "interferences"


class Side(NamedTuple):
    """A link or, with `part`, its shapes of that name."""

    link: str
    part: str = ""

    def covers(self, link: str, part: str) -> bool:
        return link == self.link and self.part in ("", part)


@dataclass(frozen=True)
class Request:
    pairs: tuple[tuple[Side, Side], ...] = ()  # none stands for all
    ignore: tuple[tuple[Side, Side], ...] = ()

    def links(self, mechanism: Mechanism) -> list[tuple[str, str]]:
        """Those named, or else every two with shapes that can move relative to each other."""
        if self.pairs:
            named: dict[frozenset[str], tuple[str, str]] = {}
            for one, other in self.pairs:
                named.setdefault(frozenset((one.link, other.link)), (one.link, other.link))
            return list(named.values())
        placements = rigid_tree(mechanism).placements
        shaped = [link.name for link in mechanism.links if shapes_of(link)]
        return [(a, b) for a, b in combinations(shaped, 2) if placements[a][0] != placements[b][0]]

    def metric_units(self, mechanism: Mechanism) -> dict[str, str]:
        names = (name for links in self.links(mechanism) for name in metrics_of(links))
        return {LEAST: "m", INTERFERENCES: "1"} | dict.fromkeys(names, "m")


def metrics_of(links: tuple[str, str]) -> tuple[str, str]:
    """A pair's metric, with the links in either order."""
    one, other = links
    return f"{one}_{other}_{LEAST}", f"{other}_{one}_{LEAST}"


def shapes_of(link: Link) -> list[tuple[str, Shape]]:
    """Its visuals, or else its collision shapes. One without a name takes its number."""
    shapes = link.visuals or link.collisions
    return [(shape.name or str(number), shape) for number, shape in enumerate(shapes, 1)]


def side(mechanism: Mechanism, typed: str) -> Side:
    """From "link" or "link/part"."""
    links = {link.name: link for link in mechanism.links}
    owners = [name for name in links if f"{typed}/".startswith(f"{name}/")]
    if not owners:
        raise unknown("link", typed, links)
    name = max(owners, key=len)
    part, parts = typed[len(name) + 1 :], [part for part, _ in shapes_of(links[name])]
    if not parts:
        raise InputError(f"link {name!r} has no shape to measure. Give it a visual.")
    if part and part not in parts:
        raise unknown("part", typed, dict.fromkeys(f"{name}/{known}" for known in parts))
    return Side(name, part)
