"""A propeller, whose thrust and torque go as the square of its speed."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.element import Action, Input, Output, optional, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.world import World
from cosim.symbolic.expressions import constant

# Thrust is C_T ρ n² D⁴ and torque C_Q ρ n² D⁵, with n in rev/s. Neither coefficient reaches 1,
# so no propeller exceeds that in the densest fluid that it might turn in.
_WATER = 1030.0  # [kg/m³]
_TORQUES = ("torque_coefficient", "torque", "power")


@dataclass(frozen=True, kw_only=True)
class Rotor(Powered):
    """A propeller on a link. Its command and its level are shares of `top_speed`.

    Give its thrust as a coefficient or as the figure at `top_speed`, and likewise its torque.
    """

    table: ClassVar[str] = "propellers"

    name: str = field()
    link: str
    position: Vector = quantity("m", default=ORIGIN)
    direction: Vector = (0.0, 0.0, 1.0)  # of the thrust, and of unit length
    spin: Literal["ccw", "cw"]  # as seen from the side that `direction` points to
    diameter: float = quantity("m", "positive")
    top_speed: float = quantity("rad/s", "positive")
    lag: float = quantity("s", "positive", 0.05)  # of its speed
    thrust_coefficient: float | None = optional("N s^2/rad^2", "non-negative")
    torque_coefficient: float | None = optional("N m s^2/rad^2", "non-negative")
    thrust: float | None = optional("N", "non-negative")
    torque: float | None = optional("N m", "non-negative")
    power: float | None = optional("W", "non-negative")  # at the shaft
    # The force against the hub's velocity in the plane of the disc, per speed and per velocity.
    drag: float = quantity("kg/rad", "non-negative", 0.0)
    # Of its motor, and needed with a battery. Its speed is at most in proportion to the supply.
    efficiency: float | None = optional("1", "positive")
    voltage: float | None = optional("V", "positive")  # that `top_speed` takes

    def check(self, world: World) -> None:
        for keys in (("thrust_coefficient", "thrust"), _TORQUES):
            if sum(getattr(self, key) is not None for key in keys) != 1:
                raise InputError(
                    f"propeller {self.name!r} needs exactly one of {', '.join(keys)}. All but "
                    "the coefficient are a data sheet's figures at top_speed."
                )
        if (self.efficiency or 0.0) > 1:
            raise InputError('efficiency cannot be more than 1. For per cent, write "80 %".')
        if not abs(math.hypot(*self.direction) - 1) < 1e-9:
            raise InputError(f"scale the direction of propeller {self.name!r} to length 1.")
        most = _WATER * (self.top_speed / math.tau) ** 2 * self.diameter**4
        if self.thrust_at(1.0) > most or self.torque_at(1.0) > most * self.diameter:
            raise InputError(
                f"propeller {self.name!r} would give {self.thrust_at(1.0):.3g} N and take "
                f"{self.torque_at(1.0):.3g} N m, which none of its size and speed can. Its "
                "coefficients multiply the speed squared, in rad/s: they are not C_T and C_Q."
            )

    @property
    def input(self) -> Input:
        return Input("command", "1")

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    def thrust_at(self, level: Scalar) -> Scalar:
        """[N] at this share of its top speed."""
        if self.thrust_coefficient is not None:
            return self.thrust_coefficient * self.top_speed**2 * _square(level)
        return self.thrust * _square(level)

    def torque_at(self, level: Scalar) -> Scalar:
        """[N m] that the shaft carries at this share of its top speed."""
        if self.torque_coefficient is not None:
            return self.torque_coefficient * self.top_speed**2 * _square(level)
        most = self.torque if self.power is None else self.power / self.top_speed
        return most * _square(level)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        if isinstance(state.supply, ca.SX):
            if self.voltage is None or self.efficiency is None:
                raise InputError(
                    f"propeller {self.name!r} draws on the battery. Give its motor's efficiency, "
                    "and the voltage that top_speed takes."
                )
            command = ca.fmin(command, state.supply / self.voltage)
        speed = command * self.top_speed
        thrust, torque = self.thrust_at(command), self.torque_at(command)
        along = constant(self.direction)
        force = along * thrust
        if self.drag:
            frame = motion.link(self.link)
            velocity = frame.rotation.T @ frame.velocity_at(frame.direction(self.position))
            force -= self.drag * speed * (velocity - along * ca.dot(along, velocity))
        reaction = along * (torque if self.spin == "cw" else -torque)
        load = Load(link=self.link, point=self.position, force=force, torque=reaction, local=True)
        outputs = {
            "speed": Output(speed, "rad/s"),
            "thrust": Output(thrust, "N"),
            "torque": Output(torque, "N m"),
            "shaft_power": Output(torque * speed, "W"),
            "power": Output(torque * speed / (self.efficiency or 1.0), "W"),
        }
        return Action(loads=[load], outputs=outputs)


def _square(level: Scalar) -> Scalar:
    """It keeps the sign, or a trim could settle on a propeller that lifts by turning backwards."""
    return level * ca.fabs(level)
