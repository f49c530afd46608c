"""What URDF cannot say: `[[loops]]` and `[links]`."""

from dataclasses import replace

from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link, Loop
from cosim.mechanism.tree import rigid_tree


def read_attachments(top: Section, mechanism: Mechanism) -> Mechanism:
    surfaces = top.table("links")
    surfaces.only((link.name for link in mechanism.links), "link")
    return replace(
        mechanism,
        links=tuple(_surface(surfaces.table(link.name), link) for link in mechanism.links),
        loops=tuple(_loop(table, mechanism) for table in top.tables("loops")),
    )


def require_surface(table: Section, mechanism: Mechanism) -> None:
    if not mechanism.world.has_surface:
        kind = mechanism.world.kind
        raise table.error(None, f'a {kind} world has no surface. Set world = "floor" or "wall".')


def _link(table: Section, key: str, mechanism: Mechanism) -> str:
    with table.at(key):
        return mechanism.link(table.text(key)).name


def _loop(table: Section, mechanism: Mechanism) -> Loop:
    table.only(["name", "link", "point", "other", "other_point"])
    link, other = _link(table, "link", mechanism), _link(table, "other", mechanism)
    placements = rigid_tree(mechanism).placements
    if placements[link][0] == placements[other][0]:
        raise table.error("other", f"no joint moves between {link!r} and {other!r}. Name another.")
    point, other_point = table.vector("point", "m"), table.vector("other_point", "m")
    return Loop(link, point, other, other_point, table.text("name", "").strip())


def _surface(table: Section, link: Link) -> Link:
    table.only(["friction", "restitution"])
    friction = table.number("friction", "1", link.friction, "non-negative")
    restitution = table.number("restitution", "1", link.restitution, "non-negative")
    if restitution > 1:
        raise table.error("restitution", "a bounce cannot gain energy. Give from 0 to 1.")
    return replace(link, friction=friction, restitution=restitution)
