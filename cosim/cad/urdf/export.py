"""Write what was read as a plain URDF, with relative paths and meshes in metres."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from cosim.cad.meshes.collision import ConcaveHull
from cosim.cad.urdf.imported import Imported
from cosim.mechanism.shapes import Shape
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.urdf_writer import UNLIMITED, write_urdf


def write_package(imported: Imported, folder: Path) -> Path:
    links = tuple(
        replace(link, collisions=tuple(map(_as_drawn, link.collisions)))
        for link in imported.mechanism.links
    )
    path = write_urdf(replace(imported.mechanism, links=links), folder)
    tree = ElementTree.parse(path)
    for joint in tree.iterfind("joint"):
        rating, limit = imported.ratings.get(joint.attrib["name"]), joint.find("limit")
        if rating and limit is not None:
            limit.set("effort", repr(min(rating.effort, UNLIMITED)))
            limit.set("velocity", repr(min(rating.speed, UNLIMITED)))
    placements = rigid_tree(imported.mechanism).placements
    base = [link for link in links if placements[link.name][0] == 0]
    # A base that is drawn but has no mass may yet be weighed by its shapes, if it is set free.
    unweighed = {k.name for k in base if k.visuals or k.collisions}
    if any(link.inertia.mass for link in base):
        unweighed.clear()
    for link, element in zip(links, tree.iterfind("link"), strict=True):
        if link.name in unweighed:
            element.remove(element.findall("inertial")[0])
        if link.name in imported.frictions:
            contact = ElementTree.SubElement(element, "contact")
            ElementTree.SubElement(contact, "lateral_friction", value=repr(link.friction))
    if imported.base == "free":
        ElementTree.SubElement(tree.getroot(), "link", name="world")
        freeing = ElementTree.SubElement(tree.getroot(), "joint", name="(free)", type="floating")
        ElementTree.SubElement(freeing, "parent", link="world")
        ElementTree.SubElement(freeing, "child", link=imported.mechanism.root)
    ElementTree.indent(tree)
    tree.write(path, "utf-8", xml_declaration=True)
    return path


def _as_drawn(shape: Shape) -> Shape:
    """A concave part's original mesh in place of its hull, so the package keeps its hollows."""
    if isinstance(shape.geometry, ConcaveHull):
        return replace(shape, geometry=shape.geometry.source)
    return shape
