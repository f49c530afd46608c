"""The Gyrobot's parameters. Its source gives the form of the inertias, but few values."""

import math
from dataclasses import dataclass

from cosim.base.parameters import Scalable, parameter


@dataclass(frozen=True, kw_only=True)
class GyrobotParameters(Scalable):
    wheel_radius: float = parameter(0.17, "m", "derived", "240 rpm is published as 4.27 m/s")
    wheel_mass: float = parameter(1.25, "kg", "assumed", "shell and axle, taken as a hoop")
    crown_radius: float = parameter(0.002, "m", "assumed", "of the rim's cross-section")
    flywheel_speed: float = parameter(
        7000 * math.tau / 60, "rad/s", "published", "7000 rpm, its maximum", "non-negative"
    )
    flywheel_mass: float = parameter(2.4, "kg", "assumed", "taken as a thin disc")
    flywheel_radius: float = parameter(0.05, "m", "assumed", "of that disc")
    frame_mass: float = parameter(4.4, "kg", "assumed", "with motors and battery")
    frame_inertia: float = parameter(0.012, "kg m^2", "assumed", "about any central axis")
    gimbal_mass: float = parameter(0.05, "kg", "assumed", "the ring that tilts the flywheel")
    gimbal_inertia: float = parameter(1e-4, "kg m^2", "assumed", "about any central axis")
    hang: float = parameter(
        0.05, "m", "assumed", "of frame, gimbal and flywheel below the axle", "non-negative"
    )
    tilt_limit: float = parameter(math.radians(27), "rad", "published", "the gimbal's stop")
    tilt_torque_limit: float = parameter(3.0, "N m", "assumed", "of the tilt servo")
    tilt_lag: float = parameter(0.02, "s", "assumed", "of the tilt servo", "non-negative")
    drive_torque_limit: float = parameter(3.0, "N m", "assumed", "of the drive motor")
    yaw_friction: float = parameter(
        0.01, "N m s", "assumed", "µs: torque per unit turn rate", "non-negative"
    )
    rolling_friction: float = parameter(
        0.01, "N m s", "assumed", "µg: torque per unit spin rate", "non-negative"
    )
    ground_friction: float = parameter(
        0.8, "1", "assumed", "Coulomb coefficient of the rim", "non-negative"
    )

    @property
    def mass(self) -> float:
        """m [kg]."""
        return self.wheel_mass + self.frame_mass + self.gimbal_mass + self.flywheel_mass

    @property
    def wheel_inertia(self) -> float:
        """Iw [kg m²], about a diameter. It is twice this about the axle."""
        return self.wheel_mass * self.wheel_radius**2 / 2

    @property
    def flywheel_inertia(self) -> float:
        """If [kg m²], about a diameter. It is twice this about the spin axis."""
        return self.flywheel_mass * self.flywheel_radius**2 / 4

    @property
    def flywheel_momentum(self) -> float:
        """[N m s]."""
        return 2 * self.flywheel_inertia * self.flywheel_speed
