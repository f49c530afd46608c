"""A wall robot's parameters, measured from a CAD export."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.cad.dimensions import (
    describe_inertia_mismatch,
    describe_offset,
    footprint,
    mm,
    outline,
    products,
    reach,
    rim,
)
from cosim.cad.matching import LENGTH_ROUNDING, Assembly, CadBody, Export, OrientationError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import Pose, Vector, vector
from cosim.models.wallbot.forces import FELT, BoardMagnet
from cosim.models.wallbot.parameters import WallbotParameters

_WHEELS = ("left_wheel", "right_wheel")
_DOWN = (0.0, 0.0, -1.0)
_MISMATCH = 1e-4  # [m]


def measure(export: Export, own: Mechanism) -> CadBody:
    found = export.match(own, marks=("eraser", "magnet"))
    left, right = (rim(found.parts[name], found.joints[name].origin.position) for name in _WHEELS)
    ahead, track, out = np.subtract(left.centre, right.centre).tolist()
    if max(abs(ahead), abs(out), abs(left.radius - right.radius)) > _MISMATCH:
        raise InputError(
            f"expected equal wheels on one axle, but their radii are {mm(left.radius)} and "
            f"{mm(right.radius)}, and their axes {mm(np.hypot(ahead, out))} apart. Correct them."
        )
    if track <= 0:
        raise OrientationError("the left wheel is on the right")
    found = found.centred(vector(np.add(left.centre, right.centre) / 2))
    radius = (left.radius + right.radius) / 2
    eraser = _eraser(found, radius)
    wheels = [found.parts[name].inertia for name in _WHEELS]
    if found.parts["body"].inertia.mass <= 0:
        raise InputError("the body has no mass. Give it a material or a mass.")
    whole = sum(wheels, found.parts["body"].inertia)
    spin = sum(wheel.central[1, 1] for wheel in wheels) * (track / 2 / radius) ** 2
    measured = {
        "mass": (whole.mass, "M, with the wheels"),
        "wheel_radius": (radius, "r"),
        "track": (track, "2b, between the middles of the treads"),
        "com_offset": (whole.com[0], "d, of the centre of mass ahead of the axle"),
        "com_height": (whole.com[2] + radius, "of the centre of mass off the board"),
        "yaw_inertia": (
            float(whole.about((0, 0, 0))[2, 2] + spin),
            "Io, about the axle's middle, with the wheels rolling",
        ),
        "wheel_mass": (sum(wheel.mass for wheel in wheels) / 2, "the mean of the two"),
        "eraser_offset": (eraser[0], "Ls, of the middle of its face ahead of the axle"),
    }
    remarks, magnet = [*found.remarks, *left.remarks, *right.remarks], None
    if "magnet" in found.marks:
        link, origin = found.marks["magnet"]
        magnet = vector((*(link.inertia.com if link.inertia.mass else origin)[:2], -radius))
        measured["magnet_offset"] = magnet[0], "ahead of the axle"
    else:
        remarks.append("no link is named magnet, so it pulls at parameters.magnet_offset")
    p = replace(WallbotParameters(), **{name: value for name, (value, _) in measured.items()})

    def graft(mine: Mechanism, _: WallbotParameters) -> Mechanism:
        mine = found.graft(mine)
        joints = (replace(j, origin=Pose(eraser)) if j.name == "eraser" else j for j in mine.joints)
        forces = (
            replace(law, position=magnet) if magnet and isinstance(law, BoardMagnet) else law
            for law in mine.forces
        )
        return replace(mine, joints=tuple(joints), forces=tuple(forces))

    return CadBody(measured, graft, [*_omissions(found, whole, eraser, p)], remarks)


def _eraser(found: Assembly, radius: float) -> Vector:
    """The middle of the eraser's face."""
    if "eraser" not in found.marks:
        raise InputError('expected a link for the eraser. Name it: cad.links.eraser = "its name".')
    shapes = outline(found.marks["eraser"][0])
    x, y = (sum(footprint(shapes, _DOWN, across)) / 2 for across in np.eye(3)[:2])
    if abs(gap := radius - reach(shapes, _DOWN)) > FELT:
        raise OrientationError(
            "the eraser's face must be level with the bottom of the wheels, but is "
            f"{mm(abs(gap))} {'above' if gap > 0 else 'below'} it"
        )
    if x <= 0:
        raise OrientationError("the eraser must be ahead of the axle")
    return round(x, 12), y if abs(y) >= LENGTH_ROUNDING else 0.0, -radius


def _omissions(
    found: Assembly, whole: Inertia, eraser: Vector, p: WallbotParameters
) -> Iterator[str]:
    yield from describe_offset("the mass centre", (0, whole.com[1], 0), "the centre line")
    yield from describe_offset("the eraser", (0, eraser[1], 0), "the centre line")
    yield from products("the body", found.parts["body"].inertia)
    for name, side in zip(_WHEELS, (1, -1), strict=True):
        wheel, what = found.parts[name].inertia, f"the {name.replace('_', ' ')}"
        offset = np.subtract(wheel.com, (0, side * p.track / 2, 0)) * (1, 0, 1)
        yield from describe_offset(f"the mass centre of {what}", offset, "its axle")
        disc = (p.wheel_inertia / 2, p.wheel_inertia, p.wheel_inertia / 2)
        yield from describe_inertia_mismatch(what, wheel, disc, "a thin disc of wheel_mass")
