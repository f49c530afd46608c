"""The QBall 2's parameters. The page of its manual that we have gives equations, but no values."""

from dataclasses import dataclass

from cosim.base.parameters import parameter
from cosim.mechanism.world import GRAVITY

# By name: the hub's direction from the centre, and the sign of the reaction torque about z.
ROTORS = {"front": (1, 0, 1), "back": (-1, 0, 1), "left": (0, 1, -1), "right": (0, -1, -1)}


@dataclass(frozen=True, kw_only=True)
class QBallParameters:
    mass: float = parameter(1.79, "kg", "second-hand", "without payload")
    payload_mass: float = parameter(
        0.0, "kg", "assumed", "a point mass at the mass centre", "non-negative"
    )
    inertia: float = parameter(0.03, "kg m^2", "second-hand", "J: in roll and in pitch")
    yaw_inertia: float = parameter(0.04, "kg m^2", "second-hand", "about the vertical")
    thrust_gain: float = parameter(12.0, "N", "second-hand", "K: one rotor at command 1")
    rotor_bandwidth: float = parameter(15.0, "rad/s", "second-hand", "ω: of the thrust's lag")
    yaw_gain: float = parameter(0.4, "N m", "second-hand", "Ky: one rotor's reaction at command 1")
    arm_length: float = parameter(0.2, "m", "second-hand", "L: from the centre to a hub")
    propeller_diameter: float = parameter(0.254, "m", "second-hand", "only drawn")
    standing_height: float = parameter(0.3, "m", "second-hand", "of the mass centre when landed")
    cage_diameter: float = parameter(0.7, "m", "assumed", "it collides as a sphere")
    foot_spread: float = parameter(0.1, "m", "assumed", "of each of four feet from the axis")
    foot_radius: float = parameter(0.012, "m", "assumed", "and the cage's height off the floor")
    restitution: float = parameter(0.5, "1", "assumed", "of cage and feet", "non-negative")
    cage_friction: float = parameter(
        0.5, "1", "assumed", "Coulomb coefficient of cage and feet", "non-negative"
    )

    @property
    def total_mass(self) -> float:
        """M [kg]."""
        return self.mass + self.payload_mass

    @property
    def hover_command(self) -> float:
        return self.total_mass * GRAVITY / (4 * self.thrust_gain)

    @property
    def cage_rise(self) -> float:
        """Of the cage's centre above the mass centre [m]."""
        return self.cage_diameter / 2 + self.foot_radius - self.standing_height

    @property
    def feet(self) -> list[tuple[float, float, float]]:
        """The centre of each foot."""
        height = self.foot_radius - self.standing_height
        return [(x * self.foot_spread, y * self.foot_spread, height) for x, y, _ in ROTORS.values()]
