"""A position servo with an ideal motor."""

import math
from dataclasses import dataclass
from typing import Literal

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.actuators import Switched
from cosim.mechanism.elements.element import Action, Input, Output, quantity
from cosim.mechanism.kinematics import Motion


def clipped(value: Scalar, most: Scalar) -> Scalar:
    """At the bound itself, where a full command lies, the slope is that of the inside."""
    return ca.if_else(ca.fabs(value) <= most, value, ca.sign(value) * most)


@dataclass(frozen=True, kw_only=True)
class PositionServo(Switched):
    """Pulls a joint to the commanded position by a PD loop that runs inside the plant."""

    mode: Literal["position"] = "position"
    kp: float = quantity("{effort}/{travel}", "positive")
    kd: float = quantity("{effort} s/{travel}", "non-negative", 0.0)
    limit: float = quantity("{effort}", "positive", math.inf)
    lag: float = quantity("s", "non-negative", 0.0)

    @property
    def input(self) -> Input:
        return Input("command", "{travel}")

    def holding(self, supply: float = math.inf) -> float:
        return self.limit

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        asked = self.kp * (command - motion.joints[self.name]) - self.kd * motion.rates[self.name]
        asked = asked * state.enabled if self.enable else asked
        effort = clipped(asked, self.limit) if self.limit < math.inf else asked
        outputs = {
            "{effort}": Output(effort, "{effort}"),
            "shortfall": Output(asked - effort, "{effort}"),
        }
        return Action(efforts={self.name: effort}, outputs=outputs)
