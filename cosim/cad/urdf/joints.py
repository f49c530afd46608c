"""A URDF's <joint> elements."""

import math
from dataclasses import dataclass

import numpy as np

from cosim.base.errors import suggest
from cosim.cad.findings import Finding
from cosim.cad.urdf.xml import Element, looks_like_degrees
from cosim.mechanism.parts import Joint, Mimic
from cosim.mechanism.pose import vector
from cosim.mechanism.urdf_writer import UNLIMITED

COMPOUND = ("spherical", "planar", "floating")
_KINDS = ("revolute", "continuous", "prismatic", "fixed", *COMPOUND)


@dataclass(frozen=True)
class Rating:
    """The effort and speed limits that the file gives for a joint's actuator."""

    effort: float = math.inf  # [N m] or [N]
    speed: float = math.inf  # [rad/s] or [m/s]


def read_joint(
    element: Element, findings: list[Finding], version: float = 1.0
) -> tuple[Joint, Rating]:
    """A compound joint comes as one of its hinges, for `compound_joints` to complete."""
    name, kind = element.text("name"), element.text("type")
    if kind not in _KINDS:
        raise element.error(f"joint {name!r} has the unknown type {kind!r}", suggest(kind, _KINDS))
    parent, child = element.one("parent").text("link"), element.one("child").text("link")
    if kind == "fixed":
        # Exporters write these for every joint. They mean nothing on one that cannot move.
        element.children = [
            c for c in element.children if c.tag not in ("axis", "limit", "dynamics")
        ]
        return Joint(name, "fixed", parent, child, element.origin()), Rating()

    axis = element.or_empty("axis").vector("xyz", (1.0, 0.0, 0.0))
    if kind in ("spherical", "floating") and not any(axis):
        axis = (1.0, 0.0, 0.0)
    if not any(axis):
        raise element.one("axis").error(f"joint {name!r} has a zero axis", "Give its direction.")
    limit, dynamics = element.or_empty("limit"), element.or_empty("dynamics")
    mimic = None
    if leader := element.optional("mimic"):
        if kind in COMPOUND:
            raise leader.error(f"joint {name!r} is {kind}, so it cannot mimic", "Remove <mimic>.")
        ratio, offset = leader.number("multiplier", 1.0), leader.number("offset", 0.0)
        mimic = Mimic(leader.text("joint"), ratio, offset)
        message = (
            f"joint {name!r} mimics {mimic.joint!r}, so an ideal gear of ratio {ratio:g} couples "
            "them and passes force both ways"
        )
        findings.append(leader.finding("warning", message, "Remove <mimic> if nothing joins them."))
    joint = Joint(
        name,
        "prismatic" if kind == "prismatic" else "revolute",
        parent,
        child,
        element.origin(),
        vector(np.divide(axis, math.hypot(*axis))),
        _stops(limit, name, kind, findings, version),
        dynamics.amount("damping", 0.0),
        mimic,
        friction=dynamics.amount("friction", 0.0),
    )
    return joint, Rating(limit.limit("effort"), limit.limit("velocity"))


def _stops(
    limit: Element, name: str, kind: str, findings: list[Finding], version: float
) -> tuple[float, float] | None:
    # From URDF 1.2, a limit that is left out is no limit. Before, it is zero.
    absent = UNLIMITED if version >= 1.2 else 0.0
    lower, upper = limit.number("lower", 0.0 - absent), limit.number("upper", absent)
    if lower <= -UNLIMITED and upper >= UNLIMITED:
        return None
    if kind in ("continuous", *COMPOUND):
        if lower or upper:
            message = f"joint {name!r} is {kind}, so its lower and upper limits are ignored"
            findings.append(limit.finding("warning", message, "Make it revolute, or remove them."))
        return None
    if lower == upper == 0:
        message = f"the limits of joint {name!r} are zero or missing, so it moves without stops"
        findings.append(limit.finding("warning", message, "Give lower and upper, if it has stops."))
        return None
    if lower >= upper:
        raise limit.error(
            f"the limits of joint {name!r}, {lower:g} to {upper:g}, leave it no room",
            "Put lower below upper, or make the joint fixed.",
        )
    # ±10 is a common way to write that the stops are out of reach.
    if kind == "revolute" and any(looks_like_degrees(x) and abs(x) > 10 for x in (lower, upper)):
        message = f"the limits of joint {name!r}, {lower:g} to {upper:g}, are taken as radians"
        findings.append(limit.finding("warning", message, "Convert them if they are degrees."))
    return lower, upper
