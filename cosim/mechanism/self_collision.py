"""The named pairs of a mechanism's own links that collide, and the surface that each pair has."""

from dataclasses import replace

from cosim.base.errors import InputError
from cosim.base.summaries import some
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link
from cosim.mechanism.tree import rigid_tree


def paired_links(mechanism: Mechanism) -> set[str]:
    return {name for pair in mechanism.self_collisions for name in pair}


def colliding_pairs(mechanism: Mechanism) -> list[tuple[Link, Link]]:
    """Each pair once. Both links have the pair's friction and restitution: the lesser of theirs."""
    if not mechanism.self_collisions:
        return []
    shaped = {link.name: link for link in colliding_links(mechanism)}
    placements = rigid_tree(mechanism).placements
    pairs: dict[frozenset[str], tuple[Link, Link]] = {}
    for names in mechanism.self_collisions:
        for name in names:
            if any(element.link == name for element in mechanism.compliant):
                raise InputError(
                    f"link {name!r} has a compliant contact or a tyre, and links collide with each "
                    "other only rigidly. Remove that, or the pair."
                )
            if mechanism.link(name).name not in shaped:
                raise InputError(
                    f"link {name!r} has no collision shape. Give it one, or name a link that has: "
                    f"{some(map(repr, shaped)) or 'this robot has none'}."
                )
        one, other = (shaped[name] for name in names)
        if one is other:
            raise InputError(f"{one.name!r} is on both sides of a pair. Name two links.")
        if placements[one.name][0] == placements[other.name][0]:
            raise InputError(
                f"{one.name!r} and {other.name!r} are welded together, so they cannot collide. "
                "Remove the pair."
            )
        friction = min(one.friction, other.friction)
        restitution = min(one.restitution, other.restitution)
        pairs[frozenset(names)] = (
            replace(one, friction=friction, restitution=restitution),
            replace(other, friction=friction, restitution=restitution),
        )
    return list(pairs.values())
