"""The parts of a mechanism: links, joints, wheels, skids and loops."""

from dataclasses import dataclass, field
from typing import Literal

from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import ORIGIN, Pose, Vector
from cosim.mechanism.shapes import Shape
from cosim.symbolic.structure import sealed

# PyBullet's contact solver clamps friction to this.
GREATEST_FRICTION = 10.0


@sealed
@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body. `friction` and `restitution` are those of its contact with the world."""

    name: str
    inertia: Inertia = field(default_factory=Inertia)
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()
    friction: float = 0.8
    restitution: float = 0.0
    # Fixed to the world, it touches only other robots, so these take the place of `collisions`.
    held_collisions: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Mimic:
    """Makes a joint follow another: position = multiplier × the leading joint's + offset."""

    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


@sealed
@dataclass(frozen=True, eq=False)
class Joint:
    """A joint, as in URDF: `origin` is the child's frame at zero, and `axis` is in that frame."""

    name: str
    kind: Literal["revolute", "prismatic", "fixed"]
    parent: str
    child: str
    origin: Pose = field(default_factory=Pose)
    axis: Vector = (1.0, 0.0, 0.0)  # of unit length
    limits: tuple[float, float] | None = None
    damping: float = 0.0  # [N m s] or [N s/m]
    mimic: Mimic | None = None
    # A motor without an input holds the joint at this rate, whatever that takes.
    held_rate: float | None = None
    friction: float = 0.0  # [N m] or [N], dry; the default of a scenario's [joints]

    @property
    def unit(self) -> str:
        return "m" if self.kind == "prismatic" else "rad"


@dataclass(frozen=True)
class Wheel:
    """A torus that rolls on the surface, in place of its link's collision shapes.

    `radius` is the outer one and `crown` that of the rim's cross-section: 0 is a knife edge,
    and a crown equal to the radius is a sphere.
    """

    link: str
    radius: float
    crown: float
    axis: Vector = (0.0, 1.0, 0.0)
    centre: Vector = ORIGIN


@dataclass(frozen=True)
class Skid:
    """A frictionless ball that slides on the surface, in place of its link's collision shapes."""

    link: str
    centre: Vector
    radius: float


@dataclass(frozen=True)
class Loop:
    """A ball joint that closes a loop: a point of `link` stays on a point of `other`."""

    link: str
    point: Vector
    other: str
    other_point: Vector
    name: str = ""  # begins its loads' signals; by default loop1, loop2 and so on
