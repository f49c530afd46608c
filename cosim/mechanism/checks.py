"""Mistakes in a mechanism written in Python, on which the plants would differ or fail."""

import math
from collections.abc import Sequence
from typing import get_args

from cosim.base.errors import InputError, unknown
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.elements.element import Element
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import Vector
from cosim.mechanism.world import WorldKind


def check_mechanism(mechanism: Mechanism) -> None:
    _among("world", mechanism.world.kind, get_args(WorldKind))
    for link in mechanism.links:
        _not_negative(f"the mass of link {link.name!r}", link.inertia.mass)
    movable = [joint.name for joint in mechanism.movable_joints]
    for joint in mechanism.joints:
        _check_joint(joint, movable)

    names = [actuator.name for actuator in mechanism.actuators]
    for actuator in mechanism.actuators:
        if names.count(actuator.name) > 1:
            raise InputError(f"two actuators are named {actuator.name!r}. Remove or rename one.")
        _check_actuator(mechanism, actuator, movable)

    for element in mechanism.acting:
        element.check(mechanism.world)
    for wheel in mechanism.wheels:
        _unit_length(f"the axis of wheel {mechanism.link(wheel.link).name!r}", wheel.axis)
    for skid in mechanism.skids:
        mechanism.link(skid.link)
    for loop in mechanism.loops:
        mechanism.link(loop.link)
        mechanism.link(loop.other)


def _check_joint(joint: Joint, movable: Sequence[str]) -> None:
    if joint.kind not in ("revolute", "prismatic", "fixed"):
        raise InputError(
            f'joint {joint.name!r} is of kind {joint.kind!r}. Choose "prismatic", "fixed" or '
            '"revolute", which turns without end unless it has limits.'
        )
    if joint.kind == "fixed":
        return
    _unit_length(f"the axis of joint {joint.name!r}", joint.axis)
    if joint.limits and not joint.limits[0] <= joint.limits[1]:
        raise InputError(f"the limits of joint {joint.name!r} are reversed. Give the lower first.")
    if joint.mimic:
        _among("movable joint", joint.mimic.joint, movable)


def _check_actuator(mechanism: Mechanism, actuator: Element, movable: Sequence[str]) -> None:
    if not actuator.input or not actuator.name:
        raise InputError(f"actuator {actuator.label!r} needs a name and an input. Declare both.")
    _not_negative(f"the lag of actuator {actuator.name!r}", actuator.lag)
    if isinstance(actuator, Motor):
        _among("movable joint", actuator.name, movable)
        _among("motor mode", actuator.mode, ("torque", "rate"))
    elif isinstance(actuator, Thruster):
        mechanism.link(actuator.link)
        _unit_length(f"the direction of thruster {actuator.name!r}", actuator.direction)


def _among(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise unknown(kind, name, known)


def _not_negative(what: str, value: float) -> None:
    if not value >= 0:
        raise InputError(f"{what} is {value:g}. Give zero or more.")


def _unit_length(what: str, direction: Vector) -> None:
    if not abs((length := math.hypot(*direction)) - 1) < 1e-9:
        raise InputError(f"{what} has length {length:.10g}. Scale it to length 1.")
