"""Builds the animated scene of a result: robots, trails and camera, for any renderer."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.plotting.palette import REFERENCE, Pen, pen, robot_pen
from cosim.base.recording import LOG, Recording, Stop
from cosim.base.signals import Array
from cosim.display.scene import motion
from cosim.display.scene.camera import Camera, aim, aim_at_team
from cosim.display.scene.cast import Role, cast_of
from cosim.display.scene.layout import Ground, Layout, extent, far_end
from cosim.display.scene.meshes import Part
from cosim.display.scene.motion import Track
from cosim.display.scene.posing import erasures, recorded_tracks
from cosim.display.scene.site import Site, lay_out_all, patch, site_of
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import vector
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
    """One plant's robot in a scene, or the ties between its robots. Parents come first."""

    plant: str
    bodies: tuple[MovingBody, ...]

    @property
    def placed(self) -> dict[str, Track]:
        return {body.name: body.placed for body in self.bodies}


@dataclass(frozen=True, eq=False)
class Trail:
    """The path of a plant's robot, or of the reference, at the times `t`."""

    name: str
    pen: Pen
    t: Array
    points: Array


@dataclass(frozen=True, eq=False)
class Member:
    """One robot of a scene."""

    name: str
    robot: Actor
    ghost: Actor | None
    trails: tuple[Trail, ...]  # the robot's first
    reference: Trail | None
    middles: Array  # in each frame
    bounds: Array  # two corners of the box that it sweeps
    camera: Camera  # for this robot alone
    stop: Stop
    slowed: dict[str, float]  # joints drawn slower than they spin, and their true rates [rad/s]


@dataclass(frozen=True, eq=False)
class Scene:
    """An animated site. Every track has one pose for each of `times`."""

    site: Site
    times: Array
    members: tuple[Member, ...]
    ties: tuple[Actor, ...]  # none, or those of the robots and then of their ghosts
    camera: Camera
    erasures: tuple[Array, ...]  # for each of the site's writings, when each stroke goes [s]

    @property
    def size(self) -> float:
        return self.site.size

    @property
    def ground(self) -> Ground:
        return self.site.ground

    @property
    def obstacles(self) -> tuple[Part, ...]:
        return self.site.obstacles

    @property
    def solids(self) -> list[Actor]:
        return [*(member.robot for member in self.members), *self.ties[:1]]

    @property
    def ghosts(self) -> list[Actor]:
        return [*(member.ghost for member in self.members if member.ghost), *self.ties[1:]]

    @property
    def trails(self) -> list[Trail]:
        return [trail for member in self.members for trail in member.trails]

    @property
    def references(self) -> list[Trail]:
        return [member.reference for member in self.members if member.reference]

    @property
    def slowed(self) -> dict[str, float]:
        """The highest true rate [rad/s] of each joint that is drawn slower, in any robot."""
        rates = [item for member in self.members for item in member.slowed.items()]
        return {joint: max(r for name, r in rates if name == joint) for joint, _ in rates}

    @property
    def has_propellers(self) -> bool:
        return any(layout.thrusters for layout in self.site.robots.values())

    def following(self, robot: str | None) -> "Scene":
        """This scene with its camera on one robot of the team; with None, as it is."""
        cameras = {member.name: member.camera for member in self.members}
        if robot is None:
            return self
        if not self.site.is_team:
            raise InputError("this result has one robot, so there is none to choose to follow.")
        if robot not in cameras:
            raise unknown("robot", robot, cameras)
        return replace(self, camera=cameras[robot])

    def ink(self, t: float) -> tuple[Part, ...]:
        """Return what is left of the ink at a time, in the world."""
        pairs = zip(self.site.writings, self.erasures, strict=True)
        return tuple(writing.part(gone > t) for writing, gone in pairs if (gone > t).any())


