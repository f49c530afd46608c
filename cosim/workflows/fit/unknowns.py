"""The numbers to be found, and the scenario with other values for them."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from cosim.base.document import join_key
from cosim.base.errors import InputError, unknown
from cosim.base.parameters import Parameter, Sign, describe
from cosim.base.signals import Array
from cosim.robot.body_parameters import names_body_parameter, unlisted_parameters
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.joints import unlisted_joint_parameters
from cosim.scenario.toml.reader import with_robot

OPTION, AUTO = "published.", "auto"
Kind: TypeAlias = Literal["parameter", "delay", "offset"]


@dataclass(frozen=True)
class Unknown:
    """One number that a fit looks for, in SI units.

    A `parameter` is applied by `rebuilt`. The other two kinds act on the data: a `delay` is the
    whole delay of each input in `targets`, in place of the scenario's, and an `offset` is what the
    log reads above the true value of each signal in `targets`.
    """

    name: str
    unit: str
    start: float
    size: float  # typical and positive, also where the start is zero: the scale of steps
    low: float = -math.inf
    high: float = math.inf
    kind: Kind = "parameter"
    targets: tuple[str, ...] = ()  # the parameters, inputs or signals that all take this value
    log: int | None = None  # the one training log, counted from 0, that an offset holds for
    sign: Sign = "any"  # a positive one never reaches a `low` of zero

    @property
    def value(self) -> float:
        return self.start


def read_unknowns(scenario: BuiltScenario, names: Sequence[str], logs: int = 1) -> list[Unknown]:
    """What `--parameter` names, apart from `auto`. `logs` counts the training logs."""
    known = {p.name: p for p in (*describe(scenario.robot.parameters), *_options(scenario))}
    if any(map(names_body_parameter, names)):
        known = {p.name: p for p in unlisted_parameters(scenario.robot)} | known
    joints = unlisted_joint_parameters(scenario.robot.mechanism)
    known = {p.name: p for p in joints if {p.name, scenario_key(p.name)} & set(names)} | known
    if not known:
        raise InputError(f"{scenario.name} has no parameters to fit. Declare some on its robot.")
    if not names:
        raise InputError(f"name what to fit with --parameter. Choose from: {', '.join(known)}.")
    found = {name: _of_parameter(p) for name, p in known.items()}
    for index, signal in enumerate(scenario.robot.inputs):
        late = scenario.imperfections[index].delay if index in scenario.imperfections else 0.0
        delay = Unknown(
            f"{signal.name}_delay", "s", late, 0.01, 0.0, kind="delay", targets=(signal.name,)
        )
        found.setdefault(delay.name, delay)
    for signal in scenario.robot.measurements:
        offset = Unknown(
            f"{signal.name}_offset", signal.unit, 0.0, 0.01, kind="offset", targets=(signal.name,)
        )
        found.setdefault(offset.name, offset)
    chosen = dict.fromkeys(name.removeprefix("parameters.") for name in names if name != AUTO)
    for name in chosen:
        if name not in found:
            raise unknown("parameter", name, known)
    return [found[name] for name in chosen]


def _of_parameter(p: Parameter) -> Unknown:
    low = -math.inf if p.sign == "any" else 0.0
    return Unknown(
        p.name, p.unit, p.value, abs(p.value) or 1.0, low, targets=(p.name,), sign=p.sign
    )


def scenario_key(name: str) -> str:
    return name if name.startswith(OPTION) else join_key(("parameters", name))


def robot_changes(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array
) -> dict[str, float]:
    """The scenario keys that apply the unknowns of kind `parameter`."""
    return {
        scenario_key(target): float(value)
        for each, value in zip(unknowns, values, strict=True)
        if each.kind == "parameter"
        for target in each.targets
    }


def overrides(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array
) -> dict[str, float]:
    """The scenario keys that apply every value, delays and offsets too: `Fit.overrides`."""
    return robot_changes(scenario, unknowns, values)


def rebuilt(scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array) -> BuiltScenario:
    """Only the robot changes: the controller and the path are not designed again."""
    return with_robot(scenario, robot_changes(scenario, unknowns, values))


def nearest_allowed(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], wanted: Array, weight: Array
) -> Array:
    """The values within bounds, and with possible inertias, that are nearest to `wanted`.

    The distance of a change d is d' `weight` d. With a Gauss-Newton step's end and its information
    matrix J'J, in SI units, this is the constrained step: it slides along a boundary.
    """
    return np.clip(wanted, [u.low for u in unknowns], [u.high for u in unknowns])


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
