"""A battery that sags under load and drains."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.bus import Supply
from cosim.mechanism.elements.element import Action, Output, State, optional, quantity
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World


@dataclass(frozen=True, kw_only=True)
class Battery(Supply):
    """A battery that the motors share.

    A voltage that falls in line with the charge, behind a resistance. Empty, it gives none.
    """

    name: str = "battery"
    voltage: float = quantity("V", "positive")  # full, with no load
    empty_voltage: float | None = optional("V", "positive")  # by default the same
    capacity: float | None = optional("A s", "positive")
    energy: float | None = optional("J", "positive")  # in place of the capacity
    resistance: float = quantity("ohm", "non-negative", 0.0)
    idle_current: float = quantity("A", "non-negative", 0.0)  # of the electronics

    def check(self, world: World) -> None:
        if (self.capacity is None) == (self.energy is None):
            raise InputError('give either capacity, such as "2200 mAh", or energy, as "24 Wh".')
        if self._lowest > self.voltage:
            raise InputError("empty_voltage cannot be more than voltage, which is when full.")
        if self.idle_current * self.resistance >= self._lowest:
            raise InputError("idle_current alone takes the whole voltage. Lower it or resistance.")

    @property
    def _lowest(self) -> float:
        return self.voltage if self.empty_voltage is None else self.empty_voltage

    @property
    def states(self) -> tuple[State]:
        return (State("charge", "1", 1.0, slow=True),)

    def source(self, state: Reading) -> tuple[Scalar, Scalar]:
        unloaded = self._lowest + (self.voltage - self._lowest) * ca.fmin(state.charge, 1)
        return (state.charge > 0) * (
            unloaded - self.resistance * self.idle_current
        ), self.resistance

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        current = (state.charge > 0) * (state.draw + self.idle_current)
        capacity = self.capacity or 2 * (self.energy or 0.0) / (self.voltage + self._lowest)
        return Action(
            rates={"charge": -current / capacity},
            outputs={
                "voltage": Output(state.supply, "V"),
                "current": Output(current, "A"),
                "power": Output(state.supply * current, "W"),
            },
        )
