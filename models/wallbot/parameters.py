"""The wall robot's parameters. Its source gives four."""

from dataclasses import dataclass

from cosim.base.parameters import parameter


@dataclass(frozen=True, kw_only=True)
class WallbotParameters:
    mass: float = parameter(0.6, "kg", "published", "M, taken to include the wheels")
    wheel_radius: float = parameter(0.025, "m", "published", "r")
    track: float = parameter(0.15, "m", "published", "2b, between the wheels")
    com_offset: float = parameter(
        0.03, "m", "published", "d, of the centre of mass ahead of the axle", "any"
    )
    com_height: float = parameter(0.025, "m", "assumed", "of the centre of mass off the board")
    yaw_inertia: float = parameter(
        2.6e-3, "kg m^2", "assumed", "Io, about the axle's middle, with the wheels rolling"
    )
    wheel_mass: float = parameter(0.03, "kg", "assumed", "of each, taken as a disc")
    wheel_friction: float = parameter(
        1.0, "1", "assumed", "Coulomb coefficient on the board", "non-negative"
    )
    torque_limit: float = parameter(0.25, "N m", "assumed", "of each wheel's motor")
    top_wheel_rate: float = parameter(
        160.0, "rad/s", "assumed", "of a free wheel; the motor's torque fades from half of it"
    )
    magnet_force: float = parameter(
        25.0, "N", "assumed", "with wheels and eraser on the board", "non-negative"
    )
    magnet_offset: float = parameter(0.03, "m", "assumed", "ahead of the axle", "any")
    magnet_reach: float = parameter(0.003, "m", "assumed", "the lift that quarters the pull")
    magnet_width: float = parameter(0.03, "m", "assumed", "over which the pull ends at an edge")
    eraser_offset: float = parameter(0.1, "m", "assumed", "Ls, ahead of the axle")
    eraser_width: float = parameter(0.08, "m", "assumed", "the diameter of its round pad")
    eraser_damping: float = parameter(
        0.5, "N s/m", "assumed", "c: drag per unit sliding speed", "non-negative"
    )
    board_width: float = parameter(2.4, "m", "assumed", "centred on the origin")
    board_height: float = parameter(3.6, "m", "assumed", "centred on the origin")
    ink_x: float = parameter(0.0, "m", "assumed", "centre of the inked rectangle", "any")
    ink_y: float = parameter(0.0, "m", "assumed", "centre of the inked rectangle", "any")
    ink_width: float = parameter(0.6, "m", "assumed", "of the inked rectangle")
    ink_height: float = parameter(0.4, "m", "assumed", "of the inked rectangle")

    @property
    def wheel_inertia(self) -> float:
        """[kg m²] about the axle. It is half this about a diameter."""
        return self.wheel_mass * self.wheel_radius**2 / 2

    @property
    def rolling_mass(self) -> float:
        """Me [kg]: the mass, and what the wheels' spin adds to it."""
        return self.mass + 2 * self.wheel_inertia / self.wheel_radius**2
