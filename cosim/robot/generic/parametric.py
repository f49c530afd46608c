"""A robot class whose parameters are a mechanism's masses, dampings and frictions."""

from collections.abc import Collection, Mapping
from dataclasses import make_dataclass, replace
from typing import Any, ClassVar, NamedTuple

from cosim.base.parameters import Provenance, identifier, parameter
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint, Link
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot


class Bound(NamedTuple):
    """A size that a signal should not pass, though nothing stops it."""

    signal: str
    most: float
    why: str  # continues "…, past 2 rad/s, "


class ParametricRobot(MechanismRobot):
    """Like any robot, it is built from its parameters alone."""

    nominal: ClassVar[Mechanism]
    # The parameter's name, by the link or joint and its quantity.
    names: ClassVar[dict[tuple[str, str], str]]
    frictions: ClassVar[Collection[str]] = ()  # the links whose friction is the file's
    bounds: ClassVar[tuple[Bound, ...]] = ()

    def __init__(self, parameters: Any = None) -> None:
        parameters = self.Parameters() if parameters is None else parameters
        values = {key: getattr(parameters, name) for key, name in self.names.items()}

        def link(old: Link) -> Link:
            inertia = old.inertia
            if mass := values.get((old.name, "mass")):
                inertia = replace(inertia, mass=mass, tensor=inertia.tensor * (mass / inertia.mass))
            friction = values.get((old.name, "friction"), old.friction)
            return replace(old, inertia=inertia, friction=friction)

        def joint(old: Joint) -> Joint:
            return replace(old, damping=values.get((old.name, "damping"), old.damping))

        links, joints = map(link, self.nominal.links), map(joint, self.nominal.joints)
        super().__init__(replace(self.nominal, links=tuple(links), joints=tuple(joints)))
        self.parameters = parameters

    def exported(self) -> set[str]:
        """The parameters whose defaults come from the robot's file."""
        return {
            name
            for (part, quantity), name in self.names.items()
            if quantity != "friction" or part in self.frictions
        }


def robot_class(
    mechanism: Mechanism,
    source: str,
    touching: bool,
    stated: Collection[str] = (),
    guessed: Collection[str] = (),
    frictions: Mapping[str, str] | None = None,
    bounds: tuple[Bound, ...] = (),
) -> type[Robot]:
    """`source` names the file. The links in `stated` have their friction from the scenario.

    Those in `guessed` have a mass from an assumed density. `frictions` has the element that gives
    a link's friction in the file.
    """
    frictions = {link: tag for link, tag in (frictions or {}).items() if link not in stated}
    declared: dict[tuple[str, str], float] = {}
    for link in mechanism.links:
        if link.inertia.mass:
            meaning = f"from {source}; the inertia scales with it"
            origin: Provenance = "assumed" if link.name in guessed else "derived"
            declared[link.name, "mass"] = parameter(link.inertia.mass, "kg", origin, meaning)
    for joint in mechanism.movable_joints:
        unit = "N s/m" if joint.kind == "prismatic" else "N m s"
        origin = "derived" if joint.damping else "assumed"
        meaning = f"from {source}" if joint.damping else f"{source} gives none"
        declared[joint.name, "damping"] = parameter(
            joint.damping, unit, origin, meaning, "non-negative"
        )
    wheels, skids = {w.link for w in mechanism.wheels}, {s.link for s in mechanism.skids}
    for link in mechanism.links if touching else ():
        if (link.collisions or link.name in wheels) and link.name not in skids:
            origin = "scenario" if link.name in stated else "assumed"
            meaning = "against what it touches"
            if link.name in frictions:
                origin = "derived"
                meaning = f"from {frictions[link.name]} in {source}: a simulator's setting"
            declared[link.name, "friction"] = parameter(
                link.friction, "1", origin, meaning, "non-negative"
            )
    names: dict[tuple[str, str], str] = {}
    for part, quantity in declared:
        stem = identifier(part)
        while f"{stem}_{quantity}" in names.values():
            stem += "_"
        names[part, quantity] = f"{stem}_{quantity}"
    fields = [(names[key], float, field) for key, field in declared.items()]
    members = {"nominal": mechanism, "names": names, "frictions": frictions, "bounds": bounds}
    members["Parameters"] = make_dataclass("Parameters", fields, frozen=True)
    return type("UrdfRobot", (ParametricRobot,), members)
