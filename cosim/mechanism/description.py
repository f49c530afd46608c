"""The Mechanism: a tree of parts, with what acts on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from cosim.base.errors import InputError, unknown
from cosim.mechanism.decor import Decor
from cosim.mechanism.elements.compliant import Compliant
from cosim.mechanism.elements.disturbances import Disturbance
from cosim.mechanism.elements.element import Element, LawElement
from cosim.mechanism.forces import ForceLaw
from cosim.mechanism.parts import Joint, Link, Loop, Skid, Wheel
from cosim.mechanism.world import World
from cosim.symbolic.structure import sealed


@sealed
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
    actuators: tuple[Element, ...] = ()  # the elements that take a command, in the inputs' order
    forces: tuple[Element | ForceLaw, ...] = ()  # those whose numbers come from the robot's own
    disturbances: tuple[Disturbance, ...] = ()
    decor: tuple[Decor, ...] = ()
    elements: tuple[Element, ...] = ()  # any others; those that take a command join `actuators`
    self_collisions: tuple[tuple[str, str], ...] = ()  # the pairs of links that collide, by name
    # The wheels and skids that an element carries. They are moved here from the rigid ones.
    compliant_wheels: tuple[Wheel, ...] = ()
    compliant_skids: tuple[Skid, ...] = ()

    def __post_init__(self) -> None:
        for element in (*self.actuators, *self.elements):
            if not isinstance(element, Element):
                raise InputError(
                    f"{repr(element)[:60]} is not an element. Give an instance of a class that "
                    "derives from cosim.kit.Element."
                )
        named = _named(self.elements, {actuator.name for actuator in self.actuators})
        object.__setattr__(self, "actuators", (*self.actuators, *(e for e in named if e.input)))
        object.__setattr__(self, "elements", tuple(e for e in named if not e.input))
        self._sort_supports()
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

    def _sort_supports(self) -> None:
        links = [self.link(element.link).name for element in self.compliant]
        for name in links:
            if links.count(name) > 1:
                raise InputError(f"link {name!r} has two compliant contacts or tyres. Remove one.")
        for rigid, soft in (("wheels", "compliant_wheels"), ("skids", "compliant_skids")):
            if links or getattr(self, soft):
                both = {s.link: s for s in getattr(self, soft) if s.link in links}
                loose = [s for s in getattr(self, soft) if s.link not in links]
                both |= {s.link: s for s in getattr(self, rigid) if s.link in links}
                kept = [s for s in getattr(self, rigid) if s.link not in links]
                object.__setattr__(self, rigid, (*kept, *loose))
                object.__setattr__(self, soft, tuple(both.values()))

    @property
    def compliant(self) -> tuple[Compliant, ...]:
        """The elements that carry a link in place of rigid contact."""
        return tuple(e for e in (*self.forces, *self.elements) if isinstance(e, Compliant))

    @property
    def compliant_supports(self) -> dict[str, Wheel | Skid]:
        """By link."""
        supports: tuple[Wheel | Skid, ...] = (*self.compliant_wheels, *self.compliant_skids)
        return {support.link: support for support in supports}

    @property
    def rigid(self) -> "Mechanism":
        """The same without those, so that every link touches rigidly."""
        if not self.compliant:
            return self
        return replace(
            self,
            forces=tuple(law for law in self.forces if not isinstance(law, Compliant)),
            elements=tuple(e for e in self.elements if not isinstance(e, Compliant)),
        )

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
    def acting(self) -> tuple[Element, ...]:
        """Every element but the disturbances."""
        laws = (law if isinstance(law, Element) else LawElement(law=law) for law in self.forces)
        return (*self.actuators, *laws, *self.elements)

    @property
    def mass(self) -> float:
        return sum(link.inertia.mass for link in self.links)


def _named(elements: Sequence[Element], taken: set[str]) -> list[Element]:
    """An element without a name takes its class's, with a number if that is in use."""
    taken, named = taken | {element.name for element in elements}, []
    for element in elements:
        if not element.name:
            names = (f"{element.label}_{n}" if n > 1 else element.label for n in count(1))
            element = replace(element, name=next(name for name in names if name not in taken))
            taken.add(element.name)
        named.append(element)
    return named
