"""The Mechanism: a tree of parts, with what acts on it."""

from dataclasses import dataclass, field
from functools import cached_property

from cosim.base.errors import InputError, unknown
from cosim.mechanism.actuators import Actuator
from cosim.mechanism.decor import Decor
from cosim.mechanism.disturbances import Disturbance
from cosim.mechanism.forces import ForceLaw
from cosim.mechanism.parts import Joint, Link, Loop, Skid, Wheel
from cosim.mechanism.world import World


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
    forces: tuple[ForceLaw, ...] = ()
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
