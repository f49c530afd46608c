"""Compares a link's inertia with its shapes, to catch wrong units and fill in missing masses."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.cad.findings import Finding
from cosim.cad.meshes.hulls import convex_hull
from cosim.cad.urdf.xml import Element
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape

DENSITY = 1000.0  # [kg/m³], assumed where a file gives no mass
FAR = 20.0  # [m] as a size or an offset, which is more likely millimetres
_LARGE = 3.0  # [m]: a part of 3 mm, taken as metres
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def in_metres(
    shape: Shape, mesh: Element, link: str, inertia: Inertia, alone: bool, findings: list[Finding]
) -> Shape:
    """Rescale a mesh if its size is absurd, and a factor of 1000 fits it to the link's inertia.

    `alone` says that the link has no other geometry, of which this could be a small detail.
    """
    if not isinstance(geometry := shape.geometry, Mesh):
        return shape
    size, expected = _size(_corners(shape)), _expected_size(inertia)
    what = f"the mesh {mesh.text('filename')[-80:]!r} of link {link!r} is {size:.4g} m across"
    remedy = 'State its scale: "0.001 0.001 0.001" for mm, 0.01 for cm, 0.0254 for inches.'
    if not expected:
        if size > _LARGE and "scale" not in mesh.attributes:
            raise mesh.error(f"{what}, and the link has no inertia to confirm that unit", remedy)
        return shape
    large = size > _LARGE and size > 15 * expected
    if large or (alone and size < _LARGE / 1000):
        factor = 1e-3 if large else 1e3
        scaled = replace(shape, geometry=Mesh(geometry.vertices * factor, geometry.faces))
        if 1 / 4 < size * factor / expected < 4 and _contains_com(_corners(scaled), inertia):
            cause = "in mm" if large else "in metres, not mm,"
            message = f"{what}. By its inertia it is {cause} and so is scaled by {factor:g}"
            findings.append(mesh.finding("warning", message, "Correct its scale attribute."))
            return scaled
    if large:
        raise mesh.error(f"{what}, but its inertia implies about {expected:.2g} m", remedy)
    return shape


def measured(choices: Sequence[Sequence[Shape]], density: float) -> Inertia | None:
    """The inertia of the first set of shapes that encloses a volume, or else of their hulls."""
    from cosim.cad.meshes.solids import inertia_of

    for shapes in itertools.chain(choices, map(_hulls, choices)):
        with suppress(InputError):
            if shapes:
                return inertia_of(shapes, density)
    return None


def _hulls(shapes: Sequence[Shape]) -> list[Shape]:
    """The shapes with each mesh replaced by its convex hull. Flat meshes are dropped."""
    forms = (s.geometry for s in shapes)
    hulls = [convex_hull(form.vertices) if isinstance(form, Mesh) else form for form in forms]
    return [replace(s, geometry=hull) for s, hull in zip(shapes, hulls, strict=True) if hull]


def is_absurd(inertia: Inertia, shapes: Sequence[Shape]) -> bool:
    """Whether the inertia is so large, for any robot and for its shapes, that its unit is wrong."""
    if not shapes:
        return False
    size = _size(np.vstack([_corners(shape) for shape in shapes]))
    return _expected_size(inertia) > max(300 * size, FAR)


def misfit(link: str, inertia: Inertia, shapes: Sequence[Shape]) -> tuple[str, str] | None:
    """A message and a remedy if a link's inertia does not fit its shapes.

    Shapes may be simplified or partial, so only a large mismatch counts.
    """
    if not shapes or not inertia.mass:
        return None
    corners = np.vstack([_corners(shape) for shape in shapes])
    size, expected = _size(corners), _expected_size(inertia)
    moments, axes = np.linalg.eigh(inertia.central)
    # Along any axis, the mass cannot spread further than half the body's length.
    spread = np.sqrt(np.maximum(moments.sum() / 2 - moments, 0) / inertia.mass)
    room = np.ptp(corners @ axes, axis=0) / 2
    has_mesh = any(isinstance(shape.geometry, Mesh) for shape in shapes)
    if expected > 5 * size or (has_mesh and expected < size / 10):
        return (
            f"the inertia of link {link!r} implies a part {expected:.2g} m across, but its shapes "
            f"are {size:.2g} m across",
            "Check that the inertia is in kg m², the mass in kg and the shapes in metres.",
        )
    if not _contains_com(corners, inertia):
        return (
            f"the centre of mass of link {link!r} lies outside its shapes",
            "Check the <origin> of its inertial and of its shapes.",
        )
    if np.any(spread > 2 * room + 0.05 * size):
        return (
            f"the inertia of link {link!r} spreads its mass outside its shapes",
            "Check that the moments belong to these axes, and the rpy of its <origin>.",
        )
    return None


def _expected_size(inertia: Inertia) -> float:
    """The diagonal of the uniform box that has this inertia."""
    return math.sqrt(6 * max(np.trace(inertia.tensor), 0) / inertia.mass) if inertia.mass else 0.0


def _corners(shape: Shape) -> Array:
    """The corners of a box around the shape, in the link's frame."""
    geometry = shape.geometry
    if isinstance(geometry, Mesh):
        low, high = np.array([(axis.min(), axis.max()) for axis in geometry.vertices.T]).T
        local = (low + high) / 2 + _CORNERS * (high - low)
    elif isinstance(geometry, Box):
        local = _CORNERS * geometry.size
    else:
        width = height = 2 * geometry.radius
        if isinstance(geometry, Cylinder | Capsule):
            height = geometry.length + width * isinstance(geometry, Capsule)
        local = _CORNERS * (width, width, height)
    corners: Array = local @ shape.pose.rotation.T + shape.pose.position
    return corners


def _size(corners: Array) -> float:
    return math.hypot(*np.ptp(corners, axis=0))


def _contains_com(corners: Array, inertia: Inertia) -> bool:
    nearest = np.clip(inertia.com, corners.min(axis=0), corners.max(axis=0))
    return math.dist(nearest, inertia.com) <= 0.25 * _size(corners)
