"""A URDF's links and joints as one tree of slides and hinges, and how its root is held."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from cosim.cad.findings import Finding, collecting_errors
from cosim.cad.urdf import checks
from cosim.cad.urdf.compound_joints import chain
from cosim.cad.urdf.joints import COMPOUND, Rating, read_joint
from cosim.cad.urdf.links import LinkReader, ParsedLink
from cosim.cad.urdf.paths import Paths
from cosim.cad.urdf.xml import Element
from cosim.mechanism.parts import Joint

_WORLD = "world"
# "anchored" is joined to the link `world`, and "free" hung from it by a floating joint.
Base = Literal["unstated", "anchored", "free"]


@dataclass(eq=False)
class Structure:
    """`places` and `ratings` are by joint. `gimbals` are the hinges that must stay short of 90°."""

    links: dict[str, ParsedLink]
    places: dict[str, Element]
    joints: list[Joint] = field(default_factory=list)
    ratings: dict[str, Rating] = field(default_factory=dict)
    gimbals: list[str] = field(default_factory=list)
    base: Base = "unstated"
    is_tree: bool = False


def read_structure(robot: Element, paths: Paths) -> Structure:
    """Parse the links and joints. Errors are added to `paths.findings`, and not raised."""
    findings, reader = paths.findings, LinkReader(robot, paths)
    links = {n: reader.read(e) for n, e in checks.by_name(robot.all("link"), findings).items()}
    found = Structure(links, checks.by_name(robot.all("joint"), findings))
    version = 1.2 if robot.text("version", "1.0") >= "1.2" else 1.0
    unread = set()
    for name, element in found.places.items():
        with collecting_errors(findings):
            # A faulty joint still joins its links, so that the rest can be checked.
            ends = element.one("parent").text("link"), element.one("child").text("link")
            found.joints.append(Joint(name, "revolute", *ends))
            unread.add(name)
            found.joints[-1], found.ratings[name] = read_joint(element, findings, version)
            unread.remove(name)
    if len(found.joints) < len(found.places):
        return found
    if _WORLD not in links and any(joint.parent == _WORLD for joint in found.joints):
        found.links = {_WORLD: ParsedLink(_WORLD, robot, sound=True), **links}
    with collecting_errors(findings):
        checks.check_mimics(found.joints, found.places)
    with collecting_errors(findings):
        elements = {name: link.element for name, link in found.links.items()}
        checks.check_tree(found.joints, elements, found.places)
        if not unread:
            _find_base(found, findings)
            _expand(found, findings)
        found.is_tree = True
    return found


def _find_base(found: Structure, findings: list[Finding]) -> None:
    """A bare root with one floating joint only says that the robot is free, so both go."""
    (name,) = found.links.keys() - {joint.child for joint in found.joints}
    if not found.joints:
        return
    root, (first, *others) = found.links[name], [j for j in found.joints if j.parent == name]
    bare = name == _WORLD or not (root.inertia.mass or root.shapes)
    if bare and not others and found.places[first.name].text("type") == "floating":
        found.base = "free"
        found.joints.remove(first)
        del found.links[name], found.ratings[first.name]
        if any(first.origin.position) or not np.allclose(first.origin.rotation, np.eye(3)):
            message = f"joint {first.name!r} frees the base, and its <origin> is not the start"
            remedy = "Set the start under [initial]."
            findings.append(found.places[first.name].finding("warning", message, remedy))
    elif name == _WORLD:
        found.base = "anchored"


def _expand(found: Structure, findings: list[Finding]) -> None:
    joints = []
    for joint in found.joints:
        place = found.places[joint.name]
        if (kind := place.text("type")) not in COMPOUND:
            joints.append(joint)
            continue
        parts = chain(joint, place, found.links[joint.child].inertia.com)
        between = [part.child for part in parts[:-1]]
        taken = [p.name for p in parts if p.name in found.places]
        if taken := taken + [name for name in between if name in found.links]:
            message = f"joint {joint.name!r} is {kind}, and needs the name {taken[0]!r} for a part"
            raise place.error(message, "Rename one of them.")
        joints += parts
        found.links |= {name: ParsedLink(name, place, sound=True) for name in between}
        found.places |= {part.name: place for part in parts}
        found.ratings |= dict.fromkeys((p.name for p in parts), found.ratings.pop(joint.name))
        names = ", ".join(repr(part.name) for part in parts)
        message = f"joint {joint.name!r} is {kind}, so it moves as the joints {names}"
        if kind == "planar":
            findings.append(place.finding("note", message, ""))
        else:
            found.gimbals.append(parts[-2].name)
            remedy = "Keep the middle hinge within ±80°: at 90° the three lock, as a gimbal does."
            findings.append(place.finding("warning", message, remedy))
    found.joints = joints
