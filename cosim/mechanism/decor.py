"""Things that are only drawn. They have no mass and touch nothing."""

from dataclasses import dataclass

from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.shapes import Colour


@dataclass(frozen=True)
class Propeller:
    """Two blades at a thruster. They turn against its reaction torque, faster as it pushes."""

    thruster: str
    diameter: float  # [m]
    colour: Colour = (0.85, 0.18, 0.14, 1.0)
    replaces: str = ""  # the name of a still shape on the thruster's link, which is then not drawn


@dataclass(frozen=True)
class Ink:
    """Writing in a rectangle of the surface, which a round eraser removes where it passes."""

    centre: tuple[float, float]  # [m]
    size: tuple[float, float]  # [m]
    eraser: str  # a link
    eraser_width: float  # [m]
    reach: float  # [m] it wipes while its face is closer than this to the surface
    face: Vector = ORIGIN  # the middle of the eraser's face, in its link's frame
    colour: Colour = (0.62, 0.08, 0.16, 1.0)


Decor = Propeller | Ink
