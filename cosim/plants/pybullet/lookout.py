"""Robots that come near each other, and those that come fast enough to pass through."""

import math
from collections.abc import Mapping

import numpy as np

from cosim.base.units import show
from cosim.mechanism.extent import thickness
from cosim.plants.bullet import bullet
from cosim.plants.protocol import Halt, TooCoarse
from cosim.plants.pybullet.connection import APART
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.self_contact import GREATEST_TRAVEL, radius_of
from cosim.plants.pybullet.slips import Twist, twist_of, velocity_at

LOOK = 20  # steps between looks
_HARDEST = 1e3  # [m/s²] two robots are taken to close no more sharply than this, short of a blow


class Lookout:
    """Make this before the first step. `too_fast` collects robots that may pass through another."""

    def __init__(self, robots: Mapping[str, EngineRobot], step: float) -> None:
        self._client, self._step = next(iter(robots.values())).world.client, step
        self._robots = {each.world.robot: (name, each) for name, each in robots.items()}
        # For each link that can touch, its least thickness and how far it reaches from its centre.
        self._sizes = {each.world.robot: own for each in robots.values() if (own := _sizes(each))}
        self._widths = {body: min(own.values())[0] for body, own in self._sizes.items()}
        self._bodies = list(self._sizes)
        solid = [self._robots[body][1] for body in self._bodies]
        reach = np.array([each.world.reach(each.layout) for each in solid])
        self._reaches = reach[:, None] + reach
        self._reaches[np.tril_indices(len(reach))] = -math.inf
        self.apart = True  # whether no two may come within `APART` before the next look
        self.too_fast: dict[str, Halt] = {}

    def link_name(self, body: int, link: int) -> str:
        name, robot = self._robots[body]
        return f"{name}.{robot.world.surfaces[link]}"

    def near(self) -> list[int]:
        """The earlier body of each two that may touch within `LOOK` steps."""
        bodies, client, horizon = self._bodies, self._client, LOOK * self._step
        if len(bodies) < 2:
            return []
        bases = [twist_of(body, -1, client) for body in bodies]
        speeds = [speed for base in bases if (speed := math.hypot(*base[1])) < math.inf]
        # A robot that is struck may leave at twice the speed of the fastest.
        room = (4 * max(speeds, default=0.0) + _HARDEST * horizon / 2) * horizon
        centres = np.array([base[0] for base in bases])
        with np.errstate(all="ignore"):  # one may have diverged
            distances = np.sqrt(((centres[:, None] - centres) ** 2).sum(axis=2))
            close = np.argwhere(distances - room < self._reaches).tolist()
            self.apart = not np.any(distances - room - APART < self._reaches)
        pairs = [(bodies[one], bodies[other]) for one, other in close]
        twists = {
            body: {link: twist_of(body, link, client) for link in self._sizes[body]}
            for body in {body for pair in pairs for body in pair}
        }
        fastest = {body: self._fastest(body, own) for body, own in twists.items()}
        for one, other in pairs:
            speed, width = fastest[one] + fastest[other], self._widths[one] + self._widths[other]
            if GREATEST_TRAVEL * width < speed * self._step < math.inf:
                self._check_speed(one, other, speed * horizon, twists)
        return sorted({one for one, _ in pairs})

    def _fastest(self, body: int, twists: Mapping[int, Twist]) -> float:
        """The most speed [m/s] of any point of a robot."""
        return max(
            math.hypot(*twists[link][1]) + radius * math.hypot(*twists[link][2])
            for link, (_, radius) in self._sizes[body].items()
        )

    def _check_speed(
        self, one: int, other: int, within: float, twists: Mapping[int, Mapping[int, Twist]]
    ) -> None:
        step, own, others = self._step, self._sizes[one], self._sizes[other]
        for p in bullet.getClosestPoints(one, other, within, physicsClientId=self._client):
            if p[3] not in own or p[4] not in others:
                continue
            here = velocity_at(p[5], twists[one][p[3]], 0.0)
            closing = float(np.subtract(velocity_at(p[6], twists[other][p[4]], 0.0), here) @ p[7])
            travel = GREATEST_TRAVEL * (own[p[3]][0] + others[p[4]][0])
            if closing * step > travel and p[8] < closing * step * LOOK:
                fault = TooCoarse(
                    f"link {self.link_name(one, p[3])!r} meets {self.link_name(other, p[4])!r} "
                    f"at {show(closing, 'm/s')}, and could pass through it in a step",
                    travel / closing,
                )
                for body in (one, other):
                    self.too_fast.setdefault(self._robots[body][0], fault)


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
