"""A point that slips, and the force that turns PyBullet's friction there against the slip."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from cosim.mechanism.pose import ORIGIN, Vector
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.floors import Point

AT_LIMIT = 1 - 1e-9  # of µN
CREEP = 1e-5  # [m/s] slower than this is the solver's residual
_NEGLIGIBLE = 1e-6  # of µN

Twist: TypeAlias = tuple[Vector, Vector, Vector]  # a link's centre, its velocity and its spin


class Slip(NamedTuple):
    point: Point
    velocity: Vector
    limit: float  # [N] µN


def twist_of(robot: int, link: int, client: int) -> Twist:
    if link < 0:
        velocity, spin = bullet.getBaseVelocity(robot, client)
        return bullet.getBasePositionAndOrientation(robot, client)[0], velocity, spin
    state = bullet.getLinkState(robot, link, 1, 1, client)
    return state[0], state[6], state[7]


def velocity_at(point: Vector, twist: Twist, step: float) -> Vector:
    """Of a contact point, which PyBullet found before it moved the link by a step."""
    (cx, cy, cz), (vx, vy, vz), (wx, wy, wz) = twist
    x, y, z = point[0] - cx + vx * step, point[1] - cy + vy * step, point[2] - cz + vz * step
    return vx + wy * z - wz * y, vy + wz * x - wx * z, vz + wx * y - wy * x


def slip_at(p: Point, relative: Vector, twist: Twist, limit: float, step: float) -> Slip | None:
    """`relative` is the first link's velocity there, less the other's. `twist` is the first's."""
    (x, y, z), (nx, ny, nz) = relative, p[7]
    away = x * nx + y * ny + z * nz
    velocity = x - away * nx, y - away * ny, z - away * nz
    # A wheel that rolls round a bend seems to slip, as it has turned during the step.
    _, travel, (wx, wy, wz) = twist
    seeming = step * abs(wx * nx + wy * ny + wz * nz) * math.hypot(*travel)
    return Slip(p, velocity, limit) if math.hypot(*velocity) > CREEP + 2 * seeming else None


class Corrector:
    """What PyBullet had wrong in one step, as a force for the next."""

    def __init__(self) -> None:
        # By the two bodies and the first's link, each point and its correction as a share of µN.
        self._errors: dict[tuple[int, int, int], list[tuple[Vector, Vector]]] = {}

    def forget(self) -> None:
        self._errors = {}

    def forces(self, slips: Iterable[tuple[Slip, float]]) -> Iterator[tuple[Point, Vector]]:
        """Each slip comes with the speed [m/s] that one step's friction could take from it."""
        earlier, self._errors = self._errors, {}
        for (p, velocity, limit), reversible in slips:
            # Where one step's friction could reverse the slip, a full correction would chatter.
            # It is then approached over several steps.
            speed = math.hypot(*velocity)
            share = speed / max(speed, reversible)
            # PyBullet's points come and go, so each goes on from the nearest of the step before.
            known = earlier.get(p[1:4], [(ORIGIN, ORIGIN)])
            _, before = min((math.dist(place, p[5]), error) for place, error in known)
            parts = zip(before, velocity, p[11], p[13], strict=True)
            x, y, z = (
                old + share * (-v / speed - (p[10] * a + p[12] * b) / limit - old)
                for old, v, a, b in parts
            )
            self._errors.setdefault(p[1:4], []).append((p[5], (x, y, z)))
            if math.hypot(x, y, z) > _NEGLIGIBLE:
                yield p, (limit * x, limit * y, limit * z)
