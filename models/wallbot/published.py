"""The wall robot's five-state model. The source gives its form; the terms are derived here."""

from collections.abc import Mapping, Sequence

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.world import GRAVITY
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.robot.equations import Equations


def bias(
    p: WallbotParameters, sin: Scalar, cos: Scalar, speed: Scalar, turn_rate: Scalar
) -> tuple[Scalar, Scalar]:
    """m(q, u): the force and the moment that keep both rates steady, given sin ψ and cos ψ."""
    moment, drag = p.mass * p.com_offset, p.eraser_damping
    return (
        p.mass * GRAVITY * sin - moment * turn_rate**2 + drag * speed,
        moment * (GRAVITY * cos + speed * turn_rate) + drag * p.eraser_offset**2 * turn_rate,
    )


class FiveState(Equations):
    """Rolls without slip and never leaves the board. The wheels' angles are appended."""

    states = ("com_x", "com_y", "heading", "speed", "turn_rate", "left_wheel", "right_wheel")

    def __init__(self, parameters: WallbotParameters) -> None:
        self.p = parameters

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        p, sin, cos = self.p, ca.sin(x.heading), ca.cos(x.heading)
        left, right = u.left_wheel_torque / p.wheel_radius, u.right_wheel_torque / p.wheel_radius
        force, moment = bias(p, sin, cos, x.speed, x.turn_rate)
        sideways = p.com_offset * x.turn_rate
        return [
            x.speed * cos - sideways * sin,
            x.speed * sin + sideways * cos,
            x.turn_rate,
            (left + right - force) / p.rolling_mass,
            ((right - left) * p.track / 2 - moment) / p.yaw_inertia,
            *self._wheel_rates(x),
        ]

    def outputs(self, x: Reading, u: Reading) -> Mapping[str, Scalar]:
        ahead = self.p.eraser_offset - self.p.com_offset
        left, right = self._wheel_rates(x)
        flat = ("z", "pitch", "roll", "side_speed", "lift_speed", "pitch_rate", "roll_rate")
        return {
            "x": x.com_x + ahead * ca.cos(x.heading),
            "y": x.com_y + ahead * ca.sin(x.heading),
            "com_z": self.p.com_height,
            "left_wheel_rate": left,
            "right_wheel_rate": right,
            **dict.fromkeys(flat, 0.0),
        }

    def energy(self, x: Reading) -> Scalar:
        p = self.p
        kinetic = (p.rolling_mass * x.speed**2 + p.yaw_inertia * x.turn_rate**2) / 2
        return kinetic + p.mass * GRAVITY * x.com_y

    def _wheel_rates(self, x: Reading) -> tuple[Scalar, Scalar]:
        turning, radius = x.turn_rate * self.p.track / 2, self.p.wheel_radius
        return (x.speed - turning) / radius, (x.speed + turning) / radius
