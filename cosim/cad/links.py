"""A URDF's <link> elements."""

from dataclasses import replace

import numpy as np

from cosim.cad import masses
from cosim.cad.checks import check_inertia
from cosim.cad.collision import collision_shapes
from cosim.cad.elements import Element
from cosim.cad.findings import Severity
from cosim.cad.meshes import load_mesh
from cosim.cad.paths import Paths
from cosim.errors import InputError
from cosim.mechanism.description import Link
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Colour, Cylinder, Geometry, Mesh, Shape, Sphere

_GEOMETRIES = ("box", "sphere", "cylinder", "mesh")


class LinkReader:
    """`assumed` names the links whose mass comes from `density`."""

    def __init__(self, robot: Element, paths: Paths, density: float) -> None:
        self.paths, self.findings, self.density = paths, paths.findings, density
        self.assumed: list[str] = []
        materials = robot.all("material")
        visuals = [visual for link in robot.all("link") for visual in link.all("visual")]
        materials += [material for visual in visuals for material in visual.all("material")]
        self._colours = {m.text("name", ""): c for m in materials[::-1] if (c := _colour(m))}
        self._colours.pop("", None)

    def read(self, element: Element) -> Link:
        name, inertial = element.text("name"), element.optional("inertial")
        seen, felt = element.all("visual"), element.all("collision")
        inertia = _inertia(inertial, has_shapes=bool(seen or felt))
        check_inertia(name, inertia, element)
        forms = [_form(holder) for holder in seen + felt]
        alone = len({form.attributes.get("filename") for form in forms}) == 1
        shapes = [
            masses.in_metres(self._shape(holder, form), form, name, inertia, alone, self.findings)
            for holder, form in zip(seen + felt, forms, strict=True)
        ]
        visuals, solids = shapes[: len(seen)], shapes[len(seen) :]
        if shapes:
            inertia = self._completed(element, inertia, visuals, solids)
        collisions: list[Shape] = []
        for holder, solid in zip(felt, solids, strict=True):
            parts, note = collision_shapes(solid)
            collisions += parts
            if note:
                self._say("note", holder, f"a mesh of link {name!r} {note.rstrip('.')}", "")
        return Link(name, inertia, tuple(visuals), tuple(collisions))

    def _completed(
        self, link: Element, inertia: Inertia, visuals: list[Shape], solids: list[Shape]
    ) -> Inertia:
        name, inertial = link.text("name"), link.optional("inertial")
        if inertial is None:
            inertia = masses.measured((visuals, solids), self.density, name, link)
            self.assumed.append(name)
            message = (
                f"link {name!r} has no mass, so its shapes are taken as solid at an assumed "
                f"density of {self.density:g} kg/m³, which gives {inertia.mass:.4g} kg"
            )
            remedy = "Give it an <inertial>, or set density in the scenario."
            self._say("warning", link, message, remedy)
        elif not inertia.mass:
            message = f"link {name!r} has a shape but a mass of zero, so it weighs nothing"
            self._say("warning", inertial, message, "Give its mass, or remove <inertial>.")
        elif not inertial.optional("inertia"):
            solid = masses.measured((visuals, solids), 1.0, name, link)
            centre = inertia.com if inertial.optional("origin") else solid.com
            inertia = Inertia(inertia.mass, solid.central * inertia.mass / solid.mass, Pose(centre))
            message = f"link {name!r} has no <inertia>, so its shapes are taken as a uniform solid"
            self._say("warning", inertial, message, "Give its moments.")
        else:
            masses.check_fit(name, inertia, visuals + solids, inertial, self.findings)
        return inertia

    def _shape(self, holder: Element, form: Element) -> Shape:
        geometry = self._mesh(form) if form.tag == "mesh" else _primitive(form)
        shape = Shape(geometry, holder.origin(), name=holder.text("name", ""))
        if holder.tag != "visual":
            return shape
        material = holder.or_empty("material")
        named = self._colours.get(material.text("name", ""), shape.colour)
        return replace(shape, colour=_colour(material) or named)

    def _mesh(self, element: Element) -> Mesh:
        path = self.paths.locate(element.text("filename"), element)
        scale = element.vector("scale", (1.0, 1.0, 1.0))
        if not all(scale):
            raise element.error("a mesh's scale is zero", "Give three factors other than zero.")
        try:
            mesh = load_mesh(path)
        except InputError as error:
            raise element.error(str(error).rstrip("."), "") from None
        if scale == (1, 1, 1):
            return mesh
        mirrored = np.prod(np.sign(scale)) < 0
        return Mesh(mesh.vertices * scale, mesh.faces[:, ::-1] if mirrored else mesh.faces)

    def _say(self, severity: Severity, place: Element, message: str, remedy: str) -> None:
        self.findings.append(place.finding(severity, message, remedy))


def _inertia(inertial: Element | None, has_shapes: bool) -> Inertia:
    if inertial is None:
        return Inertia()
    mass = inertial.one("mass").amount("value")
    if (has_shapes or not mass) and not inertial.optional("inertia"):
        return Inertia(mass, frame=inertial.origin())
    moments = inertial.one("inertia")
    xx, yy, zz = (moments.number(name) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (moments.number(name, 0.0) for name in ("ixy", "ixz", "iyz"))
    return Inertia(mass, np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]), inertial.origin())


def _colour(material: Element) -> Colour | None:
    if not (colour := material.optional("color")):
        return None
    red, green, blue, opacity = np.clip(colour.numbers("rgba", 4), 0, 1).tolist()
    return red, green, blue, opacity


def _form(element: Element) -> Element:
    holder = element.one("geometry")
    found = [child for tag in _GEOMETRIES for child in holder.all(tag)]
    if len(found) != 1:
        raise holder.error("this geometry is not known", "Give one box, sphere, cylinder or mesh.")
    return found[0]


def _primitive(element: Element) -> Geometry:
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
