"""Where the ground station looks from. The world moves past a camera that the user may drag."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.signals import Array
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.display.scene.layout import Layout
from cosim.workflows.live.probe import Glimpse

MODES = ("Follow", "Orbit", "Top")
_TURNING = 0.5  # [s] that the following camera takes to swing behind the robot


class Cameras:
    """Follow rides behind the robot, Orbit keeps it centred, and Top shows the whole course."""

    def __init__(self, layout: Layout, start: Glimpse, course: Array) -> None:
        self.mode = MODES[0]
        self._world, self._size = layout.mechanism.world, layout.size
        points = np.vstack([course, start.traced, start.centre_of_mass])
        self._middle = (points.min(axis=0) + points.max(axis=0)) / 2
        self._span = 1.25 * float(np.ptp(points, axis=0).max()) + 2 * layout.size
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
            return np.asarray(self._middle)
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
