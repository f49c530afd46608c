"""Collision shapes as a scenario needs them: rims for wheels, and pieces near obstacles."""

import math
from dataclasses import replace

import numpy as np

from cosim.base.section import Section
from cosim.cad.meshes.collision import INSTALL, ConcaveHull, can_split, convex_pieces
from cosim.cad.meshes.roundness import rim
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint, Link, Wheel
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Cylinder, Mesh, Shape
from cosim.robot.generic.supports import ENGINE_CROWN, Stance
from cosim.robot.generic.wheel_alignment import ROUNDING
from cosim.scenario.toml.self_collision import stated_links


def as_standing(mechanism: Mechanism, initial: Section) -> Mechanism:
    """A copy to look for wheels in: on its side, if it starts so and only then has any."""
    joints = (replace(j, limits=None) if _is_play(mechanism, j) else j for j in mechanism.joints)
    mechanism = replace(mechanism, joints=tuple(joints))
    upright, quarter = _with_rims(mechanism), math.pi / 2
    roll, pitch = (
        quarter * round(initial.number(n, "rad", 0) / quarter) for n in ("roll", "pitch")
    )
    if not (roll or pitch) or _has_wheels(upright):
        return upright
    taken = [k.name for k in mechanism.links] + [j.name for j in mechanism.joints]
    name = max(taken, key=len) + "_"
    turn = Joint(name, "fixed", name, mechanism.root, Pose.from_rpy(rpy=(roll, pitch, 0.0)))
    turned = _with_rims(
        replace(mechanism, links=(Link(name), *mechanism.links), joints=(turn, *mechanism.joints))
    )
    return turned if _has_wheels(turned) else upright


def eccentric_wheels(mechanism: Mechanism, stance: Stance) -> dict[Wheel, float]:
    """Discs on the ground whose level axle misses their centre, and by how much."""
    rollers = set(stance.rollers()) - {wheel.link for wheel in stance.wheels()}
    poses, found = {mechanism.root: Pose()}, {}
    for joint in mechanism.descent:
        pose = poses[joint.child] = poses[joint.parent] @ joint.origin
        if joint.kind != "revolute" or joint.child not in rollers:
            continue
        if wheel := stance.as_wheel(mechanism.link(joint.child)):
            askew, aside = np.linalg.norm(np.cross((wheel.axis, wheel.centre), joint.axis), axis=1)
            if (
                askew < ROUNDING
                and aside < wheel.radius
                and abs(pose.direction(joint.axis)[2]) < 0.7
            ):
                found[replace(wheel, axis=joint.axis)] = float(aside)
    return found


def _has_wheels(mechanism: Mechanism) -> bool:
    stance = Stance(mechanism)
    return bool(stance.wheels() or eccentric_wheels(mechanism, stance))


def _is_play(mechanism: Mechanism, joint: Joint) -> bool:
    """Whether a joint turns on the axis of an endless one above it, as backlash does."""
    for above in mechanism.joints:
        if above.child == joint.parent and above.kind == joint.kind == "revolute":
            line = (joint.origin.direction(joint.axis), joint.origin.position)
            askew, aside = np.linalg.norm(np.cross(line, above.axis), axis=1)
            return bool(not above.limits and askew < ROUNDING and aside < 1e-5)
    return False


def _with_rims(mechanism: Mechanism) -> Mechanism:
    """Make one cylinder of each wheel that is several shapes, or a mesh with a long hub."""
    rims = {
        joint.child: found
        for joint in mechanism.joints
        if joint.kind == "revolute"
        and not joint.limits
        and (found := _as_rim(mechanism.link(joint.child), Pose.along(joint.axis)))
    }
    if not rims:
        return mechanism
    trial = replace(mechanism, links=tuple(rims.get(k.name, k) for k in mechanism.links))
    rims = {wheel.link: rims[wheel.link] for wheel in Stance(trial).wheels() if wheel.link in rims}
    return replace(mechanism, links=tuple(rims.get(k.name, k) for k in mechanism.links))


def with_hollows(top: Section, mechanism: Mechanism) -> Mechanism:
    """Split concave meshes, which is slow, only if there is something to reach into them."""
    replaced = {support.link for support in mechanism.wheels + mechanism.skids}
    uneven, paired = [key for key in ("obstacles", "ground") if key in top], stated_links(top)
    concave = [
        link.name
        for link in mechanism.links
        if link.name not in replaced
        and (uneven or link.name in paired)
        and any(isinstance(shape.geometry, ConcaveHull) for shape in link.collisions)
    ]
    if not concave:
        return mechanism
    if not can_split():
        top.warn(
            uneven[0] if uneven else "self_collision",
            f"nothing can enter the hollows of {', '.join(map(repr, concave))}, as each mesh "
            f"collides as its convex hull. Run {INSTALL}.",
        )
        return mechanism
    links = (
        replace(link, collisions=tuple(p for s in link.collisions for p in convex_pieces(s)))
        if link.name in concave
        else link
        for link in mechanism.links
    )
    return replace(mechanism, links=tuple(links))


def _as_rim(link: Link, axle: Pose) -> Link | None:
    if len(link.collisions) < 2 and not any(isinstance(s.geometry, Mesh) for s in link.collisions):
        return None
    # Imported late: trimesh is slow to load.
    from cosim.mechanism.meshing import placed, to_trimesh

    shapes = (shape.moved(axle.inverse()) for shape in link.collisions)
    seen = rim(np.vstack([placed(to_trimesh(s.geometry), s.pose).vertices for s in shapes]))
    if not seen:
        return None
    tread = Shape(Cylinder(seen.radius, 2 * ENGINE_CROWN), axle @ Pose(vector(seen.centre)))
    return replace(link, collisions=(tread,))
