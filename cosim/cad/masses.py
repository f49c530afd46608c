"""A link's mass against its shapes: their units, what is missing, and what cannot agree."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosim.cad.elements import Element
from cosim.cad.findings import Finding
from cosim.errors import InputError
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.shapes import Box, Cylinder, Mesh, Shape
from cosim.signals import Array

DENSITY = 1000.0  # [kg/m³], assumed where a file gives no mass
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
        if 1 / 4 < size * factor / expected < 4 and _holds(_corners(scaled), inertia):
            cause = "in mm" if large else "in metres, not mm,"
            message = f"{what}. By its inertia it is {cause} and so is scaled by {factor:g}"
            findings.append(mesh.finding("warning", message, "Correct its scale attribute."))
            return scaled
    if large:
        raise mesh.error(f"{what}, but its inertia implies about {expected:.2g} m", remedy)
    return shape


def measured(
    choices: Sequence[Sequence[Shape]], density: float, link: str, place: Element
) -> Inertia:
    """The inertia of the first set of shapes that encloses a volume."""
    from cosim.cad.solids import inertia_of

    for shapes in filter(None, choices):
        try:
            return inertia_of(shapes, density)
        except InputError:
            continue
    raise place.error(
        f"link {link!r} has no inertia, and its mesh is not closed, so none can be measured",
        'Give it an <inertial>, with <mass value="0"/> if it weighs nothing.',
    )


def check_fit(
    link: str, inertia: Inertia, shapes: Sequence[Shape], place: Element, findings: list[Finding]
) -> None:
    """Shapes may be simplified or partial, so only a wide miss counts."""
    if not shapes or not inertia.mass:
        return
    corners = np.vstack([_corners(shape) for shape in shapes])
    size, expected = _size(corners), _expected_size(inertia)
    moments, axes = np.linalg.eigh(inertia.central)
    # Along any axis, the mass cannot spread further than half the body's length.
    spread = np.sqrt(np.maximum(moments.sum() / 2 - moments, 0) / inertia.mass)
    room = np.ptp(corners @ axes, axis=0) / 2
    sizes = f"implies a part {expected:.2g} m across, but its shapes are {size:.2g} m across"
    remedy = "Check that the inertia is in kg m², the mass in kg and the shapes in metres."
    if expected > 300 * size:
        raise place.error(f"the inertia of link {link!r} {sizes}", remedy)
    has_mesh = any(isinstance(shape.geometry, Mesh) for shape in shapes)
    if expected > 5 * size or (has_mesh and expected < size / 10):
        message = f"the inertia of link {link!r} {sizes}"
    elif not _holds(corners, inertia):
        message = f"the centre of mass of link {link!r} lies outside its shapes"
        remedy = "Check the <origin> of its inertial and of its shapes."
    elif np.any(spread > 2 * room + 0.05 * size):
        message = f"the inertia of link {link!r} spreads its mass outside its shapes"
        remedy = "Check that the moments belong to these axes, and the rpy of its <origin>."
    else:
        return
    findings.append(place.finding("warning", f"{message}. It is used as written", remedy))


def _expected_size(inertia: Inertia) -> float:
    """The diagonal of the uniform box that has this inertia."""
    return math.sqrt(6 * max(np.trace(inertia.tensor), 0) / inertia.mass) if inertia.mass else 0.0


def _corners(shape: Shape) -> Array:
    """Of a box around the shape, in the link's frame."""
    geometry = shape.geometry
    if isinstance(geometry, Mesh):
        low, high = np.array([(axis.min(), axis.max()) for axis in geometry.vertices.T]).T
        local = (low + high) / 2 + _CORNERS * (high - low)
    elif isinstance(geometry, Box):
        local = _CORNERS * geometry.size
    else:
        width = 2 * geometry.radius
        local = _CORNERS * (
            width,
            width,
            geometry.length if isinstance(geometry, Cylinder) else width,
        )
    corners: Array = local @ shape.pose.rotation.T + shape.pose.position
    return corners


def _size(corners: Array) -> float:
    return math.hypot(*np.ptp(corners, axis=0))


def _holds(corners: Array, inertia: Inertia) -> bool:
    nearest = np.clip(inertia.com, corners.min(axis=0), corners.max(axis=0))
    return math.dist(nearest, inertia.com) <= 0.25 * _size(corners)
