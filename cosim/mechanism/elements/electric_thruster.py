"""A thruster that draws a rotor's power from the bus."""

import math
from dataclasses import dataclass, replace

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.element import Action, Output, quantity
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World


@dataclass(frozen=True, kw_only=True)
class ElectricThruster(Thruster, Powered):
    """Takes the power of momentum theory in hover, T^1.5 / sqrt(2 ρ A), over its efficiency.

    A rotor's top speed goes with the supply, so its greatest thrust goes with the square of that.
    """

    voltage: float = quantity("V", "positive")  # that command 1 takes
    diameter: float = quantity("m", "positive")
    efficiency: float = quantity("1", "positive")  # the figure of merit times the drive's
    air_density: float = quantity("kg/m^3", "positive", 1.225)

    def check(self, world: World) -> None:
        super().check(world)
        if self.efficiency > 1:
            raise InputError('efficiency cannot be more than 1. For per cent, write "50 %".')

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        most = (state.supply / self.voltage) ** 2
        level = ca.fmin(ca.fmax(command, -most), most)
        # The tiny term keeps the derivatives finite at no thrust.
        cubed = ((self.force * level) ** 2 + 1e-40) ** 0.75
        ideal = cubed / (self.air_density * math.pi * self.diameter**2 / 2) ** 0.5
        outputs = {
            "power": Output(ideal / self.efficiency, "W"),
            "shortfall": Output(self.force * (command - level), "N"),
        }
        return replace(super().act(motion, state, level), outputs=outputs)
