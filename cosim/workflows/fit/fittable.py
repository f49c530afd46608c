"""Every number of a scenario's robot that a fit can change, also those that are absent so far."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cosim.base.document import join_key
from cosim.base.errors import InputError
from cosim.base.parameters import Parameter, describe, identifier
from cosim.base.units import parse_unit
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import unit_of
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.robot.body_parameters import unlisted_parameters
from cosim.robot.element_parameters import absent_parameters
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.joints import unlisted_joint_parameters

OPTION = "published."
_GRAVITY = 9.81  # [m/s^2] only to give a machine a typical time
_SHARE = 0.1  # of what is typical of the machine: the size of an effect that it lacks so far
_MOST = {"efficiency": 1.0, "load_friction": 0.99}
# Above zero these add a state, or need one another, so a search cannot start from zero.
_SEEDS = {"lag": 0.02, "inductance": 1e-2, "backlash": 0.02, "stribeck_rate": 0.1}
_PER_RADIAN = 0.1  # [m] of a sliding joint's seed


@dataclass(frozen=True)
class Fittable:
    parameter: Parameter  # its value is not finite if the scenario leaves it out
    target: str  # its name among `[parameters]`, or else the dotted key that sets it
    size: float
    typical: float  # of such a number on this machine, whatever its value
    high: float = math.inf
    seed: float | None = None  # where a search starts, if it cannot from the value


def fittable(scenario: BuiltScenario) -> dict[str, Fittable]:
    """By name. A robot's own parameter wins a name."""
    robot = scenario.robot
    mechanism, found = robot.mechanism, dict[str, Fittable]()
    parameters = (
        *describe(robot.parameters),
        *_options(scenario),
        *unlisted_joint_parameters(mechanism),
        *unlisted_parameters(robot),
        *absent_parameters(robot),
    )
    scales = _scales(mechanism)
    for p, target in (*((p, p.name) for p in parameters), *_keys(scenario)):
        part = max((stem for stem in scales if p.name.startswith(stem)), key=len)
        typical = _typical(p.unit, *scales[part])
        is_telling = math.isfinite(p.value) and abs(p.value) > 1e-3 * typical * (p.sign == "any")
        high = next((most for key, most in _MOST.items() if p.name.endswith(f"_{key}")), math.inf)
        seed = next((seed for key, seed in _SEEDS.items() if p.name.endswith(f"_{key}")), None)
        if p.name.endswith("_static_friction") and not p.value:
            sliding = found.get(p.name.removesuffix("static_friction") + "dry_friction")
            seed = (1.2 * sliding.parameter.value or _SHARE * typical) if sliding else None
        seed = None if p.value else seed and seed * (_PER_RADIAN if p.unit == "m" else 1.0)
        size = abs(p.value) if is_telling else seed or typical
        found.setdefault(
            p.name,
            Fittable(
                p, target, size, typical, high if p.value == math.inf else max(high, p.value), seed
            ),
        )
    return found


def _keys(scenario: BuiltScenario) -> Iterator[tuple[Parameter, str]]:
    """Those that only a table of the scenario can set."""
    mechanism = scenario.robot.mechanism
    for wheel in (*mechanism.wheels, *mechanism.compliant_wheels):
        if wheel.link in (scenario.spec.wheels or ()):
            name = f"{identifier(wheel.link)}_radius"
            radius = Parameter(name, wheel.radius, "m", "scenario", "on which it rolls")
            yield radius, join_key(("wheels", wheel.link, "radius"))
    for joint in mechanism.movable_joints:
        unit, name = unit_of(mechanism, joint.name, "{travel}"), identifier(joint.name)
        play = Parameter(f"{name}_backlash", 0.0, unit, "assumed", "the whole gap")
        yield play, join_key(("joints", joint.name, "backlash"))
    for each in mechanism.actuators:
        if isinstance(each, Motor | Thruster):
            name = f"{identifier(each.name)}_lag"
            lag = Parameter(name, each.lag, "s", "assumed", "of the command")
            yield lag, join_key(("actuators", each.name, "lag"))


def _options(scenario: BuiltScenario) -> list[Parameter]:
    """The numbers that a user's equations are built with, stated or by default."""
    if (plugin := scenario.equations) is None:
        return []
    declared = inspect.signature(plugin.factory).parameters
    values = {name: argument.default for name, argument in declared.items()} | dict(plugin.options)
    return [
        Parameter(OPTION + name, float(value), "", "scenario", f"of {plugin.name}", "any")
        for name, value in values.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    ]


def _scales(mechanism: Mechanism) -> dict[str, tuple[float, float]]:
    """The mass and the radius of each link, and of what each joint carries, by "NAME_"."""
    own, carried = {}, {}
    for link in mechanism.links:
        mass, moment = link.inertia.mass, np.trace(link.inertia.about((0.0, 0.0, 0.0))) / 2
        own[link.name] = carried[link.name] = np.array([mass, moment])
    for joint in reversed(mechanism.descent):
        mass, moment = carried[joint.child]
        moment += mass * np.sum(np.square(joint.origin.position))
        carried[joint.parent] = carried[joint.parent] + (mass, moment)
    parts = own | {joint.name: carried[joint.child] for joint in mechanism.joints}
    stems = {f"{identifier(name)}_": each for name, each in parts.items()}
    return {"": (1.0, 1.0)} | {
        stem: (float(mass), math.sqrt(moment / mass))
        for stem, (mass, moment) in (stems | {"": carried[mechanism.root]}).items()
        if mass > 0 and moment > 0
    }


def _typical(unit: str, mass: float, length: float) -> float:
    """By dimensions alone. A number with a unit that is unknown, or not mechanical, is near 1."""
    try:
        kg, m, s, _, *others = parse_unit(unit).powers
    except InputError:
        return 1.0
    if any(others) or not unit:
        return 1.0
    return float(_SHARE * mass**kg * length**m * math.sqrt(length / _GRAVITY) ** s)
