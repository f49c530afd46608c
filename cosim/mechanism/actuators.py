"""Actuators. Each has one input, which is clipped to `bounds` and then follows a lag."""

import math
from dataclasses import dataclass
from typing import Literal

from cosim.mechanism.pose import ORIGIN, Vector


@dataclass(frozen=True, kw_only=True)
class Motor:
    """Drives a joint by torque (force, if it slides), or as a rate servo with limited torque."""

    name: str  # the joint's
    mode: Literal["torque", "rate"] = "torque"
    limit: float = math.inf  # [N m] or [N], in both modes
    lag: float = 0.0  # [s] first-order time constant

    @property
    def bounds(self) -> tuple[float, float]:
        limit = self.limit if self.mode == "torque" else math.inf
        return -limit, limit


@dataclass(frozen=True, kw_only=True)
class Thruster:
    """Pushes a link along a direction fixed in it, with a reaction torque about that direction."""

    name: str
    link: str
    position: Vector = ORIGIN
    direction: Vector = (0.0, 0.0, 1.0)  # of unit length
    force: float = 1.0  # [N] at command 1
    torque: float = 0.0  # [N m] at command 1
    bounds: tuple[float, float] = (0.0, 1.0)
    lag: float = 0.0  # [s] first-order time constant


Actuator = Motor | Thruster
