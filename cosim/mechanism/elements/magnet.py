"""A magnet's pull towards the floor or the wall."""

import math
from dataclasses import dataclass
from typing import ClassVar

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.world import World


@dataclass(frozen=True, kw_only=True)
class Magnet(Element):
    """A magnet on a link.

    It pulls with force / (1 + gap / reach)², where the gap is its height above the surface.
    """

    table: ClassVar[str] = "magnets"

    link: str
    position: Vector = quantity("m", default=ORIGIN)
    force: float = quantity("N", "non-negative")
    reach: float = quantity("m", "positive", math.inf)

    def check(self, world: World) -> None:
        if not world.has_surface:
            raise InputError(f'a {world.kind} world has no surface. Set world = "floor" or "wall".')

    def pull(self, at: Scalar) -> Scalar:
        """The force [N] when it is at this point of the world."""
        return self.force / (1 + ca.fmax(at[2], 0) / self.reach) ** 2

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        force = -self.pull(motion.link(self.link).point(self.position)) * NORMAL
        return Action(loads=[Load(link=self.link, point=self.position, force=force)])
