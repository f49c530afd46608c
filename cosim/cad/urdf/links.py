"""A URDF's <link> elements, as they are written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from cosim.base.errors import InputError
from cosim.cad.findings import Finding, RefusedError, collecting_errors
from cosim.cad.meshes.collision import collision_shapes
from cosim.cad.meshes.loading import load_mesh
from cosim.cad.urdf import masses
from cosim.cad.urdf.paths import Paths
from cosim.cad.urdf.xml import Element
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.shapes import Box, Capsule, Colour, Cylinder, Geometry, Mesh, Shape, Sphere

_GEOMETRIES = ("box", "sphere", "cylinder", "capsule", "mesh")


@dataclass(eq=False)
class ParsedLink:
    """A link as parsed, before its inertia is checked with the rest of its rigid body."""

    name: str
    element: Element
    inertial: Element | None = None
    inertia: Inertia = field(default_factory=Inertia)
    visuals: list[Shape] = field(default_factory=list)
    solids: list[Shape] = field(default_factory=list)  # its collision shapes, as drawn
    collisions: list[Shape] = field(default_factory=list)
    undrawn: list[Finding] = field(default_factory=list)  # why visuals were left out
    sound: bool = False  # its inertial and its collision shapes could be read

    @property
    def shapes(self) -> list[Shape]:
        return self.visuals + self.solids


class LinkReader:
    def __init__(self, robot: Element, paths: Paths) -> None:
        self.paths, self.findings = paths, paths.findings
        materials = robot.all("material")
        visuals = [visual for link in robot.all("link") for visual in link.all("visual")]
        materials += [material for visual in visuals for material in visual.all("material")]
        self._colours = {m.text("name", ""): c for m in materials[::-1] if (c := self._colour(m))}
        self._colours.pop("", None)

    def read(self, element: Element) -> ParsedLink:
        """Parse a <link>. Errors are added to the findings, and not raised."""
        link, errors = ParsedLink(element.text("name"), element), list[Finding]()
        with collecting_errors(errors):
            link.inertial = element.optional("inertial")
            link.inertia = _inertia(link.inertial)
        files = {e.attributes.get("filename") for e in element.walk() if e.tag in _GEOMETRIES}
        for holder in element.all("visual"):
            with self._only_drawn(holder, link):
                link.visuals += self._shape(holder, link, alone=len(files) == 1)
        for holder in element.all("collision"):
            with collecting_errors(errors):
                for solid in self._shape(holder, link, alone=len(files) == 1):
                    parts, note = collision_shapes(solid)
                    link.solids.append(solid)
                    link.collisions += parts
                    if note:
                        message = f"a mesh of link {link.name!r} {note.rstrip('.')}"
                        self.findings.append(holder.finding("note", message, "", "contact"))
        link.sound = not errors
        self.findings += errors
        return link

    @contextmanager
    def _only_drawn(self, visual: Element, link: ParsedLink) -> Iterator[None]:
        try:
            yield
        except RefusedError as error:
            link.undrawn.append(fault := error.finding)
            message = f"a visual of link {link.name!r} is not drawn: {fault.message}"
            self.findings.append(
                replace(fault, severity="warning", message=message, bears_on="drawing")
            )
            visual.children = []  # so that they are not also reported as ignored

    def _shape(self, holder: Element, link: ParsedLink, alone: bool) -> list[Shape]:
        """None for a shape without size, which is how some files mark a frame."""
        form, drawn = _form(holder), holder.tag == "visual"
        warnings: list[Finding] = []
        pose = holder.origin(warnings if drawn else None)
        colour = self._colour_of(holder)
        geometry = self._mesh(form) if form.tag == "mesh" else _primitive(form)
        if geometry is None:
            message = f"a {form.tag} of link {link.name!r} has no volume, so it is left out"
            remedy = "Give sizes above zero."
            self.findings.append(
                form.finding("note", message, remedy, "drawing")
                if drawn
                else form.finding("warning", message, remedy, "contact")
            )
            return []
        shape = Shape(geometry, pose, name=holder.text("name", ""))
        shape = masses.in_metres(shape, form, link.name, link.inertia, alone, warnings)
        self.findings += (replace(w, bears_on="drawing" if drawn else "contact") for w in warnings)
        return [replace(shape, colour=colour) if colour and drawn else shape]

    def _colour_of(self, holder: Element) -> Colour | None:
        for material in holder.all("material"):
            return self._colour(material) or self._colours.get(material.text("name", ""))
        return None

    def _colour(self, material: Element) -> Colour | None:
        try:
            if colour := material.optional("color"):
                red, green, blue, opacity = np.clip(colour.numbers("rgba", 4), 0, 1).tolist()
                return red, green, blue, opacity
        except RefusedError as error:
            self.findings.append(replace(error.finding, severity="warning", bears_on="drawing"))
        return None

    def _mesh(self, element: Element) -> Mesh:
        path = self.paths.locate(element.text("filename"), element)
        scale = element.vector("scale", (1.0, 1.0, 1.0))
        if not all(scale):
            raise element.error("a mesh's scale is zero", "Give three factors other than zero.")
        try:
            mesh = load_mesh(path, in_urdf=True)
        except InputError as error:
            raise element.error(str(error).rstrip("."), "") from None
        if scale == (1, 1, 1):
            return mesh
        mirrored = np.prod(np.sign(scale)) < 0
        return Mesh(mesh.vertices * scale, mesh.faces[:, ::-1] if mirrored else mesh.faces)


def _inertia(inertial: Element | None) -> Inertia:
    """A link without mass has no inertia either, whatever its moments say."""
    if inertial is None:
        return Inertia()
    mass, frame = inertial.one("mass").amount("value"), inertial.origin()
    if not (moments := inertial.optional("inertia")):
        return Inertia(mass, frame=frame)
    xx, yy, zz = (moments.number(name) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (moments.number(name, 0.0) for name in ("ixy", "ixz", "iyz"))
    tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    return Inertia(mass, tensor, frame) if mass else Inertia(frame=frame)


def _form(element: Element) -> Element:
    holder = element.one("geometry")
    found = [child for tag in _GEOMETRIES for child in holder.all(tag)]
    if len(found) != 1:
        remedy = "Give one box, sphere, cylinder, capsule or mesh."
        raise holder.error("this geometry is not known", remedy)
    return found[0]


def _primitive(element: Element) -> Geometry | None:
    if element.tag == "box":
        if min(size := element.vector("size")) < 0:
            raise element.error("this box has a negative size", "Give sizes above zero.")
        return Box(size) if all(size) else None
    radius = element.amount("radius")
    length = 0.0 if element.tag == "sphere" else element.amount("length")
    if element.tag == "cylinder":
        return Cylinder(radius, length) if radius and length else None
    if not radius:
        return None
    return Capsule(radius, length) if length else Sphere(radius)
