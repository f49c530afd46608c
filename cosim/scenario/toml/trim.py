"""`[trim]`: the operating point."""

from cosim.base.section import Section
from cosim.control.controller import TrimRequest
from cosim.robot.interface import Robot
from cosim.scenario.toml.robots import checked_start, loose_at


def read_trim(top: Section, robot: Robot) -> TrimRequest | None:
    """The table takes the keys of `[initial]`. An empty one asks for rest near zero."""
    if "trim" not in top:
        return None
    table = top.table("trim")
    near = checked_start(table, robot)
    if loose := loose_at(robot, near):
        raise table.error(
            None, f"these values leave {loose}, and a trim needs rolling. Set fewer of them."
        )
    return TrimRequest(near, tuple(table))
