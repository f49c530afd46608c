"""Sliding friction that opposes the slip.

PyBullet's force has the right size, and `friction_axes` gives it the right direction at a point on
the surface. That cannot serve an obstacle, another link or a face that spins. There, what PyBullet
had wrong in one step is applied as a force in the next. Nothing is applied to a point that sticks.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.floors import Point
from cosim.plants.pybullet.friction_axes import FrictionAxes
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.mobility import Mobility
from cosim.plants.pybullet.slips import (
    AT_LIMIT,
    Corrector,
    Slip,
    Twist,
    slip_at,
    twist_of,
    velocity_at,
)
from cosim.plants.pybullet.world import EngineWorld

_LOOK = 10  # steps between looks for a slip, and between turns of the axes during one
_SURVEY = 500  # steps between turns of the axes while nothing slides
_RESURVEY = 100  # or this many, if points have come or gone
_ALOFT = 0.125  # [s] or at most this long in the air, since a long fall is hard to rule out
# Of all the grip there is. Beyond this, unequal mobilities can start a slip that should not be.
_STRAINED = 0.7
# Of a point's mobility. With this much give, redundant contacts share load as equal springs do.
# They sink by about a micrometre, which goes with the square of the step.
_GIVE = 0.03


class Correction(NamedTuple):
    """Friction [N] on PyBullet's link, beyond what PyBullet reports, in world axes."""

    link: int
    point: Vector
    force: Vector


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
        self._aloft = min(_SURVEY, round(_ALOFT / step))
        horizon = max(self._aloft * step, period)
        self._axes = FrictionAxes(mechanism, layout, world, self._mobility, self._friction, horizon)
        # With bounces nothing pushes a body back out, so one that gave would sink without end.
        self._may_give = not any(link.restitution for link in mechanism.links)
        self._give = 0.0
        self._touching, self._slides = True, False
        self._slid: set[int] = set()  # the links that did since the axes were last turned
        self._strained = False  # when the axes were last turned
        self._lately: set[int] = set()  # the links that have slid since a quiet spell
        self._coupling: dict[int, dict[int, float]] = {}  # [1/kg] the most, between those links
        self._corrector = Corrector()
        self._wait, self._age = 1, 0  # steps to the next look, and since the axes were turned
        self._survey((), False)
        self._age = _SURVEY  # the first step shows what grips

    def watcher(self, touching: bool) -> Callable[[], None] | None:
        """What to call after each step of the coming period, before anything reads contacts."""
        if self._idle:
            return None
        if self._axes.unseated:
            self._axes.seat_faces()
        if touching or self._touching or self._slides or self._axes.landing:
            return self._after_step
        self._age += self._steps
        if self._age >= self._aloft:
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
                if force >= AT_LIMIT * limit:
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
    ) -> list[Slip]:
        slips = []
        for p, limit in limited:
            x, y, z = self._velocity(p[3], p[5], twists)
            if p[2] == self._robot:
                ox, oy, oz = self._velocity(p[4], p[6], twists)
                x, y, z = x - ox, y - oy, z - oz
            if slip := slip_at(p, (x, y, z), twists[p[3]], limit, self._step):
                slips.append(slip)
        return slips

    def _velocity(self, link: int, point: Vector, twists: dict[int, Twist]) -> Vector:
        if link not in twists:
            twists[link] = twist_of(self._robot, link, self._client)
        return velocity_at(point, twists[link], self._step)

    def _correct(self, slips: Sequence[Slip]) -> None:
        robot, coming = self._robot, []
        reversible = (
            self._step * sum(self._coupling[p[3]][s.point[3]] * s.limit for s in slips)
            for p, _, _ in slips
        )
        for p, (x, y, z) in self._corrector.forces(zip(slips, reversible, strict=True)):
            coming.append(Correction(p[3], p[5], (x, y, z)))
            if p[2] == robot:
                coming.append(Correction(p[4], p[5], (-x, -y, -z)))
        for link, point, force in coming:
            bullet.applyExternalForce(robot, link, force, point, bullet.WORLD_FRAME, self._client)
        self._coming = coming

    def _carry_floors(
        self, slips: Sequence[Slip], points: Sequence[Point], twists: dict[int, Twist]
    ) -> None:
        """PyBullet forgets a face's corners once they have slid a few millimetres, and it rocks."""
        floors, step = self._world.scenery.floors, self._step
        one_each = {slip.point[3]: slip for slip in slips if slip.point[2] in floors.bodies}
        for link, (p, (x, y, _), _) in one_each.items():
            if sum(other[3] == link for other in points) > 1:
                floors.move(link, p[5], twists[link][2][2] * step, (x * step, y * step))

    def _survey(self, points: Sequence[Point], strained: bool) -> None:
        """Turn the axes, and note how the sliding links move each other."""
        slid = self._slid
        self._lately = slid if self._age >= _SURVEY else slid | self._lately
        self._age, self._slid = 0, set()
        self._surveyed, self._strained = len(points), strained
        self._axes.turn(points, self._lately, strained)
        self._coupling, give = {}, 0.0
        if found := [p for p in points if p[3] in slid]:
            self._coupling, least = self._mobility.between_links(found)
            give = _GIVE * least * self._step if self._may_give and len(points) > 3 else 0.0
        else:
            self._corrector.forget()
        connection = self._world.connection
        # In a team a change is dear, so a face keeps its give while its corners come and go.
        kept = found and (not give or math.isclose(give, self._give, rel_tol=0.2))
        if give == self._give or (connection.shared and kept):
            return
        self._give = give
        self._world.set_give(give)
        if connection.shared:
            # The give is then the links', and a corner keeps that which it was found with.
            connection.deferred.append(partial(self._axes.renew_corners, points))
