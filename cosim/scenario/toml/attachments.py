"""What URDF cannot say: `[[thrusters]]`, `[[loops]]`, `[[magnets]]` and `[links]`."""

import math
from dataclasses import replace

from cosim.base.section import Section
from cosim.mechanism.actuators import Thruster
from cosim.mechanism.description import Mechanism
from cosim.mechanism.magnet import SurfacePull
from cosim.mechanism.parts import Link, Loop
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.tree import rigid_tree


def read_fittings(top: Section, mechanism: Mechanism) -> Mechanism:
    taken = [joint.name for joint in mechanism.joints]
    thrusters = []
    for table in top.tables("thrusters"):
        thrusters.append(_thruster(table, mechanism, taken))
        taken.append(thrusters[-1].name)
    surfaces = top.table("links")
    surfaces.only((link.name for link in mechanism.links), "link")
    return replace(
        mechanism,
        links=tuple(_surface(surfaces.table(link.name), link) for link in mechanism.links),
        actuators=tuple(thrusters),
        loops=tuple(_loop(table, mechanism) for table in top.tables("loops")),
        forces=tuple(_magnet(table, mechanism) for table in top.tables("magnets")),
    )


def require_surface(table: Section, mechanism: Mechanism) -> None:
    if not mechanism.world.has_surface:
        kind = mechanism.world.kind
        raise table.error(None, f'a {kind} world has no surface. Set world = "floor" or "wall".')


def _link(table: Section, key: str, mechanism: Mechanism) -> str:
    with table.at(key):
        return mechanism.link(table.text(key)).name


def _thruster(table: Section, mechanism: Mechanism, taken: list[str]) -> Thruster:
    table.only(["name", "link", "position", "direction", "force", "torque", "bounds", "lag"])
    name = table.text("name")
    if name in taken or not name.strip():
        raise table.error("name", f"{name!r} is empty, or a joint or thruster has it. Rename it.")
    low, high = table.numbers("bounds", "1", 2, (0.0, 1.0))
    if not low < high:
        raise table.error("bounds", "the least command must come first, and be below the greatest.")
    return Thruster(
        name=name,
        link=_link(table, "link", mechanism),
        position=table.vector("position", "m", ORIGIN),
        direction=table.direction("direction", (0.0, 0.0, 1.0)),
        force=table.number("force", "N"),
        torque=table.number("torque", "N m", 0.0),
        bounds=(low, high),
        lag=table.number("lag", "s", 0.0, "non-negative"),
    )


def _loop(table: Section, mechanism: Mechanism) -> Loop:
    table.only(["link", "point", "other", "other_point"])
    link, other = _link(table, "link", mechanism), _link(table, "other", mechanism)
    placements = rigid_tree(mechanism).placements
    if placements[link][0] == placements[other][0]:
        raise table.error("other", f"no joint moves between {link!r} and {other!r}. Name another.")
    return Loop(link, table.vector("point", "m"), other, table.vector("other_point", "m"))


def _magnet(table: Section, mechanism: Mechanism) -> SurfacePull:
    table.only(["link", "position", "force", "reach"])
    require_surface(table, mechanism)
    return SurfacePull(
        link=_link(table, "link", mechanism),
        point=table.vector("position", "m", ORIGIN),
        force=table.number("force", "N", sign="non-negative"),
        reach=table.number("reach", "m", math.inf, "positive"),
    )


def _surface(table: Section, link: Link) -> Link:
    table.only(["friction", "restitution"])
    friction = table.number("friction", "1", link.friction, "non-negative")
    restitution = table.number("restitution", "1", link.restitution, "non-negative")
    if restitution > 1:
        raise table.error("restitution", "a bounce cannot gain energy. Give from 0 to 1.")
    return replace(link, friction=friction, restitution=restitution)
