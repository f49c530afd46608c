"""Sliding friction that opposes the slip.

PyBullet solves friction along two axes, and divides the slip along each by the point's mobility
that way. Its force has the right size, but the right direction only if the two are equal. So:

- On the surface, a sliding link's axes are turned to where they are equal, half-way between the
  directions of greatest and least mobility. PyBullet's own solver then obeys Coulomb's law. While a
  wheel grips, its axes lie along those directions, where the solver converges soonest.
- An obstacle's axes cannot be turned, and a link with several points has one pair for all. What is
  left of the error in one step is applied as a force in the next. That only ever takes energy.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.mobility import Mobility
from cosim.plants.pybullet.world import EngineWorld

_LOOK = 10  # steps between looks for a slip, and between turns of the axes during one
_SURVEY = 500  # steps between turns of the axes while nothing slides
_AT_LIMIT = 1 - 1e-9  # of µN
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
        self, mechanism: Mechanism, world: EngineWorld, step: float, period: float
    ) -> None:
        self._world, self._step, self._steps = world, step, round(period / step)
        robot, client = self._robot, self._client = world.robot, world.client
        self.applied: Sequence[Correction] = ()
        self._coming: Sequence[Correction] = ()
        self._friction = {n: bullet.getDynamicsInfo(robot, n, client)[1] for n in world.surfaces}
        self._idle = not any(self._friction.values())
        self._idle |= not (mechanism.world.floating or world.joints)
        if self._idle:
            return
        self._mobility = Mobility(world, mechanism.world.floating)
        wheels = {wheel.link for wheel in mechanism.wheels}
        self._wheels = {n for n, link in world.surfaces.items() if link in wheels}
        self._gravity = mechanism.world.g
        # With bounces nothing pushes a body back out, so one that gave would keep sinking.
        self._may_give = not any(link.restitution for link in mechanism.links)
        self._give = 0.0
        self._touching, self._slides = -1, False  # how many points, and whether any slips
        self._slid: set[int] = set()  # the links that did since the axes were last turned
        self._coupling: dict[int, dict[int, float]] = {}  # [1/kg] the most, between those links
        self._wait, self._age = 1, 0  # steps to the next look, and since the axes were turned
        self._survey(())

    def watcher(self) -> Callable[[], None] | None:
        """What to call after each step of the coming period, before anything reads contacts."""
        if self._idle:
            return None
        if not self._touching and self._wait <= 0:
            self._look(_LOOK - self._wait)
        if self._touching or self.applied:
            return self._after_step
        self._wait -= self._steps
        return None

    def _after_step(self) -> None:
        self._wait -= 1
        if self._wait <= 0:
            self._look(1 if self._slides else _LOOK)

    def _look(self, elapsed: int) -> None:
        points = self._world.scenery.contact_points(self._robot)
        self._age += elapsed
        self.applied, self._coming = self._coming, ()
        twists: dict[int, Twist] = {}
        if slips := self._slips(points, twists):
            links = {slip.point[3] for slip in slips}
            self._slid |= links
            if self._age >= _LOOK or not links <= self._coupling.keys():
                self._survey(points)
                self._slid = links
            self._carry_floors(slips, points, twists)
            self._correct(slips)
        elif self._age >= (
            _LOOK if self._coupling or self._slid or len(points) != self._touching else _SURVEY
        ):
            self._survey(points)
        self._touching, self._slides = len(points), bool(slips or self.applied or self._coupling)
        self._wait = 1 if self._slides else _LOOK

    def _slips(self, points: Sequence[Point], twists: dict[int, Twist]) -> list[_Slip]:
        slips, friction, robot = [], self._friction, self._robot
        for p in points:
            limit = friction[p[3]] * p[9] * (friction[p[4]] if p[2] == robot else 1.0)
            if limit and math.hypot(p[10], p[12]) >= _AT_LIMIT * limit:
                x, y, z = self._velocity(p[3], p[5], twists)
                if p[2] == robot:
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
            s.point[3]: s for s in slips if s.point[2] in floors
        }.items():
            if sum(other[3] == link for other in points) > 1:
                floors.move(link, p[5], twists[link][2][2] * step, (x * step, y * step))

    def _survey(self, points: Sequence[Point]) -> None:
        """Turn the axes, and note how the sliding links move each other."""
        floors, slid = self._world.scenery.floors, self._slid
        self._age, self._slid = 0, set()
        on_floor = {p[3] for p in points if p[2] in floors}
        landing = self._landing(self._wheels - on_floor if points else None)
        turned = slid | self._wheels | floors.links | {p[3] for p in landing}
        found = [p for p in (*points, *landing) if p[3] in turned and self._friction[p[3]]]
        self._coupling, give = {}, 0.0
        if found:
            mobility = self._mobility.at(found)
            places: dict[int, list[int]] = {}
            for i, p in enumerate(found):
                if p[2] in floors:
                    places.setdefault(p[3], []).append(i)
            for link, own in places.items():
                # Turning a floor would lose the corners that a face stands on.
                if len(own) == 1 or link in self._wheels or link not in floors.links:
                    (xx, xy), (_, yy) = sum(mobility[i, :2, i, :2] for i in own).tolist()
                    loose = link in slid or link not in on_floor
                    angle = math.atan2(2 * xy, xx - yy) / 2 + (math.pi / 4 if loose else 0.0)
                    floors.set_axes(self._robot, link, found[own[0]][5], angle)
            if slid:
                self._coupling, least = _couplings(found, mobility, slid)
                give = _GIVE * least * self._step if self._may_give and len(points) > 3 else 0.0
        if give != self._give:
            self._give = give
            bullet.setPhysicsEngineParameter(globalCFM=give, physicsClientId=self._client)

    def _landing(self, links: Collection[int] | None) -> list[Point]:
        """The lowest point of these links, or of any that may land before the next survey."""
        if links is not None and not links:
            return []
        time = max(_SURVEY, self._steps) * self._step
        falling = max(-bullet.getBaseVelocity(self._robot, self._client)[0][2], 0.0)
        reach = (falling + self._gravity * time / 2) * time + _CREEP
        near = self._world.scenery.floors.nearest(self._robot, reach)
        lowest = {p[3]: p for p in sorted(near, key=lambda p: -p[8])}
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
