"""Sliding friction that opposes the slip.

PyBullet solves friction along two axes, and divides the slip along each by the point's mobility
that way. Its force has the right size, but the right direction only if the two are equal. So:

- On the surface, a sliding link's axes are turned to where they are equal, half-way between the
  directions of greatest and least mobility. PyBullet's own solver then obeys Coulomb's law. While a
  wheel grips, its axes lie along and across its axle, where the solver converges soonest.
- An obstacle's axes cannot be turned, and a link with several points has one pair for all. What is
  left of the error in one step is applied as a force in the next. That only ever takes energy.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.mobility import Mobility
from cosim.plants.pybullet.world import EngineWorld

_LOOK = 10  # steps between looks for a slip, and between turns of the axes during one
_SURVEY = 500  # steps between turns of the axes while nothing slides
_RESURVEY = 100  # or this many, if points have come or gone
_AT_LIMIT = 1 - 1e-9  # of µN
# Of all the grip there is. Beyond this, unequal mobilities can start a slip that should not be.
_STRAINED = 0.7
_CREEP = 1e-5  # [m/s] slower than this is the solver's residual
_NEGLIGIBLE = 1e-6  # of µN
# Of a point's mobility. With this much give, redundant contacts share load as equal springs do.
_GIVE = 0.03

Point: TypeAlias = Any  # one of PyBullet's contact points
Twist: TypeAlias = tuple[Vector, Vector, Vector]  # a link's centre, its velocity and its spin


class Correction(NamedTuple):
    """Friction [N] on PyBullet's link, beyond what PyBullet reports, in world axes."""

    link: int
    point: Vector
    force: Vector


class _Slip(NamedTuple):
    point: Point
    velocity: Vector
    limit: float  # [N] µN


