"""A URDF's <link> elements."""

from dataclasses import replace

import numpy as np

from cosim.cad.elements import Element
from cosim.cad.findings import Finding
from cosim.cad.meshes import MeshFiles, hull
from cosim.mechanism.description import Link
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.shapes import Box, Colour, Cylinder, Geometry, Mesh, Shape, Sphere

_GEOMETRIES = ("box", "sphere", "cylinder", "mesh")


def read_links(robot: Element, meshes: MeshFiles, findings: list[Finding]) -> list[Link]:
    elements = robot.all("link")
    materials = robot.all("material")
    materials += [m for k in elements for v in k.all("visual") for m in v.all("material")]
    colours = {m.text("name", ""): colour for m in materials[::-1] if (colour := _colour(m))}
    colours.pop("", None)
    return [_link(element, colours, meshes, findings) for element in elements]


def _link(
    element: Element, colours: dict[str, Colour], meshes: MeshFiles, findings: list[Finding]
) -> Link:
    name, visuals, collisions = element.text("name"), [], []
    for visual in element.all("visual"):
        shape, material = _shape(visual, meshes), visual.or_empty("material")
        colour = _colour(material) or colours.get(material.text("name", ""), shape.colour)
        visuals.append(replace(shape, colour=colour))
    for collision in element.all("collision"):
        shape = _shape(collision, meshes)
        if isinstance(shape.geometry, Mesh):
            shape = replace(shape, geometry=hull(shape.geometry))
            message = f"a mesh of link {name!r} collides as its convex hull"
            findings.append(collision.finding("note", message, "Split it if its hollows matter."))
        collisions.append(shape)
    return Link(name, _inertia(element.optional("inertial")), tuple(visuals), tuple(collisions))


def _inertia(inertial: Element | None) -> Inertia:
    if inertial is None:
        return Inertia()
    mass = inertial.one("mass").amount("value")
    if not mass and not inertial.optional("inertia"):
        return Inertia(frame=inertial.origin())
    moments = inertial.one("inertia")
    xx, yy, zz = (moments.number(name) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (moments.number(name, 0.0) for name in ("ixy", "ixz", "iyz"))
    return Inertia(mass, np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]), inertial.origin())


def _colour(material: Element) -> Colour | None:
    if not (colour := material.optional("color")):
        return None
    red, green, blue, opacity = np.clip(colour.numbers("rgba", 4), 0, 1).tolist()
    return red, green, blue, opacity


def _shape(element: Element, meshes: MeshFiles) -> Shape:
    holder = element.one("geometry")
    found = [child for tag in _GEOMETRIES for child in holder.all(tag)]
    if len(found) != 1:
        raise holder.error("this geometry is not known", "Give one box, sphere, cylinder or mesh.")
    return Shape(_geometry(found[0], meshes), element.origin(), name=element.text("name", ""))


def _geometry(element: Element, meshes: MeshFiles) -> Geometry:
    if element.tag == "mesh":
        return meshes.read(element)
    sizes: tuple[float, ...]
    geometry: Geometry
    if element.tag == "box":
        sizes = size = element.vector("size")
        geometry = Box(size)
    elif element.tag == "sphere":
        sizes = (element.number("radius"),)
        geometry = Sphere(*sizes)
    else:
        sizes = element.number("radius"), element.number("length")
        geometry = Cylinder(*sizes)
    if min(sizes) <= 0:
        raise element.error(f"this {element.tag} has no volume", "Give sizes above zero.")
    return geometry
