"""Write a mechanism as a URDF with binary STL meshes beside it."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

# URDF requires limits on effort and speed, and has no word for "none".
UNLIMITED = 1e9


def write_urdf(mechanism: Mechanism, folder: Path) -> Path:
    """Write `folder`/robot.urdf and `folder`/meshes/, and return the former's path."""
    folder.mkdir(parents=True, exist_ok=True)
    robot = Element("robot", name=mechanism.name)
    for number, link in enumerate(mechanism.links):
        _add_link(robot, link, f"{number}-{_slug(link.name)}", folder)
    limits = {m.name: m.limit for m in mechanism.actuators if isinstance(m, Motor)}
    for joint in mechanism.joints:
        _add_joint(robot, joint, min(limits.get(joint.name, math.inf), UNLIMITED))
    ElementTree.indent(robot)
    path = folder / "robot.urdf"
    path.write_bytes(ElementTree.tostring(robot, "utf-8", xml_declaration=True) + b"\n")
    return path


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]


def _text(values: Iterable[float]) -> str:
    return " ".join(repr(float(value) + 0.0) for value in values)


def _add_origin(parent: Element, pose: Pose) -> None:
    SubElement(parent, "origin", xyz=_text(pose.position), rpy=_text(pose.rpy))


def _add_link(robot: Element, link: Link, stem: str, folder: Path) -> None:
    element = SubElement(robot, "link", name=link.name)
    inertial = SubElement(element, "inertial")
    _add_origin(inertial, link.inertia.frame)
    SubElement(inertial, "mass", value=_text([link.inertia.mass]))
    moments = {
        f"i{'xyz'[row]}{'xyz'[col]}": _text([link.inertia.tensor[row, col]])
        for row in range(3)
        for col in range(row, 3)
    }
    SubElement(inertial, "inertia", moments)
    for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
        for number, shape in enumerate(shapes):
            part = SubElement(element, tag)
            name = f"{stem}-{_slug(shape.name) or tag}-{tag[0]}{number}"
            _add_origin(part, shape.pose)
            _add_geometry(SubElement(part, "geometry"), shape, f"meshes/{name}.stl", folder)
            if tag == "visual" and shape.name:
                part.set("name", shape.name)
            if tag == "visual":
                material = SubElement(part, "material", name=name)
                SubElement(material, "color", rgba=_text(shape.colour))


def _add_geometry(parent: Element, shape: Shape, mesh_path: str, folder: Path) -> None:
    match shape.geometry:
        case Box(size):
            SubElement(parent, "box", size=_text(size))
        case Sphere(radius):
            SubElement(parent, "sphere", radius=_text([radius]))
        case Cylinder(radius, length):
            SubElement(parent, "cylinder", radius=_text([radius]), length=_text([length]))
        case Capsule(radius, length):
            SubElement(parent, "capsule", radius=_text([radius]), length=_text([length]))
        case Mesh(vertices, faces):
            # Imported late: it is slow to load, and most engine worlds have no mesh.
            import trimesh

            (folder / mesh_path).parent.mkdir(exist_ok=True)
            mesh = trimesh.Trimesh(np.array(vertices), np.array(faces), process=False)
            (folder / mesh_path).write_bytes(trimesh.exchange.stl.export_stl(mesh))
            SubElement(parent, "mesh", filename=mesh_path)


def _add_joint(robot: Element, joint: Joint, effort: float) -> None:
    endless = joint.kind == "revolute" and joint.limits is None
    kind = "continuous" if endless else joint.kind
    element = SubElement(robot, "joint", name=joint.name, type=kind)
    SubElement(element, "parent", link=joint.parent)
    SubElement(element, "child", link=joint.child)
    _add_origin(element, joint.origin)
    if joint.kind == "fixed":
        return
    SubElement(element, "axis", xyz=_text(joint.axis))
    limit = SubElement(element, "limit", effort=_text([effort]), velocity=_text([UNLIMITED]))
    if not endless:
        lower, upper = joint.limits or (-UNLIMITED, UNLIMITED)
        limit.attrib.update(lower=_text([lower]), upper=_text([upper]))
    dynamics = {"damping": joint.damping, "friction": joint.friction}
    if any(dynamics.values()):
        SubElement(element, "dynamics", {k: _text([v]) for k, v in dynamics.items() if v})
    if mimic := joint.mimic:
        multiplier, offset = _text([mimic.multiplier]), _text([mimic.offset])
        SubElement(element, "mimic", joint=mimic.joint, multiplier=multiplier, offset=offset)
