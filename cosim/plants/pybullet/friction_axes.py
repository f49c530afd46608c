"""Where to point the two axes along which PyBullet solves each link's friction on the surface.

It divides the slip along each axis by the point's mobility that way. So its force opposes the slip
only if the two are equal, as they are half-way between the directions of most and least mobility.

- A point that slides, lands or is near its limit has its axes there.
- A wheel with grip to spare has them along and across its axle, where the solver converges soonest.
- A face has one pair for all its corners. One axis lies along its friction, which is right for
  every corner unless the face spins.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.floors import Point
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.mobility import Mobility
from cosim.plants.pybullet.world import EngineWorld

_PARALLEL = 0.9  # the sum of a face's forces, over the sum of their sizes
_ASKEW = 0.02  # [rad] between a face's friction and its axis
_FLAT = 1e-4  # [rad] a link that slopes more than this is not on its face
_TOUCHING = 1e-5  # [m]


class _Face(NamedTuple):
    point: Vector
    angle: float  # [rad] of its first axis from x
    slope: float  # [rad]


class FrictionAxes:
    """`landing` says whether a link may come down within `horizon` [s] of the latest `turn`."""

    def __init__(
        self,
        mechanism: Mechanism,
        layout: Layout,
        world: EngineWorld,
        mobility: Mobility,
        friction: Mapping[int, float],
        horizon: float,
    ) -> None:
        self._robot, self._client, self._floors = world.robot, world.client, world.scenery.floors
        self._mobility, self._friction = mobility, friction
        self._horizon, self._gravity = horizon, mechanism.world.g
        wheels = {wheel.link for wheel in mechanism.wheels}
        # Each wheel's axle, in the axes that PyBullet reports for it.
        self._axles = {
            number: (link.inertia.frame.inverse() @ link.collisions[0].pose).rotation[:, 2].tolist()
            for link in layout.clean.links
            if (number := world.index[link.name]) in world.outer
            and world.surfaces[number] in wheels
            and link.friction
        }
        # In a world with bounces PyBullet keeps no corner from one step to the next.
        self._keeps_corners = not any(link.restitution for link in mechanism.links)
        self.unseated: dict[int, _Face] = {}
        self.landing = False
        if len(world.outer) == 1:
            self._floors.dedicate(world.outer[0])

    def turn(self, points: Sequence[Point], slipping: Collection[int], strained: bool) -> None:
        """`strained` is whether the robot as a whole is near the limit of its grip."""
        standing: dict[int, list[Point]] = {}
        for p in points:
            if p[2] in self._floors.bodies and self._friction[p[3]]:
                standing.setdefault(p[3], []).append(p)
        evened = self._lowest(self._axles.keys() - standing.keys() if points else self._friction)
        self.landing = bool(evened)
        for link, own in standing.items():
            loose = strained or link in slipping
            if len(own) > 1 and link not in self._axles:
                if loose and self._keeps_corners:
                    self._review_face(link, own)
            elif loose:
                evened.append(max(own, key=lambda p: p[9]))
            elif link in self._axles:
                self._floors.set_axes(self._robot, link, own[0][5], self._axle_angle(link))
        if not evened:
            return
        mobility = self._mobility.at(evened)
        for i, p in enumerate(evened):
            (xx, xy), (_, yy) = mobility[i, :2, i, :2].tolist()
            angle = math.atan2(2 * xy, xx - yy) / 2 + math.pi / 4
            self._floors.set_axes(self._robot, p[3], p[5], angle)
            if self._keeps_corners and not points and p[3] not in self._axles:
                self.unseated[p[3]] = _Face(p[5], angle, 0.0)

    def seat_faces(self) -> None:
        """Call this only just before a step: it spoils the contacts that PyBullet reports."""
        for link, (point, angle, slope) in self.unseated.items():
            self._floors.set_axes(self._robot, link, point, angle)
            self._floors.find_corners(link, point, slope)
        self.unseated = {}

    def renew_corners(self, points: Sequence[Point]) -> None:
        """Have PyBullet find these faces' corners again. Call this only just before a step."""
        for link in self._floors.links - self._axles.keys():
            face = [p for p in points if p[3] == link and p[2] in self._floors.bodies]
            if len(face) > 1 and (slope := _slope(face)) < _FLAT:
                self._floors.find_corners(link, face[0][5], slope)

    def _review_face(self, link: int, face: Sequence[Point]) -> None:
        x, y = np.sum([np.dot(p[10], p[11]) + np.dot(p[12], p[13]) for p in face], axis=0)[:2]
        angle = math.atan2(y, x)
        straight = math.hypot(x, y) > _PARALLEL * sum(math.hypot(p[10], p[12]) for p in face)
        askew = straight and self._floors.misalignment(link, angle) > _ASKEW
        unsure = askew or len(face) < 4 or link not in self._floors.links
        if unsure and (slope := _slope(face)) < _FLAT:
            self.unseated[link] = _Face(face[0][5], angle, slope)

    def _axle_angle(self, wheel: int) -> float:
        robot, client = self._robot, self._client
        if wheel < 0:
            attitude = bullet.getBasePositionAndOrientation(robot, client)[1]
        else:
            attitude = bullet.getLinkState(robot, wheel, 0, 1, client)[1]
        x, y, _ = bullet.rotateVector(attitude, self._axles[wheel])
        return math.atan2(y, x)

    def _lowest(self, links: Collection[int]) -> list[Point]:
        """The lowest point of each of these links that may land within the horizon."""
        if not links:
            return []
        falling = max(-bullet.getBaseVelocity(self._robot, self._client)[0][2], 0.0)
        reach = (falling + self._gravity * self._horizon / 2) * self._horizon + _TOUCHING
        near = sorted(self._floors.nearest(self._robot, reach), key=lambda p: -p[8])
        return [*{p[3]: p for p in near if p[3] in links and self._friction[p[3]]}.values()]


def _slope(face: Sequence[Point]) -> float:
    pairs = combinations(face, 2)
    return float(max(abs(p[8] - q[8]) / (math.dist(p[5], q[5]) or 1.0) for p, q in pairs))
