"""Contact between the robot's own links.

Each pair has two massless links of its own, which carry copies of the shapes and collide with each
other alone. PyBullet multiplies two links' friction and restitution, so only then can a pair have
values that leave its links' contact with the world as it is.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.mechanism.extent import bounding_radius, thickness
from cosim.mechanism.parts import Link
from cosim.plants.bullet import bullet
from cosim.plants.protocol import TooCoarse
from cosim.plants.pybullet.layout import Layout

# Without the second, a link never collides with its parent, whatever the filters say.
SELF_COLLISION = bullet.URDF_USE_SELF_COLLISION | bullet.URDF_USE_SELF_COLLISION_INCLUDE_PARENT
_OVERLAP = 1e-4  # [m] less than this is a start in touch
# Of the two thicknesses together. Past a half, a shape is pushed out on the other's far side.
GREATEST_TRAVEL = 0.25


class SelfContact:
    """Lets just the named pairs collide. `partners` has each one's other side, by link number."""

    def __init__(self, layout: Layout, robot: int, index: Mapping[str, int], client: int) -> None:
        self._robot, self._client = robot, client
        self.pairs = [(index[one], index[other]) for one, other in layout.pairs]
        self.partners = dict(self.pairs) | {other: one for one, other in self.pairs}
        self._names = {index[name]: link for name, link in layout.surfaces.items()}
        links = {index[name]: layout.clean.link(name) for pair in layout.pairs for name in pair}
        self._widths = {
            number: min(thickness(shape.geometry) for shape in link.collisions)
            for number, link in links.items()
        }
        self._radii = {number: radius_of(link) for number, link in links.items()}
        if not self.pairs:
            return
        for one, other in combinations(self._names.keys() - self.partners.keys(), 2):
            bullet.setCollisionFilterPair(robot, robot, one, other, False, client)
        for number in self.partners:
            bullet.setCollisionFilterGroupMask(robot, number, 0, 0, client)
        for one, other in self.pairs:
            bullet.setCollisionFilterPair(robot, robot, one, other, True, client)

    def both_sides(self, points: Sequence[Any]) -> Sequence[Any]:
        """PyBullet gives a contact between two links as one of them feels it. Add the other's."""
        if not self.pairs:
            return points
        return [*points, *(mirrored(p) for p in points if p[3] in self.partners)]

    def refuse_overlap(self) -> None:
        for one, other in self.pairs:
            depth = max((-point[8] for point in self._near(one, other, 0.0)), default=0.0)
            if depth > _OVERLAP:
                raise InputError(
                    f"self_collision: links {self._names[one]!r} and {self._names[other]!r} start "
                    f"{show(depth, 'm')} inside each other. Move them apart under [initial], trim "
                    "their collision shapes, or remove the pair."
                )

    def check_speed(self, step: float, period: float) -> None:
        """Raise TooCoarse if a pair meets in the coming period, fast enough to pass through."""
        for one, other in self.pairs:
            travel = GREATEST_TRAVEL * (self._widths[one] + self._widths[other])
            (a, va, wa), (b, vb, wb) = self._twist(one), self._twist(other)
            # The first link's motion as the second sees it.
            spin, velocity = wa - wb, va - vb - np.cross(wb, a - b)
            fastest = float(np.linalg.norm(velocity) + self._radii[one] * np.linalg.norm(spin))
            if fastest * step <= travel:
                continue
            for point in self._near(one, other, fastest * period):
                closing = -float((velocity + np.cross(spin, point[5] - a)) @ point[7])
                if closing * step > travel and point[8] < closing * period:
                    raise TooCoarse(
                        f"link {self._names[one]!r} meets {self._names[other]!r} at "
                        f"{show(closing, 'm/s')}, and could pass through it in a step",
                        travel / closing,
                    )

    def _near(self, one: int, other: int, distance: float) -> Iterable[Any]:
        robot = self._robot
        points: Iterable[Any] = bullet.getClosestPoints(
            robot, robot, distance, one, other, physicsClientId=self._client
        )
        return points

    def _twist(self, link: int) -> tuple[Array, Array, Array]:
        """The position of a link's origin, its velocity and the angular velocity."""
        state = bullet.getLinkState(self._robot, link, 1, 1, self._client)
        return np.array(state[0]), np.array(state[6]), np.array(state[7])


def radius_of(link: Link) -> float:
    """How far [m] its shapes reach from its origin."""
    return max(
        float(np.linalg.norm(shape.pose.position)) + bounding_radius(shape.geometry)
        for shape in link.collisions
    )


def mirrored(point: Any) -> tuple[Any, ...]:
    """A contact point as the other link feels it."""
    flag, body, others, link, other, here, there, normal, gap, force, one, u, two, v = point
    normal, u, v = ((-x, -y, -z) for x, y, z in (normal, u, v))
    return flag, others, body, other, link, there, here, normal, gap, force, one, u, two, v
