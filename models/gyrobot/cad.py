"""A Gyrobot's parameters, measured from a CAD export."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.cad.dimensions import describe_inertia_mismatch, describe_offset, mm, rim
from cosim.cad.matching import LENGTH_ROUNDING, Assembly, CadBody, Export, OrientationError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.models.gyrobot.parameters import GyrobotParameters

_HANGING = ("frame", "gimbal", "flywheel")


def measure(export: Export, own: Mechanism) -> CadBody:
    found = export.match(own)
    tyre = rim(found.parts["wheel"], found.joints["drive"].origin.position)
    found = found.centred(tyre.centre)
    inertias = {name: part.inertia for name, part in found.parts.items()}
    hang = -sum((inertias[name] for name in _HANGING), Inertia()).com[2]
    if hang < -LENGTH_ROUNDING:
        raise OrientationError(f"the mass must hang below the axle, but is {mm(-hang)} above it")
    for name, inertia in inertias.items():
        if inertia.mass <= 0 or np.linalg.eigvalsh(inertia.central)[0] <= 0:
            raise InputError(f"the {name} lacks mass or inertia. Give it both.")
    flywheel = inertias["flywheel"]
    measured = {
        "wheel_radius": (tyre.radius, "of the rim"),
        "hang": (max(hang, 0.0), "of the common mass centre of frame, gimbal and flywheel"),
        "flywheel_radius": (
            math.sqrt(2 * flywheel.central[1, 1] / flywheel.mass),
            "of the disc with the same mass and spin inertia",
        ),
        **{
            f"{name}_mass": (i.mass, "with all that is fixed to it") for name, i in inertias.items()
        },
        **{
            f"{name}_inertia": (float(np.trace(inertias[name].central)) / 3, "the mean moment")
            for name in ("frame", "gimbal")
        },
    }
    remarks = [*found.remarks, *tyre.remarks]
    if stops := found.joints["tilt"].limits:
        if not -math.pi / 2 < stops[0] < 0 < stops[1] < math.pi / 2:
            raise InputError(
                f"the tilt stops are at {_degrees(stops)}. Expected one on each side of zero, "
                "within 90°. Correct them, or make the joint continuous to use tilt_limit."
            )
        measured["tilt_limit"] = min(-stops[0], stops[1]), "the gimbal's nearer stop"
    else:
        remarks.append("the tilt joint has no stops, so every plant uses parameters.tilt_limit")
    p = replace(GyrobotParameters(), **{name: value for name, (value, _) in measured.items()})
    if tyre.tread > 2.1 * p.crown_radius:
        remarks.append(
            f"the tread is flat over {mm(tyre.tread)}, but every plant rolls on a rim rounded "
            "to parameters.crown_radius"
        )
    return CadBody(measured, lambda mine, _: found.graft(mine), [*_omissions(found, p)], remarks)


def _omissions(found: Assembly, p: GyrobotParameters) -> Iterator[str]:
    wheel, flywheel = (found.parts[name].inertia for name in ("wheel", "flywheel"))
    below, iw, jf = np.array([0, 0, -p.hang]), p.wheel_inertia, p.flywheel_inertia
    if p.hang >= LENGTH_ROUNDING:
        yield f"{p.mass - p.wheel_mass:.4g} kg hangs {mm(p.hang)} under the axle, and can swing"
    yield from describe_offset("the wheel's mass centre", wheel.com, "the rim's centre")
    yield from describe_inertia_mismatch("the wheel", wheel, (iw, 2 * iw, iw), "a hoop")
    for name in _HANGING:
        inertia = found.parts[name].inertia
        what = f"the mass centre of the {name} ({inertia.mass:.4g} kg)"
        yield from describe_offset(
            what, inertia.com - below, f"the point {mm(p.hang)} under the axle"
        )
        if name != "flywheel":
            mean = getattr(p, f"{name}_inertia")
            yield from describe_inertia_mismatch(
                f"the {name}", inertia, (mean,) * 3, "alike about every axis"
            )
    yield from describe_inertia_mismatch("the flywheel", flywheel, (jf, 2 * jf, jf), "a thin disc")
    if (off := _unbalance(found)) >= LENGTH_ROUNDING:
        yield (
            f"the flywheel is unbalanced by {mm(off)}, a turning force of "
            f"{flywheel.mass * off * p.flywheel_speed**2:.3g} N at {p.flywheel_speed:.4g} rad/s"
        )
    tilt = found.joints["tilt"]
    arm = np.subtract(tilt.origin.position, flywheel.com) * (0, 1, 1)
    yield from describe_offset("the tilt axis", arm, "the flywheel's mass centre")
    if tilt.limits and abs(sum(tilt.limits)) > 1e-4:
        yield f"the tilt stops are unequal, at {_degrees(tilt.limits)}"


def _unbalance(found: Assembly) -> float:
    """The distance of the flywheel's mass centre from its axis."""
    centre, axis = found.parts["flywheel"].inertia.com, found.joints["flywheel"].origin.position
    return math.hypot(centre[0] - axis[0], centre[2] - axis[2])


def _degrees(stops: tuple[float, float]) -> str:
    return " and ".join(f"{math.degrees(stop):.4g}°" for stop in stops)
