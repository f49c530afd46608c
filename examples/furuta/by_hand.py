"""The Furuta pendulum by Lagrange's method, with one mistake that docs/validation.md finds."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

import cosim

G = 9.81  # [m/s²]
ARM_LENGTH, ARM_INERTIA, ARM_DAMPING = 0.2, 0.004, 0.002  # [m], [kg m²] about the motor, [N m s]
ROD_LENGTH, ROD_AXIAL_INERTIA = 0.3, 2e-6  # [m], [kg m²]


class Furuta(cosim.Equations):
    """`swing` is zero hanging down. `rod_inertia` is about the rod's centre."""

    states = ("turn", "swing", "turn_rate", "swing_rate")

    def __init__(
        self,
        rod_mass: Annotated[float, "kg"] = 0.1,
        rod_inertia: Annotated[float, "kg m^2"] = 0.1 * ROD_LENGTH**2 / 3,
    ) -> None:
        self.mass, self.inertia = rod_mass, rod_inertia

    def derivative(self, x: cosim.Reading, u: cosim.Reading) -> Sequence[float]:
        m, reach = self.mass, ROD_LENGTH / 2
        sin, cos = np.sin(x.swing), np.cos(x.swing)
        hinged = self.inertia + m * reach**2
        spread, coupling = hinged - ROD_AXIAL_INERTIA, m * ARM_LENGTH * reach

        m11 = ARM_INERTIA + m * ARM_LENGTH**2 + ROD_AXIAL_INERTIA + spread * sin**2
        m12, m22 = coupling * cos, hinged
        f1 = u.turn_torque - ARM_DAMPING * x.turn_rate + coupling * sin * x.swing_rate**2
        f1 -= 2 * spread * sin * cos * x.turn_rate * x.swing_rate
        f2 = spread * sin * cos * x.turn_rate**2 - m * G * reach * sin

        determinant = m11 * m22 - m12**2
        turning, swinging = (m22 * f1 - m12 * f2) / determinant, (m11 * f2 - m12 * f1) / determinant
        return [x.turn_rate, x.swing_rate, turning, swinging]
