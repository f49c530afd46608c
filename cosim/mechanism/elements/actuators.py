"""Ideal actuators: a motor on a joint, and a thruster on a link."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, HeldRate, Input, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.world import World
from cosim.symbolic.expressions import constant


@dataclass(frozen=True, kw_only=True)
class JointDrive(Element):
    """An element that drives the joint whose name it has."""

    name: str = field()

    @property
    def joint(self) -> str:
        return self.name

    def holding(self, supply: float = math.inf) -> float:
        """The greatest load that it holds at rest, on this supply [V]."""
        return math.inf


@dataclass(frozen=True, kw_only=True)
class Switched(JointDrive):
    """With `enable`, it has a `Switch`, and reads that one's command as `state.enabled`."""

    enable: bool = False

    @property
    def switch(self) -> "Switch":
        return Switch(name=f"{self.name}_enable")


@dataclass(frozen=True, kw_only=True)
class Switch(Element):
    """A drive's second input, JOINT_enable. At 0 the drive lets its joint go."""

    @property
    def label(self) -> str:
        return self.name.removesuffix("_enable")

    @property
    def input(self) -> Input:
        return Input("enable", "1")

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        return Action()


@dataclass(frozen=True, kw_only=True)
class Motor(JointDrive):
    """Drives a joint by torque (force, if it slides), or as a rate servo with limited torque."""

    mode: Literal["torque", "rate"] = "torque"
    limit: float = quantity("{effort}", "positive", math.inf)  # in both modes
    lag: float = quantity("s", "non-negative", 0.0)

    @property
    def input(self) -> Input:
        if self.mode == "torque":
            return Input("{effort}", "{effort}")
        return Input("rate_command", "{travel}/s")

    @property
    def bounds(self) -> tuple[float, float]:
        limit = self.limit if self.mode == "torque" else math.inf
        return -limit, limit

    def holding(self, supply: float = math.inf) -> float:
        return self.limit

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        if self.mode == "torque":
            return Action(efforts={self.name: command})
        return Action(constraints=[HeldRate(self.name, command, self.limit)])


@dataclass(frozen=True, kw_only=True)
class Thruster(Element):
    """Pushes a link along a direction fixed in it, with a reaction torque about that direction."""

    table: ClassVar[str] = "thrusters"

    name: str = field()
    link: str
    position: Vector = quantity("m", default=ORIGIN)
    direction: Vector = (0.0, 0.0, 1.0)  # of unit length
    # At command 1. A scenario must state it.
    force: float = field(default=1.0, metadata={"unit": "N", "sign": "any", "required": True})
    torque: float = quantity("N m", default=0.0)  # at command 1
    bounds: tuple[float, float] = quantity("1", default=(0.0, 1.0))
    lag: float = quantity("s", "non-negative", 0.0)

    def check(self, world: World) -> None:
        if not self.bounds[0] < self.bounds[1]:
            raise InputError("in bounds, the least command must come first, below the greatest.")

    @property
    def input(self) -> Input:
        return Input("command", "1")

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        along = constant(self.direction)
        force, torque = along * self.force * command, along * self.torque * command
        load = Load(link=self.link, point=self.position, force=force, torque=torque, local=True)
        return Action(loads=[load])
