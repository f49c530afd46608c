"""A scenario's robot, when that is a class, an instance or a bare Mechanism."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from cosim.base.errors import InputError
from cosim.base.python_objects import fresh_copy, label, shown
from cosim.base.registry import registered
from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.robot.generic.parametric import robot_class
from cosim.robot.interface import Robot
from cosim.scenario.toml.surroundings import read_world
from cosim.scenario.toml.urdf_robot import URDF_KEYS, at_mount, check_base

_WORLD_KEYS = ("world", "gravity", "anchored")


def read_robot_type(top: Section) -> type[Robot]:
    """The class given, or one whose parameters are a Mechanism's masses, dampings and frictions."""
    given = top.raw("robot")
    if isinstance(given, Mechanism):
        refuse_file_keys(top, (*_WORLD_KEYS, "mount"))
        mechanism = at_mount(top, replace(given, world=read_world(top, given.world)))
        check_base(top, mechanism)
        touching = mechanism.world.has_surface or mechanism.world.obstacles or "obstacles" in top
        paired = given.self_collisions or "self_collision" in top
        return robot_class(mechanism, f"the mechanism {given.name!r}", bool(touching or paired))
    if not (inspect.isclass(given) and issubclass(given, Robot)):
        raise top.error(
            "robot",
            "a robot is a subclass or an instance of cosim.Robot, a cosim.kit.Mechanism, a "
            f'built-in name, a CAD export or "file.py:Class", not {shown(given)}.',
        )
    if inspect.isabstract(given):
        lacking = ", ".join(sorted(given.__abstractmethods__))
        raise top.error("robot", f"{label(given)} lacks the methods {lacking}. Define them.")
    refuse_file_keys(top)
    return given


def read_robot_instance(top: Section) -> tuple[Callable[[Any], Robot], Any]:
    """Return what makes this robot for a set of parameters, and its own set."""
    given: Robot = top.raw("robot")
    refuse_file_keys(top)
    if "cad" in top:
        raise top.error("cad", "an instance already has its body. Give the robot's class.")

    def make(parameters: Any) -> Robot:
        if parameters == given.parameters:
            return fresh_copy(given)
        if len(inspect.signature(type(given)).parameters) != 1:
            raise InputError(
                f"{label(given)} is built from more than its parameters, so they cannot be "
                "changed here. Give an instance that has the values you want."
            )
        return type(given)(parameters)

    return make, given.parameters


def refuse_file_keys(top: Section, allowed: Collection[str] = ()) -> None:
    if top.document.whole:  # A team states its world for all, and checks that each robot has it.
        allowed = (*allowed, "world")
    for key in URDF_KEYS:
        if key in top and key not in allowed:
            raise top.error(key, "only a robot from a URDF file takes this. Remove it.")


def registered_name(top: Section) -> str:
    """The name under which controllers are registered for this robot."""
    if not top.holds_object("robot"):
        return top.text("robot")
    given = top.raw("robot")
    ancestors = (given if inspect.isclass(given) else type(given)).__mro__
    homes = {f"{kind.__module__}:{kind.__qualname__}" for kind in ancestors}
    return next((name for name, entry in registered("robots").items() if entry.value in homes), "")
