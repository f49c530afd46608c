"""One description of what there is to see, for any renderer."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Vector
from cosim.results.recording import Recording
from cosim.results.result import Result
from cosim.signals import Array
from cosim.view import motion
from cosim.view.camera import Camera, aim
from cosim.view.meshes import Part, link_parts, spin_mark, triangulate
from cosim.view.motion import Track
from cosim.view.palette import REFERENCE, Pen, pen


@dataclass(frozen=True, eq=False)
class Body:
    """A link's looks, and its poses in its parent's frame or, for the root, in the world."""

    name: str
    parent: str | None
    parts: tuple[Part, ...]
    track: Track


@dataclass(frozen=True, eq=False)
class Actor:
    """One plant's robot. Each body comes after its parent."""

    plant: str
    bodies: tuple[Body, ...]


@dataclass(frozen=True, eq=False)
class Trail:
    """Where a plant, or the reference, was at the times `t`."""

    name: str
    pen: Pen
    t: Array
    points: Array


@dataclass(frozen=True)
class Ground:
    """A grid of `cell` [m] squares, level with `centre`. If not `solid`, it only gives scale."""

    centre: Vector
    size: tuple[float, float]
    cell: float
    solid: bool
    bounded: bool  # a board, whose edges are real


@dataclass(frozen=True, eq=False)
class Scene:
    """Every track has one pose for each of `times`."""

    times: Array
    size: float  # of the robot [m]
    robot: Actor
    ghost: Actor | None
    trails: tuple[Trail, ...]  # the robot's first
    reference: Trail | None
    ground: Ground
    obstacles: tuple[Part, ...]
    camera: Camera
    slowed: dict[str, float]  # joints drawn slower than they spin, and their true rates [rad/s]


def build_scene(result: Result) -> Scene:
    """Show the first run as the robot, one model as its ghost, and every run as a trail."""
    mechanism = result.mechanism
    lead = next(iter(result.runs))
    ghost = _ghost_plant(result)
    acting = [lead] if ghost is None else [lead, ghost]
    times = motion.frame_times(max(result.runs[plant].duration for plant in acting))
    slowed = motion.rotor_rates(mechanism, result.runs[lead])
    parts = link_parts(mechanism)
    for joint in map(mechanism.joint, slowed):
        parts[joint.child] += spin_mark(mechanism.link(joint.child))

    tracks = {
        plant: motion.local_tracks(mechanism, result.runs[plant], times, frozenset(slowed))
        for plant in acting
    }
    parents = {mechanism.root: None} | {joint.child: joint.parent for joint in mechanism.descent}
    actors = {
        plant: Actor(plant, tuple(Body(n, up, parts[n], local[n]) for n, up in parents.items()))
        for plant, local in tracks.items()
    }

    placed = motion.world_tracks(mechanism, tracks[lead])
    middles, size, bounds = _extent(parts, placed)
    tip = _tip(mechanism, parts, placed)
    trails = tuple(_trail(mechanism, plant, run, tip) for plant, run in result.runs.items())
    return Scene(
        times=times,
        size=size,
        robot=actors[lead],
        ghost=None if ghost is None else actors[ghost],
        trails=trails,
        reference=_reference(max(result.runs.values(), key=lambda run: run.duration), trails[0]),
        ground=_ground(mechanism, size, bounds),
        obstacles=triangulate(mechanism.world.obstacles),
        camera=aim(mechanism.world, times, middles, size, bounds),
        slowed=slowed,
    )


def _ghost_plant(result: Result) -> str | None:
    """The model that the verdict is about: one that failed, else one that was judged."""

    def rank(plant: str) -> tuple[bool, bool, bool]:
        failed = any(check.plant == plant and not check.passed for check in result.checks)
        judged = any(gap.tolerance is not None for gap in result.gaps.get(plant, {}).values())
        return failed, judged, plant == "exact"

    return max(list(result.runs)[1:], key=rank, default=None)


def _corners(parts: tuple[Part, ...]) -> Array:
    vertices = np.vstack([part.vertices for part in parts])
    return np.array(list(product(*zip(vertices.min(axis=0), vertices.max(axis=0), strict=True))))


def _extent(
    parts: dict[str, tuple[Part, ...]], placed: dict[str, Track]
) -> tuple[Array, float, Array]:
    """Return the middle of the robot in each frame, its width, and the box that it sweeps."""
    boxes = {link: _corners(drawn) for link, drawn in parts.items() if drawn}
    corners = np.array([placed[link].point(c) for link, box in boxes.items() for c in box])
    # The largest link is a steadier thing to follow than the middle of all that swings about.
    largest = max(boxes, key=lambda link: float(np.linalg.norm(np.ptp(boxes[link], axis=0))))
    return (
        placed[largest].point(boxes[largest].mean(axis=0)),
        float(np.ptp(corners[:, 0], axis=0).max()) or 1.0,
        np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))]),
    )


def _tip(
    mechanism: Mechanism, parts: dict[str, tuple[Part, ...]], placed: dict[str, Track]
) -> tuple[str, Array]:
    """The link and point to trace when no position is measured: the root, or an arm's far end."""
    if mechanism.world.floating or not mechanism.descent:
        return mechanism.root, np.zeros(3)
    ends: list[tuple[str, Array]] = []
    for joint in mechanism.descent:
        box = _corners(parts[joint.child]) if parts[joint.child] else np.zeros((1, 3))
        end, longest = box.mean(axis=0), np.abs(box).max(axis=0).argmax()
        end[longest] = max(box[:, longest], key=abs)
        ends.append((joint.child, end))
    sweeps = [float(np.ptp(placed[link].point(end), axis=0).sum()) for link, end in ends]
    return ends[max(reversed(range(len(ends))), key=sweeps.__getitem__)]


def _trail(mechanism: Mechanism, plant: str, run: Recording, tip: tuple[str, Array]) -> Trail:
    t = motion.frame_times(run.duration)
    world = mechanism.world
    if world.floating and "x" in run and "y" in run and ("z" in run or world.has_surface):
        return _sampled(plant, pen(plant), run, t, ("x", "y", "z"), 0.0)
    link, point = tip
    placed = motion.world_tracks(mechanism, motion.local_tracks(mechanism, run, t))
    return Trail(plant, pen(plant), t, placed[link].point(point))


def _reference(run: Recording, lead: Trail) -> Trail | None:
    if "x_ref" not in run or "y_ref" not in run:
        return None
    height = lead.points[0, 2] if len(lead.points) else 0.0
    t = motion.frame_times(run.duration)
    return _sampled("reference", REFERENCE, run, t, ("x_ref", "y_ref", "z_ref"), height)


def _sampled(
    name: str, style: Pen, run: Recording, t: Array, axes: tuple[str, ...], default: float
) -> Trail:
    points = np.column_stack(
        [np.interp(t, run.t, run[a]) if a in run else np.full(len(t), default) for a in axes]
    )
    sound = (np.abs(points) < motion.FARTHEST).all(axis=1)
    return Trail(name, style, t[sound], points[sound])


def _ground(mechanism: Mechanism, size: float, bounds: Array) -> Ground:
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
