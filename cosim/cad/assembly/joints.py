"""The [joints] and [axes] of an assembly file."""

import math
from collections.abc import Sequence

import numpy as np

from cosim.base.errors import suggest
from cosim.base.section import Section
from cosim.cad.assembly.parts import Part, listed
from cosim.cad.meshes.solids import inertia_of
from cosim.cad.urdf.joints import Rating
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import ORIGIN, Pose, Vector, vector

_KEYS = ("type", "parent", "child", "axis", "origin", "around", "limits", "damping", "effort")
_NAMED = {
    sign + letter: np.eye(3)[index] * (-1 if sign == "-" else 1)
    for sign in ("", "+", "-")
    for index, letter in enumerate("xyz")
}


def read_axes(table: Section) -> Pose:
    """The pose of the export's frame in the robot's frame, which has x forward and z up."""
    table.only(("origin", "forward", "up"))
    forward, up = _direction(table, "forward", "x"), _direction(table, "up", "z")
    if abs(np.dot(forward, up)) > 1e-9:
        raise table.error(None, "forward and up are not at right angles. Give both.")
    axes = np.column_stack([forward, np.cross(up, forward), up])
    return Pose(table.vector("origin", "m", ORIGIN), axes).inverse()


def read_joint(
    name: str, entry: Section, links: Sequence[str], parts: Sequence[Part], export: Pose
) -> tuple[Joint, Rating]:
    """The joint's origin is in the root's frame, not yet in its parent's."""
    entry.only(_KEYS)
    kind = entry.choice("type", ("revolute", "continuous", "prismatic", "fixed"), "revolute")
    parent, child = entry.choice("parent", links), entry.choice("child", links)
    if kind == "fixed":
        entry.only(("type", "parent", "child", "origin"), "key for a fixed joint")
        place = Pose(export.point(entry.vector("origin", "m", ORIGIN)))
        return Joint(name, "fixed", parent, child, place), Rating()
    origin, axis = _line(entry, parts)
    unit, effort, damping = (
        ("m", "N", "N s/m") if kind == "prismatic" else ("rad", "N m", "N m s/rad")
    )
    limits = None
    if "limits" in entry:
        lower, upper = entry.numbers("limits", unit, 2)
        if kind == "continuous":
            raise entry.error("limits", "a continuous joint has no limits. Make it revolute.")
        if lower >= upper:
            raise entry.error("limits", "these leave no room. Put the lower one first.")
        has_unit = any(isinstance(end, str) for end in entry.raw("limits"))
        if unit == "rad" and upper - lower > 2 * math.tau and not has_unit:
            entry.warn("limits", 'these span over two turns. For degrees, write "30 deg".')
        limits = lower, upper
    joint = Joint(
        name,
        "prismatic" if kind == "prismatic" else "revolute",
        parent,
        child,
        Pose(export.point(origin)),
        export.direction(axis),
        limits,
        entry.number("damping", damping, 0.0, "non-negative"),
    )
    return joint, Rating(entry.number("effort", effort, math.inf, "positive"))


def _line(entry: Section, parts: Sequence[Part]) -> tuple[Vector, Vector]:
    if "around" not in entry:
        origin, axis = entry.vector("origin", "m"), _direction(entry, "axis")
        reach = max(np.abs(p.shape.geometry.vertices).max() for p in parts)  # type: ignore[union-attr]
        if np.abs(origin).max() > 3 * reach:
            entry.warn("origin", 'this is far from every part. For millimetres, write "50 mm".')
        return origin, axis
    if "origin" in entry:
        raise entry.error("origin", "origin and around are both given. Keep one.")
    origin, axis = _round_axis(entry, parts)
    if "axis" not in entry:
        return origin, axis
    along = np.dot(axis, _direction(entry, "axis"))
    if abs(along) < math.cos(math.radians(1)):
        found = ", ".join(f"{value:.4g}" for value in axis)
        raise entry.error("axis", f"the round part's axis is [{found}]. Correct or remove this.")
    return origin, vector(np.multiply(axis, np.sign(along)) + 0.0)


def _round_axis(entry: Section, parts: Sequence[Part]) -> tuple[Vector, Vector]:
    """The centre and the axis of a part that has the same inertia about every diameter."""
    pattern = entry.text("around")
    chosen = [part for part in parts if part.fit(pattern)]
    if not chosen:
        remedy = suggest(pattern, (part.name for part in parts))
        raise entry.error("around", f"no part is named {pattern!r}. {remedy}")
    with entry.at("around"):
        solid = inertia_of([part.shape for part in chosen], 1.0)
    (least, middle, most), axes = np.linalg.eigh(solid.central)
    axis = axes[:, 2 if middle - least < most - middle else 0]
    alike, apart = sorted((middle - least, most - middle))
    if alike > 1e-3 * most or apart < 100 * alike + 1e-4 * most:
        raise entry.error(
            "around",
            f"the shape of {listed(part.name for part in chosen)} shows no single axis. "
            "Name a round part, such as a shaft or a bearing, or give axis and origin.",
        )
    # Facets and single precision leave this much noise.
    axis = np.where(np.abs(axis) < 1e-5, 0.0, axis)
    axis *= np.sign(axis[np.abs(axis).round(4).argmax()]) / np.linalg.norm(axis)
    return vector(np.round(solid.com, 7) + 0.0), vector(axis + 0.0)


def _direction(entry: Section, key: str, default: str | None = None) -> Vector:
    if isinstance(entry.raw(key, default), str):
        return vector(_NAMED[entry.choice(key, _NAMED, default)] + 0.0)
    return entry.direction(key)
