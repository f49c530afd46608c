"""Write what was read as a plain URDF, with relative paths and meshes in metres."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from cosim.cad.collision import ConcaveHull
from cosim.cad.reading import Imported
from cosim.mechanism.shapes import Shape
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
    tree.write(path, "utf-8", xml_declaration=True)
    return path


def _as_drawn(shape: Shape) -> Shape:
    """A concave part keeps its hollows, for whoever reads the package."""
    if isinstance(shape.geometry, ConcaveHull):
        return replace(shape, geometry=shape.geometry.source)
    return shape
