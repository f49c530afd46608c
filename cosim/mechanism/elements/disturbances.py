"""Forces from outside. The scenario commands each with a vector in world axes."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.pose import ORIGIN, Vector


@dataclass(frozen=True, kw_only=True)
class Push(Element):
    """Its vector is a force [N] at a point of a link."""

    link: str
    point: Vector = quantity("m", default=ORIGIN)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        return Action(loads=[Load(link=self.link, point=self.point, force=command)])


@dataclass(frozen=True, kw_only=True)
class Wind(Element):
    """Its vector is the air's velocity. The force is `drag` |v| v, with v relative to the point."""

    link: str
    point: Vector = quantity("m", default=ORIGIN)
    drag: float = quantity("kg/m", "positive")  # half of density × drag coefficient × area

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        frame = motion.link(self.link)
        relative = command - frame.velocity_at(frame.direction(self.point))
        force = self.drag * ca.norm_2(relative) * relative
        return Action(loads=[Load(link=self.link, point=self.point, force=force)])


Disturbance = Push | Wind
