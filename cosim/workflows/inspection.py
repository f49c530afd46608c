"""What a CAD export holds: its tree, mass properties and findings."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosim.analysis.clearance.request import Request
from cosim.base.clearance import Clearance
from cosim.base.errors import InputError
from cosim.base.files import replacing_file
from cosim.base.package_paths import located
from cosim.base.signals import Array
from cosim.base.summaries import brief, some
from cosim.cad.findings import Finding
from cosim.cad.options import ReadOptions
from cosim.cad.reading import read_cad
from cosim.cad.urdf.imported import Imported, worded
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import ORIGIN, Pose, Vector, vector
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

_FORMAT = 1


@dataclass(frozen=True, eq=False)
class LinkFacts:
    """All in the link's own frame, but for `pose`, which is that frame in the root's."""

    mass: float
    com: Vector
    inertia: Array  # about the centre of mass
    extent: Vector  # of the box around its visual shapes
    pose: Pose
    collisions: tuple[str, ...]  # the kind of each shape


@dataclass(frozen=True, eq=False)
class Inspection:
    """What an export holds, in SI units, in the root link's frame with every joint at zero."""

    name: str  # the robot's name in its file
    total_mass: float  # the mass of all links
    com: Vector  # the whole robot's centre of mass
    inertia: Array  # the whole robot's inertia about that centre
    visual_extent: Vector  # the sides of the box around all visual shapes
    movable_joints: int  # how many joints are not fixed
    degrees_of_freedom: int  # how many freedoms it has with the root held
    links: Mapping[str, LinkFacts]  # each link's mass, inertia and size, parents first
    findings: tuple[Finding, ...]  # what is wrong with the file, and what was repaired
    mechanism: Mechanism = field(repr=False)  # the mechanism that was read
    clearance: Clearance | None = None  # the least distances between links, if asked for

    @property
    def warnings(self) -> list[str]:
        """One of each kind among the findings, the weightiest first."""
        return worded(self.findings)

    def __repr__(self) -> str:
        lines = [
            f"links: {some(self.links)}",
            f"movable joints: {self.movable_joints}; degrees of freedom: {self.degrees_of_freedom}",
        ]
        return brief(f"Inspection of {self.name}: {self.total_mass:.5g} kg", lines, self.warnings)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": _FORMAT,
            "name": self.name,
            "total_mass": self.total_mass,
            "com": list(self.com),
            "inertia": self.inertia.tolist(),
            "visual_extent": list(self.visual_extent),
            "movable_joints": self.movable_joints,
            "degrees_of_freedom": self.degrees_of_freedom,
            "root": self.mechanism.root,
            "links": {name: _link_summary(link) for name, link in self.links.items()},
            "joints": {joint.name: _joint_summary(joint) for joint in self.mechanism.descent},
            "findings": [
                asdict(found) | {"file": str(found.file), "links": list(found.links)}
                for found in self.findings
            ],
            **({"clearance": self.clearance.summary()} if self.clearance else {}),
        }


def inspect(
    file: str | Path,
    *,
    draw: str | Path | None = None,
    arguments: Mapping[str, object] | None = None,
    packages: Mapping[str, str | Path] | None = None,
    repair_inertia: bool = False,
    clearance: bool = False,
) -> Inspection:
    """Read an export, and write a 3D page of it to `draw`. A refused one raises InputError.

    `arguments` are for xacro, and `packages` gives the folders of ROS packages, both by name.
    `clearance` finds the least distance between each two links over the joints' ranges.
    """
    if draw is not None and Path(draw).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{draw} is not a web page. Give --draw a name that ends in .html.")
    options = ReadOptions(arguments or {}, packages or {}, repair_inertia)
    inspection = inspect_imported(read_cad(located(str(file)), options=options))
    if clearance:
        # Imported late: the libraries for meshes are slow to load.
        from cosim.analysis.clearance.survey import Survey, rest_positions

        survey = Survey(inspection.mechanism, Request(), rest_positions(inspection.mechanism))
        inspection = replace(inspection, clearance=survey.over_ranges())
    if draw is not None:
        from cosim.display.report.inspection import inspection_html

        if Path(draw).is_dir():
            raise InputError(f"{draw} is a folder. Name a file with --draw.")
        with replacing_file(Path(draw)) as partial:
            page = inspection_html(inspection.mechanism, inspection.findings, inspection.clearance)
            partial.write_text(page, encoding="utf-8")
    return inspection


