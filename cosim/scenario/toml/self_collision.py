"""`self_collision`."""

from dataclasses import replace

from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.self_collision import colliding_pairs

KEY = "self_collision"


def stated_pairs(top: Section) -> tuple[tuple[str, str], ...]:
    listed, pairs = top.raw(KEY, []), []
    for pair in listed if isinstance(listed, list) else [listed]:
        if not isinstance(pair, list) or [type(name) for name in pair] != [str, str]:
            raise top.error(
                KEY, f'expected pairs of links such as [["arm", "base"]], not {listed!r}.'
            )
        pairs.append((pair[0], pair[1]))
    return tuple(pairs)


def stated_links(top: Section) -> set[str]:
    return {name for pair in stated_pairs(top) for name in pair}


def with_self_collisions(top: Section, mechanism: Mechanism) -> Mechanism:
    """The scenario's pairs replace any that the mechanism has of its own."""
    if KEY in top:
        mechanism = replace(mechanism, self_collisions=stated_pairs(top))
    with top.at(KEY if KEY in top else "robot"):
        colliding_pairs(mechanism)
    return mechanism
