"""The parameters to be found, and the scenario with other values for them."""

import inspect
from collections.abc import Sequence

from cosim.base.document import join_key
from cosim.base.errors import InputError, unknown
from cosim.base.parameters import Parameter, describe
from cosim.base.signals import Array
from cosim.robot.body_parameters import names_body_parameter, unlisted_parameters
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.joints import unlisted_joint_parameters
from cosim.scenario.toml.reader import with_robot

OPTION = "published."


def read_unknowns(scenario: BuiltScenario, names: Sequence[str]) -> list[Parameter]:
    known = {p.name: p for p in (*describe(scenario.robot.parameters), *_options(scenario))}
    if any(map(names_body_parameter, names)):
        known = {p.name: p for p in unlisted_parameters(scenario.robot)} | known
    joints = unlisted_joint_parameters(scenario.robot.mechanism)
    known = {p.name: p for p in joints if {p.name, scenario_key(p.name)} & set(names)} | known
    if not known:
        raise InputError(f"{scenario.name} has no parameters to fit. Declare some on its robot.")
    if not names:
        raise InputError(f"name what to fit with --parameter. Choose from: {', '.join(known)}.")
    chosen = dict.fromkeys(name.removeprefix("parameters.") for name in names)
    for name in chosen:
        if name not in known:
            raise unknown("parameter", name, known)
    return [known[name] for name in chosen]


def scenario_key(name: str) -> str:
    return name if name.startswith(OPTION) else join_key(("parameters", name))


def rebuilt(scenario: BuiltScenario, unknowns: Sequence[Parameter], values: Array) -> BuiltScenario:
    """Only the robot changes: the controller and the path are not designed again."""
    changes = {scenario_key(p.name): value for p, value in zip(unknowns, values, strict=True)}
    return with_robot(scenario, changes)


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
