"""Contact forces, as the engine reports them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import casadi as ca
import numpy as np

from cosim.mechanism.collisions import colliding_links, supporting_links
from cosim.mechanism.contact_signals import link_signals
from cosim.mechanism.description import Mechanism
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.pose import ORIGIN, Vector, vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.sliding import Correction, Sliding
from cosim.plants.pybullet.world import EngineWorld
from cosim.symbolic.expressions import column, constant

_SPIKE = 2.0  # times the mean force

Step: TypeAlias = tuple[Sequence[Any], Sequence[Correction]]  # its points, and their corrections


class Touch(NamedTuple):
    """One point of contact in the latest step, in world axes. The forces [N] act on the link."""

    link: str
    point: Vector
    normal: Vector
    friction: Vector
    other: str = ""  # the link that it touches, if any: its own robot's, or ROBOT.LINK


class Contacts:
    """Each link's normal force, friction force and grip.

    The last step of a period stands for all of it, since a wheel's force is smooth. A link that
    bounces, or slides on its face, chatters from step to step: while one touches, every step is
    read and the mean is given.
    """

    def __init__(self, mechanism: Mechanism, world: EngineWorld, sliding: Sliding) -> None:
        self._world, self._sliding = world, sliding
        reported = link_signals(mechanism)
        links = [link for link in colliding_links(mechanism) if link.name in reported]
        slots = {link.name: (3 * i, link.friction) for i, link in enumerate(links)}
        self._slots = {n: slots[link] for n, link in world.surfaces.items() if link in slots}
        for one, other in world.self_contact.pairs:
            friction = min(self._slots[one][1], self._slots[other][1])
            self._slots |= {n: (self._slots[n][0], friction) for n in (one, other)}
        supports = supporting_links(mechanism)
        self._others = [3 * i for i, link in enumerate(links) if link.name not in supports]
        bounces = any(link.restitution for link in links)
        self._all_chatter = bool(links) and (bounces or not supports)
        self._light_touch = 0.1 * mechanism.mass * mechanism.world.g
        self._steps: list[list[float]] = []
        self._latest = self._untouched = [0.0] * (3 * len(links))
        self._points: Sequence[Any] = ()
        self._pressing = 0.0  # [N] the sum of those points' normal forces
        self.kept: list[Step] | None = None  # if a list, it gets every step that is read
        self.scale = 1.0  # what `spread` last multiplied the forces by

    @property
    def touching(self) -> bool:
        """Whether anything was near enough to touch at the latest sample."""
        return self._latest is not self._untouched

    def watcher(self, total: float) -> Callable[[], None] | None:
        """What to call after each step, if the total contact force [N] has just been `total`."""
        if self._world.self_contact.pairs:
            return self._keep_step  # their forces cancel, so the total gives no sign of them
        latest = self._latest
        if self._all_chatter:
            needed = total > self._light_touch or (latest is not self._untouched and any(latest))
        else:
            needed = bool(self._others) and any(map(latest.__getitem__, self._others))
        return self._keep_step if needed else None

    def read(self) -> list[float]:
        if steps := self._steps:
            self._latest = [sum(values) / len(steps) for values in zip(*steps, strict=True)]
            steps.clear()
            self._points = ()
        else:
            self._latest = self._last_step()
        return self._latest

    def spread(self, total: float) -> list[float] | None:
        """The forces scaled to the period's mean `total`, if its last step held an impact.

        An impact's force in that one step says only how short the step is.
        """
        self.scale = 1.0
        if self._pressing <= _SPIKE * total or not self._points:
            return None
        net = math.hypot(
            *(
                sum(
                    p[9] * p[7][axis] + p[10] * p[11][axis] + p[12] * p[13][axis]
                    for p in self._points
                )
                for axis in range(3)
            )
        )
        if not net > _SPIKE * total:
            return None
        self.scale = total / net
        return [value * total / net for value in self._latest]

    def depth(self) -> float:
        """How far [m] the robot reaches into the scenery or itself."""
        self._world.connection.settle()
        bullet.performCollisionDetection(self._world.client)
        points = self._world.scenery.contact_points(self._world.robot)
        return max((-float(point[8]) for point in points), default=0.0)

    def touches(self) -> list[Touch]:
        world, names = self._world, self._world.surfaces
        points = world.self_contact.both_sides(world.scenery.contact_points(world.robot))
        points = [p for p in points if p[9] > 0]
        frictions = [np.multiply(p[10], p[11]) + np.multiply(p[12], p[13]) for p in points]
        for link, point, force in self._sliding.applied:
            if own := [(math.dist(p[5], point), i) for i, p in enumerate(points) if p[3] == link]:
                frictions[min(own)[1]] += force
        return [
            Touch(
                names[p[3]],
                p[5],
                vector(np.multiply(p[9], p[7])),
                vector(along),
                names[p[4]] if p[2] == world.robot else "",
            )
            for p, along in zip(points, frictions, strict=True)
        ]

    def _keep_step(self) -> None:
        self._steps.append(self._last_step())

    def _last_step(self) -> list[float]:
        if not self._slots:
            return self._untouched
        self._points = self._world.scenery.contact_points(self._world.robot)
        if self._points:
            self._points = self._world.self_contact.both_sides(self._points)
        if self.kept is not None:
            self.kept.append((self._points, self._sliding.applied))
        if not self._points:
            return self._untouched
        values, slots, hypot = self._untouched.copy(), self._slots, math.hypot
        sums: dict[int, tuple[float, float, float]] = {}
        pressing = 0.0
        for _, _, _, link, _, _, _, _, _, normal, one, u, other, v in self._points:
            if normal:
                slot, friction = slots[link]
                values[slot] += normal
                pressing += normal
                # Point by point, so that a link which spins on the spot has no grip left either.
                if (grip := friction * normal - hypot(one, other)) > 0:
                    values[slot + 2] += grip
                x, y, z = sums.get(slot, ORIGIN)
                x = x + one * u[0] + other * v[0]
                y = y + one * u[1] + other * v[1]
                z = z + one * u[2] + other * v[2]
                sums[slot] = x, y, z
                values[slot + 1] = hypot(x, y, z)
        for link, _, (fx, fy, fz) in self._sliding.applied:
            slot = slots[link][0]
            x, y, z = sums.get(slot, ORIGIN)
            sums[slot] = x + fx, y + fy, z + fz
            values[slot + 1] = hypot(*sums[slot])
        self._pressing = pressing
        return values


class MomentumBalance:
    """The mean contact force since the last sample: the change of momentum that nothing else made.

    A bounce lasts one step, so only this sees one that falls between samples. `memory` is carried
    from one sample to the next, where it becomes `updated`.
    """

    def __init__(
        self, mechanism: Mechanism, motion: Motion, loads: Sequence[Load], period: float
    ) -> None:
        momentum = sum(
            body.inertia.mass * frame.moved(body.inertia.frame).velocity
            for body, frame in zip(motion.tree.bodies, motion.bodies, strict=True)
        )
        applied = mechanism.mass * constant(mechanism.world.gravity)
        applied += sum(load.in_world(motion.link(load.link))[0] for load in loads)
        self.memory, self.updated = ca.SX.sym("momentum", 3), column([momentum])
        self.force = ca.norm_2((momentum - self.memory) / period - applied)
        self.free_acceleration = ca.norm_2(applied) / mechanism.mass
