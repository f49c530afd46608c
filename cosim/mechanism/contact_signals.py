"""The diagnostics that describe contact. `exact` and the engine report the same ones."""

from functools import lru_cache
from typing import NamedTuple

from cosim.base.signals import Signal
from cosim.mechanism.collisions import colliding_names
from cosim.mechanism.description import Mechanism
from cosim.mechanism.self_collision import paired_links

# The size of the sum of all contact forces, in which those between two links cancel.
# The engine's is the mean over a control period.
CONTACT_FORCE = Signal("contact_force", "N", "diagnostic")
# Of a team's robot in the engine: the mean normal force from other robots over a sample interval.
ROBOT_CONTACT_FORCE = Signal("robot_contact_force", "N", "diagnostic")


class LinkSignals(NamedTuple):
    normal: Signal
    friction: Signal
    grip: Signal


def link_signals(mechanism: Mechanism) -> dict[str, LinkSignals]:
    """For each link that has something to touch rigidly. A compliant one's are its element's."""
    has_scenery = mechanism.world.has_surface or mechanism.world.obstacles
    paired = paired_links(mechanism)
    if not (has_scenery or paired):
        return {}
    return {n: _signals(n) for n in colliding_names(mechanism) if has_scenery or n in paired}


@lru_cache(1024)
def _signals(link: str) -> LinkSignals:
    ends = ("normal_force", "friction_force", "grip")
    return LinkSignals(*(Signal(f"{link}_{end}", "N", "diagnostic") for end in ends))


def contact_signals(mechanism: Mechanism) -> tuple[Signal, ...]:
    """Every link's in turn, then the total, which a robot with a fixed base does not have."""
    each = tuple(signal for signals in link_signals(mechanism).values() for signal in signals)
    touches = each or mechanism.compliant
    return (*each, CONTACT_FORCE) if touches and mechanism.world.floating else each