def inspect_imported(imported: Imported) -> Inspection:
    mechanism = imported.mechanism
    poses = {mechanism.root: Pose()}
    for joint in mechanism.descent:
        poses[joint.child] = poses[joint.parent] @ joint.origin
    whole = sum((link.inertia.moved(poses[link.name]) for link in mechanism.links), Inertia())
    visuals = (shape.moved(poses[link.name]) for link in mechanism.links for shape in link.visuals)
    return Inspection(
        name=mechanism.name,
        total_mass=mechanism.mass,
        com=whole.com,
        inertia=whole.central,
        visual_extent=_extent(visuals),
        movable_joints=len(mechanism.movable_joints),
        degrees_of_freedom=_freedom(mechanism, poses),
        links={name: _facts(mechanism.link(name), pose) for name, pose in poses.items()},
        findings=imported.findings,
        mechanism=mechanism,
    )


def _facts(link: Link, pose: Pose) -> LinkFacts:
    kinds = tuple(
        "hull" if isinstance(shape.geometry, Mesh) else type(shape.geometry).__name__.lower()
        for shape in link.collisions
    )
    body = link.inertia
    return LinkFacts(body.mass, body.com, body.central, _extent(link.visuals), pose, kinds)


def _extent(shapes: Iterable[Shape]) -> Vector:
    corners = [corner for shape in shapes for corner in _bounds(shape) + shape.pose.position]
    return vector(np.ptp(corners, axis=0)) if corners else ORIGIN


def _bounds(shape: Shape) -> Array:
    """The least and the greatest corner of the box around a shape, from its own origin."""
    turn = shape.pose.rotation
    match shape.geometry:
        case Mesh(vertices, _):
            along = turn @ vertices.T
            return np.array([along.min(axis=1), along.max(axis=1)])
        case Box(size):
            half = np.abs(turn) @ size / 2
        case Sphere(radius):
            half = np.full(3, radius)
        case Cylinder(radius, length):
            half = radius * np.hypot(turn[:, 0], turn[:, 1]) + length / 2 * np.abs(turn[:, 2])
        case Capsule(radius, length):
            half = radius + length / 2 * np.abs(turn[:, 2])
    return np.array([-half, half])


def _freedom(mechanism: Mechanism, poses: Mapping[str, Pose]) -> int:
    """The movable joints, less the independent constraints of mimic joints and loops."""
    names = [joint.name for joint in mechanism.movable_joints]
    above = {joint.child: joint for joint in mechanism.joints}

    def jacobian(link: str, point: Vector) -> Array:
        rates, place = np.zeros((3, len(names))), poses[link].point(point)
        while joint := above.get(link):
            axis, arm = poses[link].direction(joint.axis), np.subtract(place, poses[link].position)
            if joint.kind != "fixed":
                turns = joint.kind == "revolute"
                rates[:, names.index(joint.name)] = np.cross(axis, arm) if turns else axis
            link = joint.parent
        return rates

    rows = [
        row
        for loop in mechanism.loops
        for row in jacobian(loop.link, loop.point) - jacobian(loop.other, loop.other_point)
    ]
    for joint, row in zip(mechanism.movable_joints, np.eye(len(names)), strict=True):
        if joint.mimic:
            row[names.index(joint.mimic.joint)] -= joint.mimic.multiplier
            rows.append(row)
    # Exports round their angles, which leaves a planar loop slightly out of its plane.
    return len(names) - (int(np.linalg.matrix_rank(rows, rtol=1e-4)) if rows and names else 0)


def _link_summary(link: LinkFacts) -> dict[str, Any]:
    return {
        "mass": link.mass,
        "com": list(link.com),
        "inertia": link.inertia.tolist(),
        "extent": list(link.extent),
        "collisions": list(link.collisions),
    }


def _joint_summary(joint: Joint) -> dict[str, Any]:
    return {
        "kind": joint.kind,
        "parent": joint.parent,
        "child": joint.child,
        "axis": None if joint.kind == "fixed" else list(joint.axis),
        "limits": list(joint.limits) if joint.limits else None,
        "mimics": joint.mimic.joint if joint.mimic else None,
    }
