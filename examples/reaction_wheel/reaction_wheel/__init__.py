"""A fourth robot: a rod on a hinge, kept upright by a wheel at its tip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import cosim
from cosim import kit

_AXIS = (0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Dimensions:
    length: float = kit.parameter(0.2, "m", "assumed", "from the hinge to the wheel's axle")
    rod_mass: float = kit.parameter(0.1, "kg", "assumed", "spread evenly along it")
    wheel_mass: float = kit.parameter(0.15, "kg", "assumed", "taken as a hoop")
    wheel_radius: float = kit.parameter(0.08, "m", "assumed", "of that hoop")
    torque_limit: float = kit.parameter(0.2, "N m", "assumed", "of the wheel's motor")


class ReactionWheel(kit.NewRobot):
    Parameters = Dimensions
    upright = (kit.Upright("lean", -math.pi / 2, math.pi / 2, "the rod lay down"),)

    def assemble(self, parameters: Dimensions) -> kit.Mechanism:
        p, middle = parameters, (0.0, 0.0, parameters.length / 2)
        rod, hoop = p.rod_mass * p.length**2 / 12, p.wheel_mass * p.wheel_radius**2
        bar = kit.Shape(kit.Box((0.015, 0.01, p.length)), kit.Pose(middle))
        disc = kit.Shape(
            kit.Cylinder(p.wheel_radius, 0.006), kit.Pose.along(_AXIS), (0.9, 0.5, 0.1, 1)
        )
        return kit.Mechanism(
            name="reaction-wheel",
            links=(
                kit.Link("base"),
                kit.Link(
                    "rod", kit.Inertia.diagonal(p.rod_mass, (rod, rod, rod / 100), middle), (bar,)
                ),
                kit.Link(
                    "wheel", kit.Inertia.diagonal(p.wheel_mass, (hoop / 2, hoop, hoop / 2)), (disc,)
                ),
            ),
            joints=(
                kit.Joint("lean", "revolute", "base", "rod", axis=_AXIS),
                kit.Joint("spin", "revolute", "rod", "wheel", kit.Pose((0, 0, p.length)), _AXIS),
            ),
            actuators=(kit.Motor(name="spin", limit=p.torque_limit),),
        )

    def published(self) -> cosim.Equations:
        return Textbook(self.parameters)


class Textbook(cosim.Equations):
    states = ("lean", "spin", "lean_rate", "spin_rate")

    def __init__(self, p: Dimensions) -> None:
        self.toppling = (p.rod_mass / 2 + p.wheel_mass) * 9.81 * p.length
        self.hinged = (p.rod_mass / 3 + p.wheel_mass) * p.length**2
        self.hoop = p.wheel_mass * p.wheel_radius**2

    def derivative(self, x: cosim.Reading, u: cosim.Reading) -> Sequence[float]:
        lean = (self.toppling * np.sin(x.lean) - u.spin_torque) / self.hinged
        return [x.lean_rate, x.spin_rate, lean, u.spin_torque / self.hoop - lean]
