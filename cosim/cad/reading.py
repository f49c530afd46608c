"""From a file to a Mechanism, in stages: XML, joints, links and their meshes, checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cosim.cad import checks
from cosim.cad.elements import Element, read_xml
from cosim.cad.findings import Finding
from cosim.cad.joints import Rating, read_joint
from cosim.cad.links import read_links
from cosim.cad.meshes import MeshFiles
from cosim.mechanism.description import Mechanism

_MOST_LINKS = 1000
# These cannot change how anything moves.
_HARMLESS = ("<texture>", "<material>", "<calibration>", "<sensor>", "version ")


@dataclass(frozen=True, eq=False)
class Imported:
    """`mechanism` has a fixed base and no actuators. `files` are all that it was read from."""

    mechanism: Mechanism
    findings: tuple[Finding, ...]
    files: tuple[Path, ...]
    ratings: Mapping[str, Rating]  # by joint


def read_cad(path: str | Path) -> Imported:
    """Read a URDF. One that cannot be simulated raises InputError."""
    robot, meshes = read_xml(Path(path)), MeshFiles()
    _check_kind(robot)
    findings: list[Finding] = []
    link_places, places = checks.by_name(robot.all("link")), checks.by_name(robot.all("joint"))
    rated = [read_joint(element, findings) for element in places.values()]
    joints = tuple(joint for joint, _ in rated)
    checks.check_tree(joints, link_places, places)
    checks.check_mimics(joints, places)
    links = tuple(read_links(robot, meshes, findings))
    for link in links:
        checks.check_inertia(link, link_places[link.name])
        if not link.inertia.mass and (link.visuals or link.collisions):
            findings.append(_weightless(link.name, link_places[link.name]))
    mechanism = Mechanism(robot.text("name", robot.file.stem), links, joints)
    checks.check_moving_masses(mechanism, places)
    findings += _ignored(robot)
    return Imported(
        mechanism,
        tuple(sorted(findings, key=lambda finding: finding.line or 0)),
        (robot.file.resolve(), *meshes.loaded),
        {joint.name: rating for joint, rating in rated},
    )


def _check_kind(robot: Element) -> None:
    if robot.tag != "robot":
        raise robot.error(f"this is not a URDF: it begins with <{robot.tag}>", "Export a URDF.")
    elements = [robot]
    for element in elements:
        if element.tag.startswith("xacro:"):
            raise element.error(f"<{element.tag}> is a macro", "Expand the file with xacro first.")
        elements += element.children
    if not 1 <= (count := len(robot.all("link"))) <= _MOST_LINKS:
        raise robot.error(f"the robot has {count} links", f"Give it from 1 to {_MOST_LINKS}.")


def _weightless(name: str, place: Element) -> Finding:
    message = f"link {name!r} has a shape but no mass, so it weighs nothing"
    return place.finding("warning", message, "Give it an <inertial>.")


def _ignored(robot: Element) -> list[Finding]:
    """One finding for each kind of thing that was not read, at its first place."""
    first: dict[str, Element] = {}
    for element, what in robot.unread():
        first.setdefault(what, element)
    return [
        element.finding(
            "note" if what.startswith(_HARMLESS) else "warning",
            f"{what} is ignored",
            "Check its spelling, and set in the scenario what matters of it.",
        )
        for what, element in first.items()
    ]
