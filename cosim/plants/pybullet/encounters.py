"""Contact between robots. PyBullet solves it, and this reads it at every step."""

import math
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from cosim.base.units import show
from cosim.mechanism.extent import thickness
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.protocol import Halt, TooCoarse
from cosim.plants.pybullet.contacts import Touch
from cosim.plants.pybullet.floors import Point
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.scenery import with_true_friction
from cosim.plants.pybullet.self_contact import GREATEST_TRAVEL, radius_of
from cosim.plants.pybullet.sliding import Twist, twist_of

_LOOK = 20  # steps between looks for robots that are near each other
_HARDEST = 1e3  # [m/s²] two robots are taken to close no more sharply than this, short of a blow

_Twists: TypeAlias = dict[tuple[int, int], Twist]  # by body and link


class Encounters:
    """Make this before the first step. `too_fast` collects robots that may pass through another."""

    def __init__(self, robots: Mapping[str, EngineRobot], step: float) -> None:
        self._robots = {each.world.robot: each for each in robots.values() if _sizes(each)}
        self._names = {each.world.robot: name for name, each in robots.items()}
        self._client, self._step = next(iter(robots.values())).world.client, step
        self._bodies = list(self._robots)
        reach = np.array([each.world.reach(each.layout) for each in self._robots.values()])
        self._apart = reach[:, None] + reach
        self._apart[np.tril_indices(len(reach))] = -math.inf
        # For each link that can touch, its least thickness and how far it reaches from its centre.
        self._sizes = {body: _sizes(each) for body, each in self._robots.items()}
        self._near: list[int] = []
        self._touched: set[EngineRobot] = set()
        self._wait = 0
        self.too_fast: dict[str, Halt] = {}

    def before_step(self) -> None:
        self._wait -= 1
        if self._wait < 0 and len(self._bodies) > 1:
            self._wait = _LOOK - 1
            self._look()

    def after_step(self) -> None:
        """Call this before anything else reads or changes the world."""
        while self._touched:
            received = self._touched.pop().received
            received.touches, received.forces = [], []
        robots, client = self._robots, self._client
        twists: _Twists = {}
        for body in self._near:
            for p in bullet.getContactPoints(body, -1, -2, -2, client):
                if p[2] > body and p[9] and p[2] in robots:
                    self._note(with_true_friction(p), twists)

    def _note(self, p: Point, twists: _Twists) -> None:
        (nx, ny, nz), (ax, ay, az), (bx, by, bz) = p[7], p[11], p[13]
        one, two = p[10], p[12]
        fx, fy, fz = one * ax + two * bx, one * ay + two * by, one * az + two * bz
        for sign, body, link, point, other, others_link in (
            (1.0, p[1], p[3], p[5], p[2], p[4]),
            (-1.0, p[2], p[4], p[6], p[1], p[3]),
        ):
            robot, size = self._robots[body], sign * p[9]
            normal, friction = (size * nx, size * ny, size * nz), (sign * fx, sign * fy, sign * fz)
            x, y, z = normal[0] + friction[0], normal[1] + friction[1], normal[2] + friction[2]
            # By the velocity after the step, which never understates the work of a blow.
            vx, vy, vz = self._velocity(body, link, point, twists)
            name, received = robot.world.surfaces[link], robot.received
            received.add(name, point, (x, y, z), x * vx + y * vy + z * vz)
            received.pressed += p[9] * self._step
            received.touches.append(
                Touch(name, point, normal, friction, self._link_name(other, others_link))
            )
            self._touched.add(robot)

    def _link_name(self, body: int, link: int) -> str:
        return f"{self._names[body]}.{self._robots[body].world.surfaces[link]}"

    def _twist(self, body: int, link: int, twists: _Twists) -> Twist:
        if (body, link) not in twists:
            twists[body, link] = twist_of(body, link, self._client)
        return twists[body, link]

    def _velocity(self, body: int, link: int, point: Vector, twists: _Twists) -> Vector:
        (cx, cy, cz), (vx, vy, vz), (wx, wy, wz) = self._twist(body, link, twists)
        # PyBullet found the point before it moved the link.
        step = self._step
        x, y, z = point[0] - cx + vx * step, point[1] - cy + vy * step, point[2] - cz + vz * step
        return vx + wy * z - wz * y, vy + wz * x - wx * z, vz + wx * y - wy * x

    def _look(self) -> None:
        """Find the robots that may touch before the next look."""
        bodies, horizon = self._bodies, _LOOK * self._step
        bases = [twist_of(body, -1, self._client) for body in bodies]
        speeds = [speed for base in bases if (speed := math.hypot(*base[1])) < math.inf]
        # A robot that is struck may leave at twice the speed of the fastest.
        room = (4 * max(speeds, default=0.0) + _HARDEST * horizon / 2) * horizon
        centres = np.array([base[0] for base in bases])
        with np.errstate(all="ignore"):  # one may have diverged
            distances = np.sqrt(((centres[:, None] - centres) ** 2).sum(axis=2))
            pairs = np.argwhere(distances - room < self._apart).tolist()
        self._near = sorted({bodies[one] for one, _ in pairs})
        twists: _Twists = {}
        speed = {bodies[i]: self._fastest(bodies[i], twists) for i in set().union(*pairs)}
        for one, other in pairs:
            self._check_speed(bodies[one], bodies[other], speed, twists)

    def _fastest(self, body: int, twists: _Twists) -> tuple[float, float]:
        """The most speed [m/s] of any point of a robot, and its least thickness [m]."""
        speed, width = 0.0, math.inf
        for link, (own, radius) in self._sizes[body].items():
            _, velocity, spin = self._twist(body, link, twists)
            speed = max(speed, math.hypot(*velocity) + radius * math.hypot(*spin))
            width = min(width, own)
        return speed, width

    def _check_speed(
        self, one: int, other: int, speeds: Mapping[int, tuple[float, float]], twists: _Twists
    ) -> None:
        step, horizon = self._step, _LOOK * self._step
        fastest = speeds[one][0] + speeds[other][0]
        if not GREATEST_TRAVEL * (speeds[one][1] + speeds[other][1]) < fastest * step < math.inf:
            return
        own, others = self._sizes[one], self._sizes[other]
        for p in bullet.getClosestPoints(
            one, other, fastest * horizon, -2, -2, physicsClientId=self._client
        ):
            if p[3] not in own or p[4] not in others:
                continue
            here, there = (
                self._velocity(one, p[3], p[5], twists),
                self._velocity(other, p[4], p[6], twists),
            )
            closing = float(np.subtract(there, here) @ p[7])
            travel = GREATEST_TRAVEL * (own[p[3]][0] + others[p[4]][0])
            if closing * step > travel and p[8] < closing * horizon:
                fault = TooCoarse(
                    f"link {self._link_name(one, p[3])!r} meets {self._link_name(other, p[4])!r} "
                    f"at {show(closing, 'm/s')}, and could pass through it in a step",
                    travel / closing,
                )
                for body in (one, other):
                    self.too_fast.setdefault(self._names[body], fault)


def _sizes(robot: EngineRobot) -> dict[int, tuple[float, float]]:
    world = robot.world
    return {
        number: (
            min(thickness(shape.geometry) for shape in link.collisions),
            radius_of(link) + math.hypot(*link.inertia.com),
        )
        for link in robot.layout.clean.links
        if (number := world.index[link.name]) in world.surfaces
        and number not in world.self_contact.partners
    }
