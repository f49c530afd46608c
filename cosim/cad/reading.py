"""From a file to a Mechanism, in stages: package, XML, macros, joints, links, checks."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

from cosim.cad.assembly.reader import read_assembly
from cosim.cad.findings import (
    Bearing,
    Finding,
    RefusedError,
    collecting_errors,
    in_order,
    raise_errors,
)
from cosim.cad.options import ReadOptions
from cosim.cad.urdf import archives, checks, macros
from cosim.cad.urdf.bodies import check_lone_links, complete_inertias
from cosim.cad.urdf.friction import read_frictions
from cosim.cad.urdf.imported import Imported
from cosim.cad.urdf.locales import normalise
from cosim.cad.urdf.masses import DENSITY, FAR
from cosim.cad.urdf.paths import Paths, is_folder
from cosim.cad.urdf.staleness import outdated, still_guessed
from cosim.cad.urdf.structure import Structure, read_structure
from cosim.cad.urdf.xml import Element, note_links, read_xml
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link

_MOST_LINKS = 1000
_PARTS = (".step", ".stp", ".stl", ".obj", ".dae", ".glb", ".gltf")
# These describe looks, or set up other programs.
_HARMLESS = (
    "<texture>",
    "<material>",
    "<calibration>",
    "<sensor>",
    "<safety_controller>",
    "<friction_anchor>",
    "acceleration in <limit>",
    "deceleration in <limit>",
    "jerk in <limit>",
    "<gazebo>",
    "<transmission>",
    "<ros2_control>",
)
_BEARINGS: dict[str, Bearing] = {
    "<contact>": "contact",
    "<collision>": "contact",
    "<visual>": "drawing",
    "<material>": "drawing",
}
_OTHER_FORMATS = {
    "mujoco": ("an MJCF model, for MuJoCo", "mjcf-urdf-simple-converter"),
    "sdf": ("an SDF model, for Gazebo", "sdformat_urdf"),
}


def read_cad(
    path: str | Path, density: float = DENSITY, options: ReadOptions | None = None
) -> Imported:
    """Read a URDF or xacro file, a folder or zip that holds one, or an assembly's TOML file.

    `density` [kg/m³] is for a URDF's moving bodies that have shapes but no mass. What cannot be
    simulated raises InputError, which lists every error that was found.
    """
    path, options = Path(path), options or ReadOptions()
    suffix = path.suffix.lower()
    if is_folder(path):
        return _read_urdf(archives.main_file(path), density, options)
    if suffix == ".zip":
        return _read_zip(path, density, options)
    if suffix == ".toml":
        return read_assembly(path)
    if suffix in _PARTS:
        remedy = "Run `cosim import` on it, and name the TOML file that this drafts."
        message = "this file holds shapes, but no joints or masses"
        raise RefusedError(Finding("error", message, path, None, remedy))
    return _read_urdf(path, density, options)


def _read_zip(archive: Path, density: float, options: ReadOptions) -> Imported:
    with tempfile.TemporaryDirectory() as temporary:
        fence = Path(temporary).resolve()
        # A zip without a top folder is named for its package.
        folder = fence / (archive.stem if archive.stem.strip(".") else "package")

        def inside(finding: Finding) -> Finding:
            message = finding.message.replace(str(folder), archive.name)
            file = Path(str(finding.file).replace(str(folder), str(archive)))
            return replace(finding, message=message, file=file)

        try:
            archives.unpack(archive, folder)
            imported = _read_urdf(archives.main_file(folder), density, options, folder)
        except RefusedError as error:
            raise RefusedError(*map(inside, error.findings)) from None
    findings = tuple(map(inside, imported.findings))
    outside = (file for file in imported.files if not file.is_relative_to(fence))
    return replace(imported, findings=findings, files=(archive.resolve(), *outside))


def _read_urdf(
    path: Path, density: float, options: ReadOptions, fence: Path | None = None
) -> Imported:
    findings = outdated(path)
    robot = read_xml(path, findings)
    paths = Paths(path, findings, fence, options.packages)
    if robot.tag == "robot" and (options.arguments or macros.has_macros(robot)):
        robot = macros.expand(robot, paths, options.arguments)
    _check_kind(robot)
    note_links(robot)
    normalise(robot, findings)
    frictions = read_frictions(robot, findings)
    structure = read_structure(robot, paths)
    if not structure.is_tree:
        check_lone_links(structure, options, findings)
        raise_errors(findings)
    name = robot.text("name", robot.file.stem)
    assumed, weighed = complete_inertias(structure, density, options, findings)
    links = tuple(
        Link(k.name, k.inertia, tuple(k.visuals), tuple(k.collisions), friction)
        for k in structure.links.values()
        for friction, _ in [frictions.get(k.name, (Link.friction, ""))]
    )
    mechanism = Mechanism(name, links, tuple(structure.joints))
    if weighed:
        with collecting_errors(findings):
            checks.check_moving_masses(mechanism, structure.places)
    raise_errors(findings)
    findings += [*_far(structure), *_ignored(robot)]
    if guessed := still_guessed(path, links):
        message = f"the mass of {', '.join(map(repr, guessed))} was a guess at the import"
        remedy = "Give each part a material or a mass, and import again."
        findings.append(Finding("warning", message, path, None, remedy))
    return Imported(
        mechanism,
        tuple(in_order(findings)),
        tuple(paths.read),
        structure.ratings,
        (*assumed, *guessed),
        bool(assumed),
        {link: source for link, (_, source) in frictions.items() if link in structure.links},
        tuple(structure.gimbals),
        structure.base,
    )


def _far(structure: Structure) -> list[Finding]:
    """A warning for the first offset so large that it is probably in millimetres."""
    places, links = structure.places, structure.links.values()
    offsets = [
        *(
            (places[j.name], f"joint {j.name!r}", j.origin.position, "parent")
            for j in structure.joints
        ),
        *((k.element, f"the mass of {k.name!r}", k.inertia.com, "frame") for k in links),
    ]
    for place, what, offset, origin in offsets:
        if (distance := math.hypot(*offset)) > FAR:
            message = f"{what} is {distance:g} m from its {origin}"
            remedy = "Convert the file's lengths to metres, if they are not."
            return [place.finding("warning", message, remedy)]
    return []


def _check_kind(robot: Element) -> None:
    if robot.tag in _OTHER_FORMATS:
        what, converter = _OTHER_FORMATS[robot.tag]
        raise robot.error(
            f"this is not a URDF but {what}, which cosim does not read",
            "Use the robot's URDF or xacro file, which its maker often publishes too, or convert "
            f"it with a tool such as {converter}.",
        )
    if robot.tag != "robot":
        raise robot.error(f"this is not a URDF: it begins with <{robot.tag}>", "Export a URDF.")
    if not 1 <= (count := len(robot.all("link"))) <= _MOST_LINKS:
        raise robot.error(f"the robot has {count} links", f"Give it from 1 to {_MOST_LINKS}.")


def _ignored(robot: Element) -> list[Finding]:
    """One finding for all that was not read in each kind of element, at its first place."""
    kinds: dict[tuple[str, bool], dict[str, Element]] = {}
    for element, what in robot.unread():
        name, _, holder = what.partition(" in ")
        kinds.setdefault((holder, what.startswith(_HARMLESS)), {}).setdefault(name, element)
    return [
        next(iter(names.values())).finding(
            "note" if harmless else "warning",
            f"{', '.join(names)} in {holder} {'are' if len(names) > 1 else 'is'} ignored",
            "Check the spelling, and set in the scenario what matters.",
            _BEARINGS.get(holder, "motion"),
        )
        for (holder, harmless), names in kinds.items()
    ]
