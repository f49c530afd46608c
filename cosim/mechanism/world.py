"""What surrounds a mechanism."""

from dataclasses import dataclass
from typing import Literal

from cosim.mechanism.pose import Vector
from cosim.mechanism.shapes import Mesh, Shape

GRAVITY = 9.81  # [m/s²]
BOARD_THICKNESS = 0.05  # [m]
WorldKind = Literal["fixed", "free", "floor", "wall"]


@dataclass(frozen=True, eq=False)
class Bump(Mesh):
    """The top of a sphere sunk into the surface. It is drawn as a mesh and collides as a sphere."""

    radius: float  # of the sphere [m]
    height: float  # of its top above the origin [m]

    @property
    def centre(self) -> Vector:
        return 0.0, 0.0, self.height - self.radius


@dataclass(frozen=True, eq=False)
class World:
    """The surroundings of a mechanism: its gravity, surface and obstacles.

    The surface, where there is one, is the plane z = 0 with the robot at positive z.

    Up is z, except on a wall: there x runs along the board, y up it and z out of it.
    """

    kind: WorldKind = "fixed"
    g: float = GRAVITY
    # Width and height of a board centred on the origin [m]; None is an endless surface.
    board: tuple[float, float] | None = None
    obstacles: tuple[Shape, ...] = ()
    anchored: bool = False  # the root link is held at the origin, though there is a surface

    @property
    def up(self) -> Vector:
        return (0.0, 1.0, 0.0) if self.kind == "wall" else (0.0, 0.0, 1.0)

    @property
    def gravity(self) -> Vector:
        x, y, z = (0.0 - self.g * component for component in self.up)
        return x, y, z

    @property
    def floating(self) -> bool:
        """Whether the root link is free to move."""
        return self.kind != "fixed" and not self.anchored

    @property
    def has_surface(self) -> bool:
        return self.kind in ("floor", "wall")
