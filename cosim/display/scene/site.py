"""The static geometry of a whole scene: its robots, what ties them, and their surroundings."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass

import numpy as np

from cosim.base.recording import Stop
from cosim.base.signals import Array
from cosim.display.scene.ink import Writing
from cosim.display.scene.layout import Body, Ground, Layout, ground_under, lay_out
from cosim.display.scene.meshes import Part, triangulate
from cosim.display.scene.motion import Track
from cosim.display.scene.ties import Rigging, rig
from cosim.mechanism.decor import Tie
from cosim.mechanism.description import Mechanism
from cosim.mechanism.world import World

ALONE = ""  # the name of a robot that is in no team


@dataclass(frozen=True, eq=False)
class Site:
    """`robots` are by name. Identical ones share one layout, and so their meshes."""

    robots: Mapping[str, Layout]
    ties: tuple[Rigging, ...]  # between robots, whose links they name as `robot.link`
    ground: Ground
    obstacles: tuple[Part, ...]
    writings: tuple[Writing, ...]

    @property
    def world(self) -> World:
        return next(iter(self.robots.values())).mechanism.world

    @property
    def size(self) -> float:
        """Of the largest robot [m]."""
        return max(layout.size for layout in self.robots.values())

    @property
    def is_team(self) -> bool:
        return ALONE not in self.robots

    @property
    def tie_bodies(self) -> tuple[Body, ...]:
        return tuple(Body(name, None, p) for tie in self.ties for name, p in tie.pieces.items())

    def above(self, robot: str, middle: Array) -> Array:
        """Return where a robot's name goes, given where its middle is."""
        return np.asarray(middle + 0.6 * self.robots[robot].size * np.array(self.world.up))

    def tie_tracks(self, placed: Mapping[str, Mapping[str, Track]]) -> dict[str, Track]:
        """Return the poses of `tie_bodies` in the world, given each robot's links' poses."""
        links = _qualified(placed)
        return {name: poses for tie in self.ties for name, poses in tie.tracks(links).items()}


def lay_out_all(
    mechanisms: Mapping[str, Mechanism], slowed: Mapping[str, Iterable[str]] | None = None
) -> dict[str, Layout]:
    """Lay out each kind of robot once. `slowed` is for `lay_out`, by robot."""
    kinds: dict[Hashable, Layout] = {}
    layouts = {}
    for name, each in mechanisms.items():
        fast = None if slowed is None else tuple(slowed[name])
        looks = each.links, each.joints, each.wheels, each.actuators, each.decor, fast
        kind = _fingerprint(looks) if len(mechanisms) > 1 else None
        if kind not in kinds:
            kinds[kind] = lay_out(each, fast)
        layouts[name] = kinds[kind]
    return layouts


def site_of(
    robots: Mapping[str, Layout],
    bounds: Array,
    ties: Sequence[Tie] = (),
    start: Mapping[str, Mapping[str, Track]] | None = None,
) -> Site:
    """`bounds` are two corners round all motion. Ties take their proportions from `start`."""
    size = max(layout.size for layout in robots.values())
    # The grid suits a robot that travels, if any does.
    first = max((layout.mechanism for layout in robots.values()), key=lambda m: m.world.floating)
    rest = {
        name: Track(poses.positions[:1], poses.quaternions[:1])
        for name, poses in _qualified(start or {}).items()
    }
    inked = {patch(each): each for layout in robots.values() for each in layout.writings}
    return Site(
        robots=robots,
        ties=tuple(rig(tie, f"tie {n}", rest, size, first.world.up) for n, tie in enumerate(ties)),
        ground=ground_under(first, size, bounds),
        obstacles=triangulate(first.world.obstacles),
        writings=tuple(inked.values()),
    )


def caption(robot: str, stop: Stop | None, t: float) -> str:
    """A robot's name, and from when its run ends early, why."""
    if stop is None or stop.reason == "finished" or t < stop.time:
        return robot
    return f"{robot}: {stop.reason.replace('_', ' ')}"


def patch(writing: Writing) -> Hashable:
    """Robots whose ink is the same patch of the board wipe it together."""
    return writing.middles.tobytes()


def _qualified(placed: Mapping[str, Mapping[str, Track]]) -> dict[str, Track]:
    return {f"{robot}.{link}": poses for robot in placed for link, poses in placed[robot].items()}


def _fingerprint(value: object) -> Hashable:
    """Equal for equal contents. Mechanisms and their parts compare only by identity."""
    if isinstance(value, np.ndarray):
        return value.shape, hash(value.tobytes())
    if is_dataclass(value):
        members = [getattr(value, field.name) for field in fields(value)]
        return type(value).__name__, _fingerprint(members)
    if isinstance(value, tuple | list):
        return tuple(map(_fingerprint, value))
    return value if isinstance(value, Hashable) else id(value)
