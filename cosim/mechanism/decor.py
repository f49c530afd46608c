"""Things that are only drawn. They have no mass and touch nothing."""

from dataclasses import dataclass
from typing import Literal

from cosim.base.bitmap import Bitmap
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.shapes import Colour


@dataclass(frozen=True)
class Propeller:
    """A drawing of two blades at a thruster, which turn faster as it pushes."""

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
    picture: Bitmap | None = None  # where in the rectangle it is; by default, all over
    signal: str = "erased"  # the name of the share that is gone

    @property
    def patch(self) -> tuple[object, ...]:
        """What is the same for all the robots that work on the same ink."""
        return self.signal, self.centre, self.size, self.picture


@dataclass(frozen=True)
class Tie:
    """A drawing of a spring, damper or cable, from `link` to `other` or to the world."""

    kind: Literal["coil", "line", "dashpot"]
    link: str
    point: Vector = ORIGIN
    other: str = ""
    other_point: Vector = ORIGIN
    length: float = 0.0  # [m] unstretched, if known. A line sags when its ends are nearer
    colour: Colour = (0.15, 0.55, 0.2, 1.0)


@dataclass(frozen=True)
class Sleeve:
    """A drawing of a bushing: a pin in a frame of `link`, a sleeve in one of `other`, along z."""

    link: str
    point: Vector = ORIGIN
    rpy: Vector = ORIGIN
    other: str = ""
    other_point: Vector = ORIGIN
    other_rpy: Vector = ORIGIN
    colour: Colour = (0.14, 0.14, 0.16, 1.0)


Decor = Propeller | Ink | Tie | Sleeve
