"""Checks that reject impossible mechanisms: loops, stray links and joints that move no mass.

`places` holds the XML element of each link or joint by name, for the errors' line numbers.
"""

from collections.abc import Mapping, Sequence

from cosim.base.errors import suggest
from cosim.cad.findings import Finding, collecting_errors, raise_errors
from cosim.cad.urdf.joint_loads import loads
from cosim.cad.urdf.xml import Element
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint

Places = Mapping[str, Element]
_CLOSE_IT = "Remove one joint, and close the loop with [[loops]] in the scenario."


def by_name(elements: Sequence[Element], findings: list[Finding]) -> dict[str, Element]:
    places: dict[str, Element] = {}
    for element in elements:
        with collecting_errors(findings):
            name = element.text("name")
            if name in places:
                message = f"the {element.tag} on line {places[name].line} is also named {name!r}"
                raise element.error(message, "Rename one.")
            places[name] = element
    return places


def check_tree(joints: Sequence[Joint], links: Places, places: Places) -> None:
    above: dict[str, Joint] = {}
    errors = []
    for joint in joints:
        place = places[joint.name]
        for link in (joint.parent, joint.child):
            if link not in links:
                message = f"joint {joint.name!r} names the unknown link {link!r}"
                errors.append(place.finding("error", message, suggest(link, links)))
        if joint.child in above:
            message = (
                f"link {joint.child!r} has two parents, by joints {above[joint.child].name!r} and "
                f"{joint.name!r}, which closes a loop"
            )
            errors.append(place.finding("error", message, _CLOSE_IT))
        above[joint.child] = joint
    raise_errors(errors)
    parents = {child: joint.parent for child, joint in above.items()}
    if cyclic := _on_cycle(parents):
        message = f"link {cyclic!r} is its own ancestor, which closes a loop"
        raise places[above[cyclic].name].error(message, _CLOSE_IT)
    first, *others = (link for link in links if link not in above)
    remedy = "Add a joint, or remove the link."
    raise_errors(
        links[link].finding("error", f"link {link!r} is not joined to {first!r}", remedy)
        for link in others
    )


def check_mimics(joints: Sequence[Joint], places: Places) -> None:
    movable = [joint.name for joint in joints if joint.kind != "fixed"]
    leaders = {joint.name: joint.mimic.joint for joint in joints if joint.mimic}
    raise_errors(
        places[name].finding(
            "error",
            f"joint {name!r} mimics {leader!r}, which is not a movable joint",
            suggest(leader, set(movable) - {name}),
        )
        for name, leader in leaders.items()
        if leader not in movable
    )
    if cyclic := _on_cycle(leaders):
        raise places[cyclic].error(
            f"joint {cyclic!r} ends up mimicking itself", "Remove one <mimic>."
        )


def _on_cycle(following: Mapping[str, str]) -> str | None:
    """A name on a cycle of this mapping, or None."""
    for name in following:
        seen = set()
        while name in following and name not in seen:
            seen.add(name)
            name = following[name]
        if name in seen:
            return name
    return None


def check_moving_masses(mechanism: Mechanism, places: Places) -> None:
    """Each joint must have something to accelerate."""
    errors = []
    for joint, load in loads(mechanism):
        if not load.mass:
            message = f"joint {joint.name!r} moves no mass"
        elif joint.kind == "revolute" and not load.bends and load.about_axis <= 1e-14 * load.trace:
            message = f"what joint {joint.name!r} turns has no inertia about its axis"
        else:
            continue
        remedy = f"Give link {joint.child!r} its mass and inertia, or make the joint fixed."
        errors.append(places[joint.name].finding("error", message, remedy))
    raise_errors(errors)