class Sliding:
    """`applied` holds the corrections that acted in the latest step."""

    def __init__(
        self, mechanism: Mechanism, layout: Layout, world: EngineWorld, step: float, period: float
    ) -> None:
        self._world, self._step, self._steps = world, step, round(period / step)
        robot, client = self._robot, self._client = world.robot, world.client
        self.applied: Sequence[Correction] = ()
        self._coming: Sequence[Correction] = ()
        self._friction = {n: bullet.getDynamicsInfo(robot, n, client)[1] for n in world.surfaces}
        self._idle = not any(self._friction.values())
        self._idle |= not (mechanism.world.has_surface or mechanism.world.obstacles or layout.pairs)
        self._idle |= not (mechanism.world.floating or world.joints)
        if self._idle:
            return
        self._mobility = Mobility(world, mechanism.world.floating)
        wheels = {wheel.link for wheel in mechanism.wheels}
        # Each wheel's axle, in the axes that PyBullet reports for it.
        self._axles = {
            number: (link.inertia.frame.inverse() @ link.collisions[0].pose).rotation[:, 2].tolist()
            for link in layout.clean.links
            if (number := world.index[link.name]) in world.outer
            and world.surfaces[number] in wheels
            and link.friction
        }
        self._gravity = mechanism.world.g
        # With bounces nothing pushes a body back out, so one that gave would keep sinking.
        self._may_give = not any(link.restitution for link in mechanism.links)
        self._give = 0.0
        self._touching, self._slides = True, False
        self._slid: set[int] = set()  # the links that did since the axes were last turned
        self._strained = False  # when the axes were last turned
        self._lately: set[int] = set()  # the links that have slid since a quiet spell
        self._coupling: dict[int, dict[int, float]] = {}  # [1/kg] the most, between those links
        self._wait, self._age = 1, 0  # steps to the next look, and since the axes were turned
        self._survey((), False)
        self._age = _SURVEY  # the first step shows what grips

    def watcher(self, touching: bool) -> Callable[[], None] | None:
        """What to call after each step of the coming period, before anything reads contacts."""
        if self._idle:
            return None
        if touching or self._touching or self._slides or self._landing_soon:
            return self._after_step
        self._age += self._steps
        if self._age >= _SURVEY:
            self._survey((), False)
        return None

    def _after_step(self) -> None:
        self._wait -= 1
        if self._wait <= 0:
            self._look(1 if self._slides else _LOOK)

    def _look(self, elapsed: int) -> None:
        friction, robot = self._friction, self._robot
        points = self._world.scenery.contact_points(robot)
        self._age += elapsed
        self.applied, self._coming = self._coming, ()
        twists: dict[int, Twist] = {}
        limited, used, grip = [], 0.0, 0.0
        for p in points:
            if limit := friction[p[3]] * p[9] * (friction[p[4]] if p[2] == robot else 1.0):
                force = math.hypot(p[10], p[12])
                used, grip = used + force, grip + limit
                if force >= _AT_LIMIT * limit:
                    limited.append((p, limit))
        strained = used > _STRAINED * grip
        if limited and (slips := self._slips(limited, twists)):
            links = {slip.point[3] for slip in slips}
            self._slid |= links
            if self._age >= _LOOK or not links <= self._coupling.keys():
                self._survey(points, strained)
                self._slid = links
            self._carry_floors(slips, points, twists)
            self._correct(slips)
        elif self._age >= _LOOK and (
            self._age >= _SURVEY
            or self._coupling
            or (len(points) != self._surveyed and self._age >= _RESURVEY)
            or strained > self._strained
        ):
            self._survey(points, strained)
        self._touching, self._slides = bool(points), bool(self.applied or self._coupling)
        self._wait = 1 if self._slides else _LOOK

    def _slips(
        self, limited: Sequence[tuple[Point, float]], twists: dict[int, Twist]
    ) -> list[_Slip]:
        slips = []
        for p, limit in limited:
            x, y, z = self._velocity(p[3], p[5], twists)
            if p[2] == self._robot:
                ox, oy, oz = self._velocity(p[4], p[6], twists)
                x, y, z = x - ox, y - oy, z - oz
            nx, ny, nz = p[7]
            away = x * nx + y * ny + z * nz
            velocity = x - away * nx, y - away * ny, z - away * nz
            if math.hypot(*velocity) > _CREEP:
                slips.append(_Slip(p, velocity, limit))
        return slips

    def _velocity(self, link: int, point: Vector, twists: dict[int, Twist]) -> Vector:
        if link not in twists:
            robot, client = self._robot, self._client
            if link < 0:
                centre = bullet.getBasePositionAndOrientation(robot, client)[0]
                twists[link] = centre, *bullet.getBaseVelocity(robot, client)
            else:
                state = bullet.getLinkState(robot, link, 1, 1, client)
                twists[link] = state[0], state[6], state[7]
        (cx, cy, cz), (vx, vy, vz), (wx, wy, wz) = twists[link]
        # PyBullet found the point before it moved the link.
        step = self._step
        x, y, z = point[0] - cx + vx * step, point[1] - cy + vy * step, point[2] - cz + vz * step
        return vx + wy * z - wz * y, vy + wz * x - wx * z, vz + wx * y - wy * x

    def _correct(self, slips: Sequence[_Slip]) -> None:
        robot, coming = self._robot, []
        for p, velocity, limit in slips:
            speed, coupling = math.hypot(*velocity), self._coupling[p[3]]
            # A slip that one step's friction could reverse gets a share, or it would chatter.
            reversible = self._step * sum(coupling[s.point[3]] * s.limit for s in slips)
            share = speed / max(speed, reversible)
            pairs = zip(velocity, p[11], p[13], strict=True)
            x, y, z = (-share * (limit * v / speed + p[10] * a + p[12] * b) for v, a, b in pairs)
            if math.hypot(x, y, z) > _NEGLIGIBLE * limit:
                coming.append(Correction(p[3], p[5], (x, y, z)))
                if p[2] == robot:
                    coming.append(Correction(p[4], p[5], (-x, -y, -z)))
        for link, point, force in coming:
            bullet.applyExternalForce(robot, link, force, point, bullet.WORLD_FRAME, self._client)
        self._coming = coming

    def _carry_floors(
        self, slips: Sequence[_Slip], points: Sequence[Point], twists: dict[int, Twist]
    ) -> None:
        """PyBullet forgets a face's corners once they have slid a few millimetres, and it rocks."""
        floors, step = self._world.scenery.floors, self._step
        for link, (p, (x, y, _), _) in {
            s.point[3]: s for s in slips if s.point[2] in floors.bodies
        }.items():
            if sum(other[3] == link for other in points) > 1:
                floors.move(link, p[5], twists[link][2][2] * step, (x * step, y * step))

    def _survey(self, points: Sequence[Point], strained: bool) -> None:
        """Turn the axes, and note how the sliding links move each other."""
        slid = self._slid
        self._lately = slid if self._age >= _SURVEY else slid | self._lately
        self._age, self._slid = 0, set()
        self._surveyed, self._strained = len(points), strained
        floors = self._world.scenery.floors
        on_floor = [p for p in points if p[2] in floors.bodies and self._friction[p[3]]]
        counts = Counter(p[3] for p in on_floor)
        landing = self._landing(self._axles.keys() - counts if points else None)
        self._landing_soon = bool(landing)
        evened = self._lately | {p[3] for p in landing}
        for link, count in counts.items():
            if strained and (count == 1 or link in self._axles):
                evened.add(link)
        for link, p in {p[3]: p for p in on_floor}.items():
            if link in self._axles and link not in evened:
                floors.set_axes(self._robot, link, p[5], self._axle_angle(link))
        self._coupling, give = {}, 0.0
        if found := [p for p in (*points, *landing) if p[3] in evened]:
            mobility = self._mobility.at(found)
            for link in sorted(evened):
                own = [i for i, p in enumerate(found) if p[3] == link and p[2] in floors.bodies]
                # Turning its plane again would lose the corners that a face stands on.
                if own and (len(own) == 1 or link in self._axles or link not in floors.links):
                    (xx, xy), (_, yy) = np.sum([mobility[i, :2, i, :2] for i in own], 0).tolist()
                    angle = math.atan2(2 * xy, xx - yy) / 2 + math.pi / 4
                    floors.set_axes(self._robot, link, found[own[0]][5], angle)
            if slid:
                self._coupling, least = _couplings(found, mobility, slid)
                give = _GIVE * least * self._step if self._may_give and len(points) > 3 else 0.0
        if give != self._give:
            self._give = give
            bullet.setPhysicsEngineParameter(globalCFM=give, physicsClientId=self._client)

    def _axle_angle(self, wheel: int) -> float:
        robot, client = self._robot, self._client
        if wheel < 0:
            attitude = bullet.getBasePositionAndOrientation(robot, client)[1]
        else:
            attitude = bullet.getLinkState(robot, wheel, 0, 1, client)[1]
        x, y, _ = bullet.rotateVector(attitude, self._axles[wheel])
        return math.atan2(y, x)

    def _landing(self, links: Collection[int] | None) -> list[Point]:
        """The lowest point of these links, or of any that may land before the next survey."""
        if links is not None and not links:
            return []
        time = max(_SURVEY, self._steps) * self._step
        falling = max(-bullet.getBaseVelocity(self._robot, self._client)[0][2], 0.0)
        reach = (falling + self._gravity * time / 2) * time + _CREEP
        near = self._world.scenery.floors.nearest(self._robot, reach)
        lowest = {p[3]: p for p in sorted(near, key=lambda p: -p[8]) if self._friction[p[3]]}
        return [p for link, p in lowest.items() if links is None or link in links]


def _couplings(
    points: Sequence[Point], mobility: Array, links: Collection[int]
) -> tuple[dict[int, dict[int, float]], float]:
    """The most mobility along the surfaces between each two links, and the least across them."""
    normals = np.array([p[7] for p in points])
    along = np.eye(3) - normals[:, :, None] * normals[:, None, :]
    blocks = along[:, None] @ mobility.transpose(0, 2, 1, 3) @ along[None]
    sizes = np.sqrt((blocks**2).sum(axis=(2, 3))).tolist()
    most = {link: dict.fromkeys(links, 0.0) for link in links}
    for p, row in zip(points, sizes, strict=True):
        for other, size in zip(points, row, strict=True):
            if p[3] in links and other[3] in links:
                most[p[3]][other[3]] = max(most[p[3]][other[3]], size)
    return most, float(np.einsum("ia,iaib,ib->i", normals, mobility, normals).min())
