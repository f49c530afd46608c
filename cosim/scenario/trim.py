"""`[trim]`: the operating point."""

from cosim.control import TrimRequest
from cosim.robot import Robot
from cosim.scenario.robots import checked_start
from cosim.section import Section


def read_trim(top: Section, robot: Robot) -> TrimRequest | None:
    """The table takes the keys of `[initial]`. An empty one asks for rest near zero."""
    if "trim" not in top:
        return None
    table = top.table("trim")
    return TrimRequest(checked_start(table, robot), tuple(table))
