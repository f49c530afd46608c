"""Links, joints and contacts: the Mechanism."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from cosim.errors import InputError, unknown
from cosim.mechanism.actuators import Actuator
from cosim.mechanism.decor import Decor
from cosim.mechanism.disturbances import Disturbance
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import ORIGIN, Pose, Vector
from cosim.mechanism.shapes import Shape
from cosim.mechanism.world import World

if TYPE_CHECKING:
    from cosim.mechanism.forces import ForceLaw


# PyBullet's contact solver clamps friction to this.
GREATEST_FRICTION = 10.0


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid body. `friction` and `restitution` are those of its contact with the world."""

    name: str
    inertia: Inertia = field(default_factory=Inertia)
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()
    friction: float = 0.8
    restitution: float = 0.0


@dataclass(frozen=True)
class Mimic:
    """Position = multiplier × the leading joint's + offset."""

    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class Joint:
    """As in URDF: `origin` is the child's frame in the parent's at zero, `axis` in the child's."""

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


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A tree of links in a world, with what touches, drives and pushes it.

    A configuration is the root link's position (3) and quaternion (w, x, y, z), then one
    position for each of `movable_joints`, in that order.
    """

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...] = ()
    world: World = field(default_factory=World)
    wheels: tuple[Wheel, ...] = ()
    skids: tuple[Skid, ...] = ()
    loops: tuple[Loop, ...] = ()
    actuators: tuple[Actuator, ...] = ()
    forces: tuple["ForceLaw", ...] = ()
    disturbances: tuple[Disturbance, ...] = ()
    decor: tuple[Decor, ...] = ()

    def __post_init__(self) -> None:
        for kind, parts in (("link", self.links), ("joint", self.joints)):
            names = [part.name for part in parts]
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise InputError(f"two {kind}s are named {twice!r}. Rename one.")
        supported = [wheel.link for wheel in self.wheels] + [skid.link for skid in self.skids]
        for name in supported:
            if supported.count(name) > 1:
                raise InputError(
                    f"link {name!r} has more than one wheel or skid. Give each a link of its own, "
                    "on a fixed joint."
                )
        parents: dict[str, Joint] = {}
        for joint in self.joints:
            self.link(joint.parent)
            if self.link(joint.child).name in parents:
                raise InputError(
                    f"link {joint.child!r} is the child of both {parents[joint.child].name!r} and "
                    f"{joint.name!r}, which closes a loop. Remove one joint and declare the loop."
                )
            parents[joint.child] = joint
        if len(self.joints) != len(self.links) - 1 or len(self.descent) != len(self.joints):
            raise InputError(f"the links of {self.name!r} are not one tree. Join them with joints.")

    def link(self, name: str) -> Link:
        for link in self.links:
            if link.name == name:
                return link
        raise unknown("link", name, (link.name for link in self.links))

    def joint(self, name: str) -> Joint:
        for joint in self.joints:
            if joint.name == name:
                return joint
        raise unknown("joint", name, (joint.name for joint in self.joints))

    @cached_property
    def root(self) -> str:
        children = {joint.child for joint in self.joints}
        return next(link.name for link in self.links if link.name not in children)

    @cached_property
    def descent(self) -> tuple[Joint, ...]:
        """The joints, ordered so that each one's parent link comes before it."""
        ordered = [joint for joint in self.joints if joint.parent == self.root]
        for reached in ordered:
            ordered.extend(joint for joint in self.joints if joint.parent == reached.child)
        return tuple(ordered)

    @cached_property
    def movable_joints(self) -> tuple[Joint, ...]:
        return tuple(joint for joint in self.joints if joint.kind != "fixed")

    @property
    def mass(self) -> float:
        return sum(link.inertia.mass for link in self.links)
