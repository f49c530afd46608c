"""Measurements of an assembly's parts, and warnings of how they differ from a model's ideal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.cad.matching import LENGTH_ROUNDING, without_rounding
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Vector, vector
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

# A moment of inertia this close to its ideal is not worth a warning.
_NOTABLE = 1e-3
_ROCK = 0.01  # [rad]


@dataclass(frozen=True)
class Rim:
    centre: Vector
    radius: float
    tread: float  # the width that touches flat ground
    remarks: tuple[str, ...]


def reach(shapes: Sequence[Shape], direction: ArrayLike) -> float:
    """The support function: the greatest dot product of `direction` with a point of the shapes."""
    along = np.asarray(direction, float)
    return max(_reach(s, along @ s.pose.rotation) + float(along @ s.pose.position) for s in shapes)


def _reach(shape: Shape, along: Array) -> float:
    match shape.geometry:
        case Sphere(radius):
            return radius * float(np.linalg.norm(along))
        case Cylinder(radius, length):
            return float(radius * np.hypot(*along[:2]) + length / 2 * abs(along[2]))
        case Capsule(radius, length):
            return float(radius * np.linalg.norm(along) + length / 2 * abs(along[2]))
        case Box(size):
            return float(np.abs(along) @ size / 2)
        case Mesh(vertices, _):
            return float((vertices @ along).max())


def footprint(shapes: Sequence[Shape], down: ArrayLike, across: ArrayLike) -> tuple[float, float]:
    """The two ends, along `across`, of the patch where the shapes rest on a plane.

    They are found by rocking the shapes slightly to each side.
    """
    level, rock = reach(shapes, down), _ROCK * np.asarray(across)
    low, high = (reach(shapes, np.add(down, side * rock)) - level for side in (-1, 1))
    return -low / _ROCK, high / _ROCK


def outline(part: Link) -> tuple[Shape, ...]:
    if not (shapes := part.collisions or part.visuals):
        raise InputError(f"{part.name!r} has no shape to measure. Export its geometry.")
    return shapes


def rim(wheel: Link, on_axle: Vector) -> Rim:
    """Measure a wheel whose axle is along y."""
    shapes, angles = outline(wheel), np.radians(np.arange(0, 360, 7.5))
    spokes = np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    # A mesh's corners lie on the true circle, so one spoke must pass through the farthest.
    for shape in shapes:
        if isinstance(shape.geometry, Mesh):
            points = shape.geometry.vertices @ shape.pose.rotation.T + shape.pose.position
            radial = (points - on_axle) * (1, 0, 1)
            farthest = radial[np.argmax(np.linalg.norm(radial, axis=1))]
            spokes = np.vstack([spokes, farthest / np.linalg.norm(farthest)])
    radii = np.array([reach(shapes, spoke) - spoke @ on_axle for spoke in spokes])
    radius, runout = float(radii.max()), float(np.ptp(radii))
    uneven = f"the radius of the {wheel.name} about its joint varies by {mm(runout)}"
    if runout > 0.05 * radius:
        raise InputError(f"{uneven}. Expected a round wheel, centred on that joint's axis.")
    low, high = footprint(shapes, spokes[np.argmax(radii)], (0, 1, 0))
    remarks = (f"{uneven}, but every plant rolls it as round",) * (runout > 0.005 * radius)
    return Rim(vector((on_axle[0], (low + high) / 2, on_axle[2])), radius, high - low, remarks)


def mm(length: float) -> str:
    return f"{1000 * length:.4g} mm"


def describe_offset(what: str, offset: ArrayLike, origin: str) -> Iterator[str]:
    """Yield a sentence that says how far `what` is from `origin`, unless that is only rounding."""
    words = (("behind", "ahead"), ("to the right", "to the left"), ("below", "above"))
    steps = [
        f"{mm(abs(step))} {pair[step > 0]}"
        for step, pair in zip(vector(offset), words, strict=True)
        if abs(step) >= LENGTH_ROUNDING
    ]
    if steps:
        yield f"{what} is off {origin}: {', '.join(steps)}"


def describe_inertia_mismatch(
    what: str, inertia: Inertia, moments: Vector, ideal: str
) -> Iterator[str]:
    """Yield sentences on how a part's central inertia differs from a model's diagonal one."""
    tensor = without_rounding(inertia).central
    if not np.allclose(np.diag(tensor), moments, rtol=_NOTABLE, atol=0):
        actual, taken = (", ".join(f"{m:.4g}" for m in x) for x in (np.diag(tensor), moments))
        yield f"{what} is not {ideal}: its Ixx, Iyy, Izz are {actual} kg m^2, not {taken}"
    yield from products(what, inertia)


def products(what: str, inertia: Inertia) -> Iterator[str]:
    """Yield a sentence that lists a part's products of inertia, if it has any."""
    tensor = without_rounding(inertia).central
    pairs = {"Ixy": tensor[0, 1], "Ixz": tensor[0, 2], "Iyz": tensor[1, 2]}
    if listed := [f"{name} = {value:.3g}" for name, value in pairs.items() if value]:
        yield f"{what} has products of inertia: {', '.join(listed)} kg m^2"
