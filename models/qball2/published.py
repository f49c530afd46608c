"""The manual's decoupled roll and pitch models, completed with height, position and yaw.

The rotors' lag, ν = ω/(s + ω) u, belongs to the actuators: `u` arrives here as ν.
"""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.world import GRAVITY
from cosim.models.qball2.parameters import QBallParameters
from cosim.robot.equations import Equations

POSE = ("x", "y", "z", "roll", "pitch", "heading")
RATES = ("vx", "vy", "vz", "roll_rate", "pitch_rate", "yaw_rate")


class Decoupled(Equations):
    """Each angle turns on its own, J θ̈ = ΔF L, and the thrust tilts with them."""

    states = (*POSE, *RATES)

    def __init__(self, parameters: QBallParameters) -> None:
        self.p = parameters

    def push(self, x: Reading, thrust: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """The thrust per unit mass: along the heading, to the left and up."""
        level = thrust * ca.cos(x.roll)
        return level * ca.sin(x.pitch), -thrust * ca.sin(x.roll), level * ca.cos(x.pitch)

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        p = self.p
        front, back, left, right = u
        ahead, aside, up = self.push(x, p.thrust_gain * sum(u) / p.total_mass)
        sin, cos = ca.sin(x.heading), ca.cos(x.heading)
        turning = p.thrust_gain * p.arm_length / p.inertia
        return [
            *(x[name] for name in RATES),
            ahead * cos - aside * sin,
            ahead * sin + aside * cos,
            up - GRAVITY,
            turning * (left - right),
            turning * (back - front),
            p.yaw_gain * (front + back - left - right) / p.yaw_inertia,
        ]


class Linear(Decoupled):
    """Small angles about hover, in axes that turn with the heading."""

    def push(self, x: Reading, thrust: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        return GRAVITY * x.pitch, -GRAVITY * x.roll, thrust
