"""What differs between two revisions of a mechanism."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.units import display_unit
from cosim.mechanism.description import Mechanism
from cosim.mechanism.meshing import placed, to_trimesh
from cosim.mechanism.shapes import Shape

_ROUNDING = 1e-6  # of a quantity's size; an STL holds seven digits
_FLOORS = {"m": 1e-8, "rad": 1e-9, "kg m^2": 1e-13}

# By subject and quantity, its unit and value.
Quantities = Mapping[tuple[str, str], tuple[str, ArrayLike]]


@dataclass(frozen=True)
class Change:
    """One quantity, in SI units, of the whole robot, a link, a joint or a run."""

    subject: str
    quantity: str
    unit: str
    old: tuple[float, ...]
    new: tuple[float, ...]

    def row(self) -> tuple[str, ...]:
        """Subject, quantity, old, new and the change in percent, in digits that tell them apart."""
        size = max((abs(v) for v in self.old + self.new if math.isfinite(v)), default=0.0)
        unit, factor = display_unit(self.unit, size)

        def shown(values: Sequence[float], digits: int) -> str:
            numbers = (f"{factor * v if abs(v) >= 1e-9 * size else 0:.{digits}g}" for v in values)
            return f"{' '.join(numbers)} {unit}".strip()

        digits = next((d for d in range(4, 12) if shown(self.old, d) != shown(self.new, d)), 12)
        single = len(self.old) == 1 and 0 < abs(self.old[0]) < math.inf
        share = f"{100 * (self.new[0] / self.old[0] - 1):+.3g} %" if single else ""
        return (
            self.subject,
            self.quantity,
            *(shown(v, digits) for v in (self.old, self.new)),
            share,
        )


def parts(mechanism: Mechanism) -> list[str]:
    joints = (
        f"{j.kind} joint {j.name} from {j.parent} to {j.child}"
        + (f", mimicking {j.mimic.joint}" if j.mimic else "")
        for j in mechanism.joints
    )
    return [*(f"link {link.name}" for link in mechanism.links), *joints]


def quantities(mechanism: Mechanism) -> Quantities:
    found: dict[tuple[str, str], tuple[str, ArrayLike]] = {}
    for link in mechanism.links:
        subject, tensor = f"link {link.name}", link.inertia.central
        found[subject, "mass"] = "kg", link.inertia.mass
        found[subject, "centre of mass"] = "m", link.inertia.com
        found[subject, "inertia xx yy zz"] = "kg m^2", tensor.diagonal()
        found[subject, "inertia xy xz yz"] = "kg m^2", tensor[np.triu_indices(3, 1)]
        for kind, shapes in (("visual", link.visuals), ("collision", link.collisions)):
            found |= {(subject, f"{kind} {name}"): v for name, v in _geometry(shapes).items()}
    for joint in mechanism.joints:
        subject = f"joint {joint.name}"
        found[subject, "position"] = "m", joint.origin.position
        found[subject, "roll pitch yaw"] = "rad", joint.origin.rpy
        found[subject, "axis"] = "1", joint.axis
        found[subject, "stops"] = joint.unit, joint.limits or (-np.inf, np.inf)
        found[subject, "damping"] = "N s/m" if joint.unit == "m" else "N m s", joint.damping
        coupling = (joint.mimic.multiplier, joint.mimic.offset) if joint.mimic else (0.0, 0.0)
        found[subject, "mimic ratio, offset"] = "1", coupling
    return found


def _geometry(shapes: tuple[Shape, ...]) -> dict[str, tuple[str, ArrayLike]]:
    """A box round the shapes, and their surface, which a hole or a fillet changes too."""
    meshes = (placed(to_trimesh(shape.geometry), shape.pose) for shape in shapes)
    corners = np.vstack([np.zeros((0, 3, 3)), *(mesh.triangles for mesh in meshes)])
    a, b, c = corners.transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    if not areas.any():
        return {"surface": ("m^2", 0.0)}
    return {
        "extent": ("m", np.ptp(corners, axis=(0, 1))),
        "surface": ("m^2", areas.sum()),
        "surface centre": ("m", np.average(corners.mean(axis=1), axis=0, weights=areas)),
    }


def changes(old: Quantities, new: Quantities) -> Iterator[Change]:
    for key, (unit, value) in new.items():
        if key in old:
            before, after = np.ravel(old[key][1]), np.ravel(value)
            size = np.abs(before[np.isfinite(before)]).max(initial=0.0)
            if not np.allclose(
                after, before, rtol=0, atol=max(_ROUNDING * size, _FLOORS.get(unit, 0))
            ):
                yield Change(*key, unit, tuple(before.tolist()), tuple(after.tolist()))
