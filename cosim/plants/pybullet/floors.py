"""The surface, as planes that all lie in z = 0: one for all links, and one for each that slides.

PyBullet's friction axes are fixed in the world, but it mirrors them in a body whose anisotropic
friction is (1, -1, 1). Turning such a plane about its normal turns the axes twice as far, and
changes nothing else: a plane has no edges, and is given no velocity.
"""

import math
from collections.abc import Callable, KeysView, Sequence
from typing import Any, TypeAlias

from cosim.plants.bullet import bullet
from cosim.plants.pybullet.connection import Connection

# One of PyBullet's contact points. 2 is the other body, 3 and 4 the links, 5 and 6 the places on
# them, 7 the normal, 8 the gap, 9 the normal force, and 10 and 12 the friction along 11 and 13.
Point: TypeAlias = Any

_LEAST_TILT = 1e-9  # [rad]


class Floors:
    """`make` adds a plane to the world, and is None if the world has no surface."""

    def __init__(self, make: Callable[[], int] | None, connection: Connection) -> None:
        self._make, self._connection, self._client = make, connection, connection.client
        self._shared = make() if make else -1
        if make and connection.shared:
            bullet.setCollisionFilterGroupMask(self._shared, -1, 0, 0, self._client)
        self.bodies = {self._shared}
        self._own: dict[int, int] = {}
        self._poses: dict[int, tuple[float, float, float]] = {}  # x, y and heading
        self._off: set[int] = set()

    @property
    def links(self) -> KeysView[int]:
        """Those that have a plane of their own."""
        return self._own.keys()

    def enable(self, robot: int, link: int, touches: bool) -> None:
        self._off = self._off - {link} if touches else self._off | {link}
        plane = self._own.get(link, self._shared)
        bullet.setCollisionFilterPair(robot, plane, link, -1, touches, self._client)
        self._connection.unsettled = True

    def nearest(self, robot: int, reach: float) -> Sequence[Point]:
        """PyBullet's closest points, for the shapes within `reach` [m] of the surface."""
        if not self._make:
            return ()
        found = bullet.getClosestPoints(robot, self._shared, reach, physicsClientId=self._client)
        return [point for point in found if point[3] not in self._off]

    def dedicate(self, link: int) -> None:
        """Make the shared plane this link's own, as no other uses it. Each plane costs time."""
        if self._make:
            self._mirror(link, self._shared)

    def set_axes(self, robot: int, link: int, point: Sequence[float], angle: float) -> None:
        """Put one of a link's friction axes at this angle from x. `point` is where it touches."""
        if link not in self._own:
            self._add(robot, link)
        # The axes repeat every quarter turn.
        self.move(link, point, math.remainder(angle / 2 - self._poses[link][2], math.pi / 4))

    def misalignment(self, link: int, angle: float) -> float:
        """How far [rad] a link's nearer axis is from this angle."""
        heading = self._poses[link][2] if link in self._own else 0.0
        return abs(math.remainder(angle - 2 * heading, math.pi / 2))

    def move(
        self, link: int, about: Sequence[float], turn: float, shift: Sequence[float] = (0.0, 0.0)
    ) -> None:
        """Move a link's plane within itself, if it has one."""
        if link not in self._own:
            return
        x, y, heading = self._poses[link]
        x, y, cos, sin = x - about[0], y - about[1], math.cos(turn), math.sin(turn)
        x, y = about[0] + shift[0] + cos * x - sin * y, about[1] + shift[1] + sin * x + cos * y
        heading += turn
        self._poses[link] = x, y, heading
        attitude = 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)
        bullet.resetBasePositionAndOrientation(self._own[link], (x, y, 0.0), attitude, self._client)

    def find_corners(self, link: int, point: Sequence[float], slope: float) -> None:
        """Show PyBullet the corners of a face at `point`, which is `slope` [rad] out of level.

        It finds only a shape's lowest point, so a box would slide on three corners. The plane is
        tilted four ways while PyBullet looks for contacts, and is level again before the step.
        A corner keeps that tilt in its normal, so it is no more than is needed.
        """
        plane, client, (x, y, heading) = self._own[link], self._client, self._poses[link]
        level = 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2)
        offset = x - point[0], y - point[1], 0.0
        tilt = 4 * slope + _LEAST_TILT
        self._connection.settle()
        for quarter in range(4):
            way = 2 * heading + 0.3 + quarter * math.pi / 2  # clear of the face's edges
            rise = tilt * (math.cos(way) * offset[1] - math.sin(way) * offset[0])
            roll, pitch = tilt * math.cos(way - heading), tilt * math.sin(way - heading)
            attitude = bullet.getQuaternionFromEuler((roll, pitch, heading))
            bullet.resetBasePositionAndOrientation(plane, (x, y, rise), attitude, client)
            bullet.performCollisionDetection(client)
        bullet.resetBasePositionAndOrientation(plane, (x, y, 0.0), level, client)

    def _add(self, robot: int, link: int) -> None:
        assert self._make is not None
        touches = link not in self._off
        self.enable(robot, link, False)
        self._mirror(link, self._make())
        bullet.setCollisionFilterGroupMask(self._own[link], -1, 0, 0, self._client)
        self.enable(robot, link, touches)

    def _mirror(self, link: int, plane: int) -> None:
        self._own[link], self._poses[link], client = plane, (0.0, 0.0, 0.0), self._client
        self.bodies.add(plane)
        bullet.changeDynamics(plane, -1, anisotropicFriction=(1, -1, 1), physicsClientId=client)