def build_scene(result: Result, times: Array | None = None) -> Scene:
    """Show the first run as the robots, one model as their ghosts, and runs as trails.

    `times` [s] may be any that increase; rotors are slowed to suit their spacing.
    """
    cast, lead, ghost = cast_of(result), next(iter(result.runs)), _ghost_plant(result)
    acting = [lead] if ghost is None else [lead, ghost]
    if times is None:
        times = motion.frame_times(max(result.runs[plant].duration for plant in acting))
    slowed = {name: motion.rotor_rates(r.mechanism, r.runs[lead]) for name, r in cast.items()}
    layouts = lay_out_all({name: role.mechanism for name, role in cast.items()}, slowed)
    members = [
        _member(name, role, layouts[name], acting, times, slowed[name])
        for name, role in cast.items()
    ]
    corners = np.vstack([member.bounds for member in members])
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    start = {member.name: member.robot.placed for member in members}
    site = site_of(layouts, bounds, result.ties, start)
    camera = members[0].camera
    if site.is_team:
        members = [_in_team(member, number, acting) for number, member in enumerate(members)]
        ink = [each.quads[:, 0] for each in site.writings]
        centres = np.array([member.middles for member in members])
        camera = aim_at_team(site.world, centres, site.size, np.vstack([np.empty((0, 3)), *ink]))
    ties = [_tie_actor(site, members, plant) for plant in acting if site.ties]
    return Scene(site, times, tuple(members), tuple(ties), camera, _erasures(site, cast, lead))


def _member(
    name: str, role: Role, layout: Layout, acting: list[str], times: Array, slowed: dict[str, float]
) -> Member:
    mechanism, runs = role.mechanism, role.runs
    robot, *ghosts = (_actor(layout, plant, runs[plant], times, slowed) for plant in acting)
    placed = robot.placed
    middles, bounds = extent(layout.bodies, placed)
    if layout.riggings:
        # The camera frames a tether too, but follows the robot.
        middles, _ = extent(layout.bodies[: len(layout.skeleton.links)], placed)
    for writing in layout.writings:
        inked = np.vstack([bounds, *writing.quads])
        if np.ptp(inked, axis=0).max() < 2 * np.ptp(bounds, axis=0).max():
            bounds = np.array([inked.min(axis=0), inked.max(axis=0)])
    tip = _tip(mechanism, {body.name: body.parts for body in layout.bodies}, placed)
    trails = tuple(_trail(mechanism, plant, run, tip) for plant, run in runs.items())
    return Member(
        name=name,
        robot=robot,
        ghost=next(iter(ghosts), None),
        trails=trails,
        reference=_reference(max(runs.values(), key=lambda run: run.duration), trails[0]),
        middles=middles,
        bounds=bounds,
        camera=aim(mechanism.world, times, middles, layout.size, bounds, follows=bool(name)),
        stop=runs[robot.plant].stop,
        slowed=slowed,
    )


def _in_team(member: Member, number: int, acting: list[str]) -> Member:
    """Colour tells the robots apart, and a trail for every model would hide them."""
    own, *others = (trail for trail in member.trails if trail.name in acting)
    # From as near as a robot alone, its neighbours would fill the picture.
    camera = replace(member.camera, eye=vector(1.7 * np.array(member.camera.eye)))
    return replace(member, trails=(replace(own, pen=robot_pen(number)), *others), camera=camera)


def _actor(
    layout: Layout, plant: str, run: Recording, times: Array, slowed: dict[str, float]
) -> Actor:
    local = recorded_tracks(layout, run, times, frozenset(slowed))
    placed = motion.world_tracks(layout.skeleton, local)
    bodies = (
        MovingBody(b.name, b.parent, b.parts, local[b.name], placed[b.name]) for b in layout.bodies
    )
    return Actor(plant, tuple(bodies))


def _tie_actor(site: Site, members: list[Member], plant: str) -> Actor:
    actors = [(member.name, actor) for member in members for actor in (member.robot, member.ghost)]
    tracks = site.tie_tracks({name: a.placed for name, a in actors if a and a.plant == plant})
    pieces = [(body, tracks[body.name]) for body in site.tie_bodies]
    return Actor(plant, tuple(MovingBody(b.name, None, b.parts, at, at) for b, at in pieces))


def _erasures(site: Site, cast: Mapping[str, Role], plant: str) -> tuple[Array, ...]:
    """A stroke goes when the first robot wipes it."""
    gone: dict[Hashable, Array] = {}
    for name, layout in site.robots.items():
        wiped = erasures(layout, cast[name].runs[plant])
        for writing, times in zip(layout.writings, wiped, strict=True):
            gone[patch(writing)] = np.minimum(gone.get(patch(writing), times), times)
    return tuple(gone[patch(writing)] for writing in site.writings)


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
