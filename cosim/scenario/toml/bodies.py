"""The centres of mass, inertias and joint positions among a scenario's parameters."""

from collections.abc import Sequence

from cosim.base.errors import unknown
from cosim.base.section import Section
from cosim.robot.body_parameters import (
    names_body_parameter,
    unlisted_parameters,
    with_body_parameters,
)
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot
from cosim.scenario.toml.magnitudes import check_magnitudes


def with_bodies(changes: Sequence[Section], robot: Robot) -> Robot:
    """`changes` are tables of parameters, of which the later wins. `robot` is as it was built."""
    robot = robot.replaced(bare=robot.mechanism)
    if not any(names_body_parameter(name) for table in changes for name in table):
        return robot
    stated = [
        (table, p) for p in unlisted_parameters(robot) for table in changes if p.name in table
    ]
    if not stated:
        return robot
    values = {p.name: table.number(p.name, p.unit, sign=p.sign) for table, p in stated}
    with changes[-1].at():
        robot = with_body_parameters(robot, values)
        check_magnitudes(robot.mechanism)
    if type(robot).published is not Robot.published and (names := values.keys() & set(changes[0])):
        changes[0].warn(
            min(names),
            "the published equations and the robot's own controllers take their numbers from its "
            "other parameters, so they do not see this.",
        )
    return robot


def refuse_unknown_parameters(table: Section, known: Sequence[str], robot: Robot) -> None:
    for name in table:
        if name not in known and names_body_parameter(name):
            error = unknown(
                "parameter", name, [*known, *(p.name for p in unlisted_parameters(robot))]
            )
            message = f"{error} A link without mass has no centre or inertia to set"
            if not isinstance(robot, MechanismRobot):
                message += (
                    ", and this robot's own parameters place the joints that carry its contacts"
                )
            raise table.error(name, f"{message}.")
    table.only(known, "parameter")
