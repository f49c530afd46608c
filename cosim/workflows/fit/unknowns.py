"""The parameters to be found, and the scenario with other values for them."""

import inspect
from collections.abc import Sequence
from dataclasses import replace

from cosim.base.document import join_key
from cosim.base.errors import InputError, unknown
from cosim.base.parameters import Parameter, describe
from cosim.base.section import Section
from cosim.base.signals import Array
from cosim.control.plugins import read_plugin
from cosim.plants.fmu.description import names_fmu
from cosim.robot.measurements import starting_point
from cosim.scenario.scenario import Scenario
from cosim.scenario.toml.equations import with_equations
from cosim.scenario.toml.robots import read_robots

OPTION = "published."


def read_unknowns(scenario: Scenario, names: Sequence[str]) -> list[Parameter]:
    known = {p.name: p for p in (*describe(scenario.robot.parameters), *_options(scenario))}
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


def rebuilt(scenario: Scenario, unknowns: Sequence[Parameter], values: Array) -> Scenario:
    """Only the robot changes: the controller and the path are not designed again."""
    changes = {scenario_key(p.name): value for p, value in zip(unknowns, values, strict=True)}
    top = Section(scenario.document.changed({**changes, "engine": {}}))
    robot, _ = read_robots(top)
    start = starting_point(robot, scenario.initial)
    robot = with_equations(top, robot, start)
    return replace(scenario, setup=replace(scenario.setup, robot=robot, start=start))


def _options(scenario: Scenario) -> list[Parameter]:
    """The numbers that a user's equations are built with, stated or by default."""
    table = Section(scenario.document.changed({})).table("published")
    if not table or names_fmu(table):
        return []
    plugin = read_plugin(table, "use", None)
    declared = inspect.signature(plugin.factory).parameters
    values = {name: argument.default for name, argument in declared.items()} | dict(plugin.options)
    return [
        Parameter(OPTION + name, float(value), "", "scenario", f"of {plugin.name}", "any")
        for name, value in values.items()
        if isinstance(value, int | float) and not isinstance(value, bool)
    ]
