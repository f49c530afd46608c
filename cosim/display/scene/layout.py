"""The static geometry of a mechanism and of the ground, for any renderer."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cosim.base.errors import unknown
from cosim.base.signals import Array
from cosim.display.scene import motion
from cosim.display.scene.ink import Writing, write
from cosim.display.scene.meshes import Part, blades, link_parts, spin_mark, triangulate
from cosim.display.scene.motion import Track
from cosim.display.scene.ties import Rigging, rig
from cosim.mechanism.decor import Ink, Propeller, Sleeve, Tie
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.rotor import Rotor
from cosim.mechanism.parts import Joint, Link
from cosim.mechanism.pose import Pose, Vector
from cosim.mechanism.shapes import Box, Shape


@dataclass(frozen=True, eq=False)
class Body:
    """A link, a propeller or a piece of a rigging, with its looks in its own frame."""

    name: str
    parent: str | None
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Ground:
    """A grid of `cell` [m] squares, level with `centre`. If not `solid`, it only gives scale."""

    centre: Vector
    size: tuple[float, float]
    cell: float
    solid: bool
    bounded: bool  # a board, whose edges are real


@dataclass(frozen=True, eq=False)
class Layout:
    """`skeleton` is the mechanism with one more link and joint for each of `thrusters`."""

    mechanism: Mechanism
    skeleton: Mechanism
    thrusters: tuple[Thruster | Rotor, ...]  # those that have a propeller
    bodies: tuple[Body, ...]  # each after its parent
    size: float  # of the robot [m]
    writings: tuple[Writing, ...]
    riggings: tuple[Rigging, ...] = ()  # their pieces end `bodies`, and have no parent


def lay_out(mechanism: Mechanism, slowed: Iterable[str] | None = None) -> Layout:
    """`slowed` names the joints that will spin fast; by default, those held at a high rate."""
    propellers = [item for item in mechanism.decor if isinstance(item, Propeller)]
    propellers += [
        Propeller(each.name, each.diameter)
        for each in mechanism.actuators
        if isinstance(each, Rotor) and all(drawn.thruster != each.name for drawn in propellers)
    ]
    thrusters = tuple(_thruster(mechanism, propeller.thruster) for propeller in propellers)
    still = {(t.link, p.replaces) for p, t in zip(propellers, thrusters, strict=True) if p.replaces}
    links = tuple(
        replace(link, visuals=tuple(s for s in link.visuals if (link.name, s.name) not in still))
        for link in mechanism.links
    )
    parts = link_parts(replace(mechanism, links=links))
    for joint in map(mechanism.joint, motion.held_rotors(mechanism) if slowed is None else slowed):
        parts[joint.child] += spin_mark(mechanism.link(joint.child))
    hubs = []
    for number, (propeller, thruster) in enumerate(zip(propellers, thrusters, strict=True)):
        name = f"propeller {number} of {thruster.name}"
        at = Pose.along(thruster.direction, thruster.position) @ Pose.from_rpy(rpy=(0, 0, number))
        hubs.append(Joint(name, "revolute", thruster.link, name, at, (0.0, 0.0, 1.0)))
        parts[name] = blades(propeller)
    skeleton = replace(
        mechanism,
        links=(*mechanism.links, *(Link(hub.child) for hub in hubs)),
        joints=(*mechanism.joints, *hubs),
    )
    parents = {skeleton.root: None} | {joint.child: joint.parent for joint in skeleton.descent}
    bodies = tuple(Body(name, parent, parts[name]) for name, parent in parents.items())
    rest = motion.tracks_of(skeleton, np.eye(1, 7 + len(skeleton.movable_joints), 3))
    placed = motion.world_tracks(skeleton, rest)
    size = float(np.ptp(extent(bodies, placed)[1], axis=0).max()) or 1.0
    riggings = []
    for number, item in enumerate(mechanism.decor):
        if isinstance(item, Tie | Sleeve):
            for end in filter(None, (item.link, item.other)):
                mechanism.link(end)
            riggings.append(rig(item, f"decor {number}", placed, size, mechanism.world.up))
            placed |= riggings[-1].tracks(placed)
            bodies += tuple(Body(name, None, looks) for name, looks in riggings[-1].pieces.items())
    inks = [item for item in mechanism.decor if isinstance(item, Ink)]
    for ink in inks:
        mechanism.link(ink.eraser)
    return Layout(
        mechanism=mechanism,
        skeleton=skeleton,
        thrusters=thrusters,
        bodies=bodies,
        size=size,
        writings=tuple(map(write, inks)),
        riggings=tuple(riggings),
    )


def corners(parts: tuple[Part, ...]) -> Array:
    """Return the eight corners of the box round these parts."""
    vertices = np.vstack([part.vertices for part in parts])
    return np.array(list(product(*zip(vertices.min(axis=0), vertices.max(axis=0), strict=True))))


def far_end(parts: tuple[Part, ...]) -> Array:
    """Return the middle of the face of their box that is farthest from the link's origin."""
    box = corners(parts) if parts else np.zeros((1, 3))
    end: Array = box.mean(axis=0)
    longest = np.abs(box).max(axis=0).argmax()
    end[longest] = max(box[:, longest], key=abs)
    return end


def extent(bodies: Iterable[Body], placed: Mapping[str, Track]) -> tuple[Array, Array]:
    """Return the middle of the robot in each frame, and two corners of the box that it sweeps."""
    boxes = {body.name: corners(body.parts) for body in bodies if body.parts}
    swept = np.array([placed[name].point(c) for name, box in boxes.items() for c in box])
    # The largest link is a steadier thing to follow than the middle of all that swings about.
    largest = max(boxes, key=lambda name: float(np.linalg.norm(np.ptp(boxes[name], axis=0))))
    return (
        placed[largest].point(boxes[largest].mean(axis=0)),
        np.array([swept.min(axis=(0, 1)), swept.max(axis=(0, 1))]),
    )


def ground_under(mechanism: Mechanism, size: float, bounds: Array) -> Ground:
    """Return the board, or a grid that reaches far beyond the box `bounds`."""
    world = mechanism.world
    rough = size if world.floating else size / 8
    decade = 10.0 ** math.floor(math.log10(rough))
    cell = min((decade * step for step in (1, 2, 5, 10)), key=lambda c: abs(math.log(c / rough)))
    if world.has_surface and world.board:
        return Ground((0.0, 0.0, 0.0), world.board, cell, solid=True, bounded=True)
    x, y = (cell * np.round(bounds.mean(axis=0)[:2] / cell)).tolist()
    height = 0.0 if world.has_surface else float(bounds[0, 2])
    width = float(np.ptp(bounds, axis=0).max()) + 200 * size
    return Ground((x, y, height), (width, width), cell, solid=world.has_surface, bounded=False)


def board_frame(ground: Ground) -> tuple[Part, ...]:
    """Return four bars round a board. They lie behind its face, since nothing collides there."""
    width, height = ground.size
    bar = 0.015 * min(width, height)
    bars = [((width + 2 * bar, bar, bar), (0.0, s * (height + bar) / 2, -bar / 2)) for s in (1, -1)]
    bars += [((bar, height, bar), (s * (width + bar) / 2, 0.0, -bar / 2)) for s in (1, -1)]
    return triangulate(Shape(Box(size), Pose(at), (0.55, 0.58, 0.62, 1.0)) for size, at in bars)


def _thruster(mechanism: Mechanism, name: str) -> Thruster | Rotor:
    thrusters = {a.name: a for a in mechanism.actuators if isinstance(a, Thruster | Rotor)}
    if name not in thrusters:
        raise unknown("thruster", name, thrusters)
    return thrusters[name]
