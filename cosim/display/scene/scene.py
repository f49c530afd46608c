"""Builds the animated scene of a result: robots, trails and camera, for any renderer."""

from dataclasses import dataclass, replace

import numpy as np

from cosim.base.plotting.palette import REFERENCE, Pen, pen
from cosim.base.recording import LOG, Recording
from cosim.base.signals import Array
from cosim.display.scene import motion
from cosim.display.scene.camera import Camera, aim
from cosim.display.scene.layout import Ground, Layout, extent, far_end, ground_under, lay_out
from cosim.display.scene.meshes import Part
from cosim.display.scene.motion import Track
from cosim.display.scene.posing import erasures, recorded_tracks
from cosim.mechanism.description import Mechanism
from cosim.results.result import Result


@dataclass(frozen=True, eq=False)
class MovingBody:
    """A body of the layout, with its poses in its parent's frame, and `placed` in the world."""

    name: str
    parent: str | None
    parts: tuple[Part, ...]
    track: Track
    placed: Track


@dataclass(frozen=True, eq=False)
class Actor:
    """One plant's robot in a scene. Each body comes after its parent."""

    plant: str
    bodies: tuple[MovingBody, ...]


@dataclass(frozen=True, eq=False)
class Trail:
    """The path of a plant's robot, or of the reference, at the times `t`."""

    name: str
    pen: Pen
    t: Array
    points: Array


@dataclass(frozen=True, eq=False)
class Scene:
    """An animated layout. Every track has one pose for each of `times`."""

    layout: Layout
    times: Array
    robot: Actor
    ghost: Actor | None
    trails: tuple[Trail, ...]  # the robot's first
    reference: Trail | None
    camera: Camera
    slowed: dict[str, float]  # joints drawn slower than they spin, and their true rates [rad/s]
    erasures: tuple[Array, ...]  # for each of the layout's writings, when each stroke goes [s]

    @property
    def size(self) -> float:
        return self.layout.size

    @property
    def ground(self) -> Ground:
        return self.layout.ground

    @property
    def obstacles(self) -> tuple[Part, ...]:
        return self.layout.obstacles

    def ink(self, t: float) -> tuple[Part, ...]:
        """Return what is left of the ink at a time, in the world."""
        pairs = zip(self.layout.writings, self.erasures, strict=True)
        return tuple(writing.part(gone > t) for writing, gone in pairs if (gone > t).any())


def build_scene(result: Result, times: Array | None = None) -> Scene:
    """Show the first run as the robot, one model as its ghost, and every run as a trail.

    `times` [s] may be any that increase; rotors are slowed to suit their spacing.
    """
    mechanism = result.mechanism
    lead = next(iter(result.runs))
    ghost = _ghost_plant(result)
    acting = [lead] if ghost is None else [lead, ghost]
    if times is None:
        times = motion.frame_times(max(result.runs[plant].duration for plant in acting))
    slowed = motion.rotor_rates(mechanism, result.runs[lead])
    layout = lay_out(mechanism, slowed)
    actors = {plant: _actor(layout, plant, result.runs[plant], times, slowed) for plant in acting}

    placed = {body.name: body.placed for body in actors[lead].bodies}
    middles, bounds = extent(layout.bodies, placed)
    if layout.riggings:
        # The camera frames a tether too, but follows the robot.
        middles, _ = extent(layout.bodies[: len(layout.skeleton.links)], placed)
    for writing in layout.writings:
        inked = np.vstack([bounds, *writing.quads])
        if np.ptp(inked, axis=0).max() < 2 * np.ptp(bounds, axis=0).max():
            bounds = np.array([inked.min(axis=0), inked.max(axis=0)])
    tip = _tip(mechanism, {body.name: body.parts for body in layout.bodies}, placed)
    trails = tuple(_trail(mechanism, plant, run, tip) for plant, run in result.runs.items())
    return Scene(
        layout=replace(layout, ground=ground_under(mechanism, layout.size, bounds)),
        times=times,
        robot=actors[lead],
        ghost=None if ghost is None else actors[ghost],
        trails=trails,
        reference=_reference(max(result.runs.values(), key=lambda run: run.duration), trails[0]),
        camera=aim(mechanism.world, times, middles, layout.size, bounds),
        slowed=slowed,
        erasures=erasures(layout, result.runs[lead]),
    )


def _actor(
    layout: Layout, plant: str, run: Recording, times: Array, slowed: dict[str, float]
) -> Actor:
    local = recorded_tracks(layout, run, times, frozenset(slowed))
    placed = motion.world_tracks(layout.skeleton, local)
    bodies = (
        MovingBody(b.name, b.parent, b.parts, local[b.name], placed[b.name]) for b in layout.bodies
    )
    return Actor(plant, tuple(bodies))


def _ghost_plant(result: Result) -> str | None:
    """The model to draw as a ghost: one that failed a check, or else one that was checked.

    A measured log comes before any model.
    """
    if result.log:
        return LOG

    def rank(plant: str) -> tuple[bool, bool, bool]:
        failed = any(check.plant == plant and not check.passed for check in result.checks)
        judged = any(gap.tolerance is not None for gap in result.gaps.get(plant, {}).values())
        return failed, judged, plant == "exact"

    return max(list(result.runs)[1:], key=rank, default=None)


def _tip(
    mechanism: Mechanism, parts: dict[str, tuple[Part, ...]], placed: dict[str, Track]
) -> tuple[str, Array]:
    """The link and point to trace when no position is measured: the root, or an arm's far end."""
    if mechanism.world.floating or not mechanism.descent:
        return mechanism.root, np.zeros(3)
    ends = [(joint.child, far_end(parts[joint.child])) for joint in mechanism.descent]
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
