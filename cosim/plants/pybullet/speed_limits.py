"""Motion too fast for the engine's step, which PyBullet would get wrong without a sign."""

import math
from collections.abc import Sequence

import casadi as ca
import numpy as np

from cosim.base.signals import Array
from cosim.base.units import show
from cosim.mechanism.collisions import colliding_links, supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import bounding_radius, half_extents, thickness
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import Bump
from cosim.plants.protocol import TooCoarse
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.self_contact import GREATEST_TRAVEL
from cosim.plants.pybullet.state import Reported
from cosim.symbolic.expressions import Buffered, column
from cosim.symbolic.tape import numeric

GREATEST_TURN = math.pi / 4  # [rad] of a free base in one step; PyBullet turns it no further
_FORESEEN = 0.02


def spin_too_fast(layout: Layout, spin: float) -> TooCoarse:
    """`spin` [rad/s] is the base's."""
    cause = f"link {next(iter(layout.tree.placements))!r} turns at {spin:.4g} rad/s"
    return TooCoarse(f"{cause}, and PyBullet turns it at most 45° in a step", GREATEST_TURN / spin)


class Tunnelling:
    """Watches for a shape that comes near an obstacle fast enough to pass through it."""

    def __init__(
        self, mechanism: Mechanism, reported: Reported, step: float, period: float
    ) -> None:
        self._step, self._period = step, period
        self._obstacles = [s for s in mechanism.world.obstacles if not isinstance(s.geometry, Bump)]
        supports, motion = supporting_links(mechanism), reported.motion
        self._shapes: list[tuple[str, Shape]] = [
            (link.name, shape)
            for link in (colliding_links(mechanism) if self._obstacles else ())
            for shape in link.collisions
        ]
        rows = []
        for link, shape in self._shapes:
            frame = motion.link(link).moved(shape.pose)
            # Spinning does not move the outline of a ball or a wheel.
            is_round = link in supports or isinstance(shape.geometry, Sphere)
            swing = 0.0 if is_round else numeric(bounding_radius)(shape.geometry)
            speed = ca.norm_2(frame.velocity) + swing * ca.norm_2(frame.angular_velocity)
            rows += [frame.position, frame.velocity, speed]
        state = column([reported.pose, reported.twist, reported.joints])
        self._motion = Buffered([state], [column(rows)])
        self._before: Array = np.zeros((0, 7))

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def begin(self, state: Sequence[float]) -> None:
        self._walls = [thickness(obstacle.geometry) for obstacle in self._obstacles]
        self._widths = np.array([thickness(shape.geometry) for _, shape in self._shapes])
        self._safe = GREATEST_TRAVEL * (self._widths + min(self._walls, default=0.0)) / self._step
        self._before = self._motion(state)[0].reshape(-1, 7)

    def check(self, state: Sequence[float]) -> None:
        """Raise TooCoarse if that may have happened in the period that led to this state."""
        before = self._before
        self._before = self._motion(state)[0].reshape(-1, 7)
        speeds = np.maximum(before[:, 6], self._before[:, 6])
        for index in np.flatnonzero(speeds > self._safe):
            (link, shape), start = self._shapes[index], before[index, :3]
            path = np.array(
                [start, start + before[index, 3:6] * self._period, self._before[index, :3]]
            )
            for obstacle, wall in zip(self._obstacles, self._walls, strict=True):
                longest = GREATEST_TRAVEL * (self._widths[index] + wall) / speeds[index]
                local = (path - obstacle.pose.position) @ obstacle.pose.rotation
                room = half_extents(obstacle.geometry) + bounding_radius(shape.geometry)
                is_near = np.all((local.min(axis=0) < room) & (local.max(axis=0) > -room))
                if is_near and longest < self._step:
                    # Contact is foreseen within a share of the shape's size. Found any later, it
                    # is already deep, and the push out of it is a false bounce.
                    foreseen = _FORESEEN * bounding_radius(shape.geometry) / speeds[index]
                    raise TooCoarse(
                        f"link {link!r} meets obstacle {obstacle.name!r} at "
                        f"{show(speeds[index], 'm/s')}, and could pass through it in a step",
                        float(np.clip(foreseen, longest / 32, longest)),
                    )
