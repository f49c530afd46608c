"""From a file to a Mechanism, in stages: package, XML, macros, joints, links, checks."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cosim.cad import archives, checks, macros
from cosim.cad.elements import Element, read_xml
from cosim.cad.findings import Finding, RefusedError
from cosim.cad.joints import Rating, read_joint
from cosim.cad.links import LinkReader
from cosim.cad.masses import DENSITY
from cosim.cad.paths import Paths, is_folder
from cosim.cad.spellings import respell
from cosim.cad.staleness import outdated, still_guessed
from cosim.mechanism.description import Mechanism

_MOST_LINKS = 1000
FAR = 20.0  # [m] as a size or an offset, which is more likely millimetres
_PARTS = (".step", ".stp", ".stl", ".obj", ".dae", ".glb", ".gltf")
# These describe looks, or set up other programs.
_HARMLESS = (
    "<texture>",
    "<material>",
    "<calibration>",
    "<sensor>",
    "version ",
    "<gazebo>",
    "<transmission>",
    "<ros2_control>",
)


@dataclass(frozen=True, eq=False)
class Imported:
    """`mechanism` has a fixed base and no actuators. `files` are all that it was read from."""

    mechanism: Mechanism
    findings: tuple[Finding, ...]
    files: tuple[Path, ...]
    ratings: Mapping[str, Rating]  # by joint
    assumed_masses: tuple[str, ...] = ()  # links whose mass rests on an assumed density
    uses_density: bool = False  # whether that is the `density` given to `read_cad`

    @property
    def warnings(self) -> list[str]:
        """With each file's name alone, for a message that already leads to its folder."""
        warned = (finding for finding in self.findings if finding.severity == "warning")
        return [str(replace(finding, file=Path(finding.file.name))) for finding in warned]


def read_cad(path: str | Path, density: float = DENSITY) -> Imported:
    """Read a URDF or xacro file, a folder or zip that holds one, or an assembly's TOML file.

    `density` [kg/m³] is for a URDF's links that have shapes but no mass. What cannot be simulated
    raises InputError.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if is_folder(path):
        return _read_urdf(archives.main_file(path), density)
    if suffix == ".zip":
        return _read_zip(path, density)
    if suffix == ".toml":
        # Imported late: it builds on this module.
        from cosim.cad.assembly import read_assembly

        return read_assembly(path)
    if suffix in _PARTS:
        remedy = "Run `cosim import` on it, and name the TOML file that this drafts."
        message = "this file holds shapes, but no joints or masses"
        raise RefusedError(Finding("error", message, path, None, remedy))
    return _read_urdf(path, density)


def _read_zip(archive: Path, density: float) -> Imported:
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
            imported = _read_urdf(archives.main_file(folder), density, folder)
        except RefusedError as error:
            raise RefusedError(inside(error.finding)) from None
    findings = tuple(map(inside, imported.findings))
    return replace(imported, findings=findings, files=(archive.resolve(),))


def _read_urdf(path: Path, density: float, fence: Path | None = None) -> Imported:
    findings = outdated(path)
    robot = read_xml(path, findings)
    paths = Paths(path, findings, fence)
    if macros.has_macros(robot):
        robot = macros.expand(robot, paths)
    _check_kind(robot)
    respell(robot, findings)
    link_places, places = checks.by_name(robot.all("link")), checks.by_name(robot.all("joint"))
    rated = [read_joint(element, findings) for element in places.values()]
    joints = tuple(joint for joint, _ in rated)
    checks.check_tree(joints, link_places, places)
    checks.check_mimics(joints, places)
    reader = LinkReader(robot, paths, density)
    links = tuple(reader.read(element) for element in link_places.values())
    offsets = [
        *((places[j.name], f"joint {j.name!r}", j.origin.position, "parent") for j in joints),
        *((link_places[k.name], f"the mass of {k.name!r}", k.inertia.com, "frame") for k in links),
    ]
    for place, what, offset, origin in offsets:
        if (distance := math.hypot(*offset)) > FAR:
            message = f"{what} is {distance:g} m from its {origin}"
            remedy = "Convert the file's lengths to metres, if they are not."
            findings.append(place.finding("warning", message, remedy))
            break
    mechanism = Mechanism(robot.text("name", robot.file.stem), links, joints)
    checks.check_moving_masses(mechanism, places)
    findings += _ignored(robot)
    if guessed := still_guessed(path, links):
        message = f"the mass of {', '.join(map(repr, guessed))} was a guess at the import"
        remedy = "Give each part a material or a mass, and import again."
        findings.append(Finding("warning", message, path, None, remedy))
    return Imported(
        mechanism,
        tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.line or 0)),
        tuple(paths.read),
        {joint.name: rating for joint, rating in rated},
        (*reader.assumed, *guessed),
        bool(reader.assumed),
    )


def _check_kind(robot: Element) -> None:
    if robot.tag != "robot":
        raise robot.error(f"this is not a URDF: it begins with <{robot.tag}>", "Export a URDF.")
    if not 1 <= (count := len(robot.all("link"))) <= _MOST_LINKS:
        raise robot.error(f"the robot has {count} links", f"Give it from 1 to {_MOST_LINKS}.")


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
