"""What no rigid mechanism can be. `places` holds the element of each link or joint, by name."""

from collections.abc import Mapping, Sequence

import numpy as np

from cosim.cad.elements import Element
from cosim.cad.loads import loads
from cosim.errors import suggest
from cosim.mechanism.description import Joint, Mechanism
from cosim.mechanism.inertia import Inertia

Places = Mapping[str, Element]
# A flat part meets the triangle inequality exactly, so rounding its moments can break it.
_ROUNDING = 2e-3


def by_name(elements: Sequence[Element]) -> Places:
    places: dict[str, Element] = {}
    for element in elements:
        name = element.text("name")
        if name in places:
            message = f"the {element.tag} on line {places[name].line} is also named {name!r}"
            raise element.error(message, "Rename one.")
        places[name] = element
    return places


def check_tree(joints: Sequence[Joint], links: Places, places: Places) -> None:
    above: dict[str, Joint] = {}
    for joint in joints:
        for link in (joint.parent, joint.child):
            if link not in links:
                message = f"joint {joint.name!r} names the unknown link {link!r}"
                raise places[joint.name].error(message, suggest(link, links))
        if joint.child in above:
            raise places[joint.name].error(
                f"link {joint.child!r} has two parents, by joints {above[joint.child].name!r} and "
                f"{joint.name!r}, which closes a loop",
                "Remove one joint, and close the loop with [[loops]] in the scenario.",
            )
        above[joint.child] = joint
    parents = {child: joint.parent for child, joint in above.items()}
    if ring := _ring(parents):
        raise places[above[ring].name].error(
            f"link {ring!r} is its own ancestor, which closes a loop",
            "Remove one joint, and close the loop with [[loops]] in the scenario.",
        )
    first, *others = (link for link in links if link not in above)
    if others:
        message = f"link {others[0]!r} is not joined to {first!r}"
        raise links[others[0]].error(message, "Add a joint, or remove the link.")


def check_mimics(joints: Sequence[Joint], places: Places) -> None:
    movable = [joint.name for joint in joints if joint.kind != "fixed"]
    leaders = {joint.name: joint.mimic.joint for joint in joints if joint.mimic}
    for name, leader in leaders.items():
        if leader not in movable:
            message = f"joint {name!r} mimics {leader!r}, which is not a movable joint"
            raise places[name].error(message, suggest(leader, set(movable) - {name}))
    if ring := _ring(leaders):
        raise places[ring].error(f"joint {ring!r} ends up mimicking itself", "Remove one <mimic>.")


def _ring(following: Mapping[str, str]) -> str | None:
    """A name that leads back to itself."""
    for name in following:
        seen = set()
        while name in following and name not in seen:
            seen.add(name)
            name = following[name]
        if name in seen:
            return name
    return None


def check_inertia(name: str, inertia: Inertia, place: Element) -> None:
    least, middle, most = moments = np.linalg.eigvalsh(inertia.tensor)
    if not inertia.mass and moments.any():
        raise place.one("inertial").error(
            f"link {name!r} has an inertia but no mass", "Give its mass, or remove <inertial>."
        )
    if least < -1e-12 * abs(most) or least + middle < most * (1 - _ROUNDING):
        raise place.one("inertial").error(
            f"the inertia of link {name!r} is impossible: its principal moments are "
            f"{least:.4g}, {middle:.4g} and {most:.4g} kg m²",
            "None may be negative or exceed the other two together. Export it again.",
        )


def check_moving_masses(mechanism: Mechanism, places: Places) -> None:
    """Each joint must have something to accelerate."""
    for joint, load in loads(mechanism):
        remedy = f"Give link {joint.child!r} its mass and inertia, or make the joint fixed."
        if not load.mass:
            raise places[joint.name].error(f"joint {joint.name!r} moves no mass", remedy)
        if joint.kind == "revolute" and not load.bends and load.about_axis <= 1e-14 * load.trace:
            message = f"what joint {joint.name!r} turns has no inertia about its axis"
            raise places[joint.name].error(message, remedy)
