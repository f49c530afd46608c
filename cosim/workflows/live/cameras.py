"""Where the ground station looks from. The world moves past a camera that the user may drag."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.signals import Array
from cosim.display.scene.camera import FIELD_OF_VIEW, overview
from cosim.display.scene.layout import Layout
from cosim.display.scene.site import Site
from cosim.workflows.live.probe import Glimpse

MODES = ("Follow", "Orbit", "Top")
TEAM = "Team"
_WIDEST = 30.0  # robot sizes in the top view, beyond which the robot would be a speck
_TURNING = 0.5  # [s] that the following camera takes to swing behind the robot


class Cameras:
    """Follow rides behind the robot, Orbit keeps it centred, and Top shows the course.

    Top pans to keep a robot that leaves its course, or whose course is too large to show whole.
    """

    def __init__(self, layout: Layout, start: Glimpse, course: Array) -> None:
        self.mode = MODES[0]
        self._world, self._size = layout.mechanism.world, layout.size
        points = np.vstack([course, start.traced, start.centre_of_mass])
        self._middle = (points.min(axis=0) + points.max(axis=0)) / 2
        extent = float(np.ptp(points, axis=0).max())
        self._span, leeway = 1.25 * extent + 4 * layout.size, extent / 2
        if self._span > _WIDEST * layout.size:
            self._span, leeway = _WIDEST / 2 * layout.size, 0.0
        self._leeway = np.array((leeway, leeway, 0.0)) + layout.size / 2
        self._rolls = bool(layout.mechanism.wheels) and self._world.kind != "wall"
        self._anchor = start.links[layout.mechanism.root].position
        self._root = layout.mechanism.root
        self._heading, self._t = 0.0, math.inf

    @property
    def up(self) -> Array:
        return np.array((0.0, 1.0, 0.0) if self.mode == "Top" else self._world.up)

    @property
    def eye(self) -> Array:
        """From the point that is looked at."""
        on_wall = self._world.kind == "wall"
        direction = np.array((0.3, 0.15, 1.0) if on_wall else (-0.72, -0.69, 0.36))
        framed = self._size * (5.0 if on_wall else 2.8) * (2 if self.mode == "Orbit" else 1)
        if self.mode == "Top":
            direction, framed = np.array((0.0, -1e-3, 1.0)), self._span
        distance = framed / (2 * math.tan(FIELD_OF_VIEW / 2))
        return np.asarray(distance * direction / np.linalg.norm(direction))

    def target(self, now: Glimpse) -> Array:
        if self.mode == "Top":
            centre = now.centre_of_mass
            return np.asarray(np.clip(self._middle, centre - self._leeway, centre + self._leeway))
        return now.centre_of_mass if self._world.floating else self._anchor

    def world_pose(self, now: Glimpse) -> tuple[Array, Array]:
        """The position and quaternion (w, x, y, z) that bring the target to the origin."""
        x, y, _ = now.links[self._root].velocity
        if self._rolls and math.hypot(x, y) > self._size:
            share = 1.0 if now.t < self._t else -math.expm1((self._t - now.t) / _TURNING)
            self._heading += share * math.remainder(math.atan2(y, x) - self._heading, math.tau)
        self._t = now.t
        undo = Rotation.from_rotvec((0, 0, -self._heading if self.mode == "Follow" else 0))
        return -undo.apply(self.target(now)), np.roll(undo.as_quat(), 1)


class TeamCamera:
    """Shows every robot, path and patch of ink, and draws back when a robot leaves that."""

    def __init__(
        self, site: Site, starts: Mapping[str, Glimpse], paths: Mapping[str, Array]
    ) -> None:
        self._site, self.up = site, np.array(site.world.up)
        points = [start.centre_of_mass for start in starts.values()]
        self._frame(np.vstack([*points, *paths.values(), *(w.quads[:, 0] for w in site.writings)]))

    def widen(self, robots: Sequence[Glimpse]) -> bool:
        """Whether the view had to change. It then leaves room, so as not to change again soon."""
        centres = np.reshape([now.centre_of_mass for now in robots], (-1, 3))
        beyond = np.maximum(self._box[0] - centres, centres - self._box[1]) > self._site.size
        if not beyond.any():
            return False
        self._frame(np.vstack([self._box, centres + 0.5 * beyond * (centres - self.middle)]))
        return True

    def _frame(self, points: Array) -> None:
        self._box = np.array([points.min(axis=0), points.max(axis=0)])
        self.middle: Array = self._box.mean(axis=0)
        corners = np.array(list(product(*self._box.T))) - self.middle
        self.eye = overview(self._site.world, corners, self._site.size)
