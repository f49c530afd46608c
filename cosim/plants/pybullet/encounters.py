"""Contact between robots. PyBullet solves it; this reads it at every step, and corrects a slip."""

import math
from collections.abc import Mapping, Sequence

from cosim.mechanism.parts import GREATEST_FRICTION
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.contacts import Touch
from cosim.plants.pybullet.floors import Point
from cosim.plants.pybullet.lookout import LOOK, Lookout
from cosim.plants.pybullet.mobility import Mobility
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.scenery import with_true_friction
from cosim.plants.pybullet.self_contact import mirrored
from cosim.plants.pybullet.slips import (
    AT_LIMIT,
    Corrector,
    Slip,
    Twist,
    slip_at,
    twist_of,
    velocity_at,
)


class Encounters:
    """Make this before the first step."""

    def __init__(self, robots: Mapping[str, EngineRobot], step: float) -> None:
        self.lookout = Lookout(robots, step)
        self._robots = {each.world.robot: each for each in robots.values()}
        self._client, self._step = next(iter(robots.values())).world.client, step
        self._friction = {
            (body, link): bullet.getDynamicsInfo(body, link, self._client)[1]
            for body, each in self._robots.items()
            for link in each.world.surfaces
        }
        self._mobilities = {
            body: Mobility(each.world, each.mechanism.world.floating)
            for body, each in self._robots.items()
            if each.mechanism.world.floating or each.world.joints
        }
        self._near: list[int] = []
        self._wait = 0  # steps to the next look
        self._touched: set[EngineRobot] = set()
        # By body and link: the twist after the latest step, and the mobility since the last look.
        self._twists: dict[tuple[int, int], Twist] = {}
        self._yielding: dict[tuple[int, int], float] = {}
        self._corrector = Corrector()
        self._coming: list[tuple[Point, Vector]] = []

    def before_step(self) -> None:
        if not self._wait:
            self._wait, self._near, self._yielding = LOOK, self.lookout.near(), {}
        self._wait -= 1

    def after_step(self) -> None:
        """Call this before anything else reads or changes the world."""
        robots, client = self._robots, self._client
        points = [
            with_true_friction(p)
            for body in self._near
            for p in bullet.getContactPoints(body, -1, -2, -2, client)
            if p[9] and p[2] > body and p[2] in robots
        ]
        if not (points or self._touched):
            return
        while self._touched:
            received = self._touched.pop().received
            received.touches, received.forces = [], []
        self._twists = {}
        for p in points:
            self._note(p)
            self._note(mirrored(p))
        for p, force in self._coming:
            self._give(p, force)
        self._correct(points)

    def _note(self, p: Point) -> None:
        (nx, ny, nz), _, size, one, (ax, ay, az), two, (bx, by, bz) = p[7:]
        normal = size * nx, size * ny, size * nz
        x, y, z = one * ax + two * bx, one * ay + two * by, one * az + two * bz
        self._give(p, (normal[0] + x, normal[1] + y, normal[2] + z))
        robot, other = self._robots[p[1]], self.lookout.link_name(p[2], p[4])
        robot.received.pressed += size * self._step
        robot.received.touches.append(
            Touch(robot.world.surfaces[p[3]], p[5], normal, (x, y, z), other)
        )

    def _give(self, p: Point, force: Vector) -> None:
        robot = self._robots[p[1]]
        # By the velocity after the step, which never understates the work of a blow.
        x, y, z = velocity_at(p[5], self._twist(p[1], p[3]), self._step)
        power = force[0] * x + force[1] * y + force[2] * z
        robot.received.add(robot.world.surfaces[p[3]], p[5], force, power)
        self._touched.add(robot)

    def _correct(self, points: Sequence[Point]) -> None:
        slips = [slip for p in points if (slip := self._slip(p))]
        limits: dict[tuple[int, int], float] = {}
        for p, _, limit in slips:
            limits[p[1:3]] = limits.get(p[1:3], 0.0) + limit
        reversible = (
            self._step * limits[p[1:3]] * (self._mobility(p) + self._mobility(mirrored(p)))
            for p, _, _ in slips
        )
        self._coming = []
        for p, (x, y, z) in self._corrector.forces(zip(slips, reversible, strict=True)):
            self._coming += (p, (x, y, z)), (mirrored(p), (-x, -y, -z))
        for p, force in self._coming:
            bullet.applyExternalForce(p[1], p[3], force, p[5], bullet.WORLD_FRAME, self._client)

    def _slip(self, p: Point) -> Slip | None:
        friction = self._friction[p[1], p[3]] * self._friction[p[2], p[4]]
        limit = min(friction, GREATEST_FRICTION) * p[9]
        if not limit or math.hypot(p[10], p[12]) < AT_LIMIT * limit:
            return None
        twist, step = self._twist(p[1], p[3]), self._step
        x, y, z = velocity_at(p[5], twist, step)
        ox, oy, oz = velocity_at(p[6], self._twist(p[2], p[4]), step)
        return slip_at(p, (x - ox, y - oy, z - oz), twist, limit, step)

    def _twist(self, body: int, link: int) -> Twist:
        if (body, link) not in self._twists:
            self._twists[body, link] = twist_of(body, link, self._client)
        return self._twists[body, link]

    def _mobility(self, p: Point) -> float:
        """How readily [1/kg] the first link yields along the surface."""
        if (key := (p[1], p[3])) not in self._yielding:
            own = self._mobilities.get(p[1])
            self._yielding[key] = own.between_links([p])[0][p[3]][p[3]] if own else 0.0
        return self._yielding[key]
