"""Collision shapes as a scenario needs them: rims for wheels, and pieces near obstacles."""

from dataclasses import replace

import numpy as np

from cosim.cad.collision import INSTALL, ConcaveHull, can_split, convex_pieces
from cosim.cad.roundness import rim
from cosim.generic.supports import ENGINE_CROWN, Stance
from cosim.mechanism.description import Link, Mechanism
from cosim.mechanism.pose import Pose, vector
from cosim.mechanism.shapes import Cylinder, Mesh, Shape
from cosim.section import Section


def with_rims(mechanism: Mechanism) -> Mechanism:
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
    concave = [
        link.name
        for link in mechanism.links
        if link.name not in replaced
        and any(isinstance(shape.geometry, ConcaveHull) for shape in link.collisions)
    ]
    uneven = [key for key in ("obstacles", "ground") if key in top]
    if not concave or not uneven:
        return mechanism
    if not can_split():
        top.warn(
            uneven[0],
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
