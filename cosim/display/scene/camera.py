"""Places the camera to frame the motion of a robot or of a team."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.signals import Array
from cosim.display.scene.motion import Track, track
from cosim.mechanism.pose import Vector, vector
from cosim.mechanism.world import World

FIELD_OF_VIEW = math.radians(38)
_STEADYING = 0.6  # [s] the camera's heading is averaged over this long either way
TEAM_ASPECT = 1.3  # the narrowest picture that holds a whole team


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera on a moving rig, at `eye` in the rig's frame, which looks at the rig's origin."""

    rig: Track
    eye: Vector
    up: Vector
    follows: bool
    field_of_view: float = FIELD_OF_VIEW  # vertical [rad]

    @property
    def distance(self) -> float:
        return math.hypot(*self.eye)


def aim(
    world: World, times: Array, centres: Array, size: float, bounds: Array, follows: bool = False
) -> Camera:
    """Frame all of the motion, or follow the robot where that would make it too small to read.

    `centres` is the robot's middle in each frame, `size` its width [m], and `bounds` the two
    corners of the box that it sweeps.
    """
    swept = float(np.linalg.norm(bounds[1] - bounds[0]))
    follows |= float(np.ptp(centres, axis=0).max()) > (8 if world.kind == "wall" else 3) * size
    headings = np.zeros(len(times))
    if follows:
        targets, framed = centres, 2.1 * size
        if world.kind == "wall":
            framed = 5 * size
        elif np.ptp(centres[:, 2]) > size:
            framed = 3.5 * size
        else:
            headings = _headings(times, centres, size)
    else:
        targets = np.tile(bounds.mean(axis=0), (len(times), 1))
        framed = max(0.85 * swept, min(1.15 * swept, 2.2 * size))
    # From behind and to the right shows both a lean and the path ahead.
    # A flier is seen from higher up, or its rotors and its path would be edge on.
    flies = world.floating and centres[:, 2].max() > size
    behind = (-0.62, -0.78, 0.55) if flies else (-0.72, -0.69, 0.3)
    direction = np.array((0.1, 0.12, 1.0) if world.kind == "wall" else behind)
    distance = framed / (2 * math.tan(FIELD_OF_VIEW / 2))
    return Camera(
        rig=track(targets, Rotation.from_rotvec(np.outer(headings, world.up))),
        eye=vector(distance * direction / np.linalg.norm(direction)),
        up=world.up,
        follows=follows,
    )


def aim_at_team(world: World, centres: Array, size: float, more: Array) -> Camera:
    """Frame all of a team's motion, or travel with it where that shows it much larger.

    `centres` has each robot's middle in each frame. A camera at rest shows the points `more` too.
    """
    course = np.vstack([*centres, more])
    middles = (centres.min(axis=0) + centres.max(axis=0)) / 2
    middle = (course.min(axis=0) + course.max(axis=0)) / 2
    at_rest = overview(world, course - middle, size)
    moving = overview(world, np.vstack(centres - middles), size)
    follows = world.kind != "wall" and bool(np.linalg.norm(at_rest) > 2 * np.linalg.norm(moving))
    targets = middles if follows else np.tile(middle, (len(middles), 1))
    return Camera(
        rig=track(targets, Rotation.identity(len(targets))),
        eye=vector(moving if follows else at_rest),
        up=world.up,
        follows=follows,
    )


def overview(world: World, points: Array, size: float) -> Array:
    """Return the nearest eye that, looking at the origin, sees a robot at each of `points`."""
    # From higher up than for one robot, or they would hide each other.
    back = np.array((0.1, 0.12, 1.0) if world.kind == "wall" else (-0.45, -0.85, 0.62))
    back /= np.linalg.norm(back)
    right = np.cross(world.up, back)
    right /= np.linalg.norm(right)
    across, high = np.abs(points @ right), np.abs(points @ np.cross(back, right))
    half = np.maximum((across + size) / TEAM_ASPECT, high + size)
    return np.asarray(back * (points @ back + 1.05 * half / math.tan(FIELD_OF_VIEW / 2)).max())


def _headings(times: Array, centres: Array, size: float) -> Array:
    """The direction of travel in each frame; or the first throughout, if it turns too sharply."""
    ahead, behind = (
        np.interp(times + shift, times, centres[:, 0] + 1j * centres[:, 1])
        for shift in (_STEADYING, -_STEADYING)
    )
    moving = np.abs(ahead - behind) > size / 2
    if not moving.any():
        return np.zeros(len(times))
    headings = np.interp(times, times[moving], np.unwrap(np.angle(ahead - behind)[moving]))
    gentle = np.abs(np.diff(headings) / np.diff(times)).max() < 1.5
    return headings if gentle else np.full(len(times), headings[0])
