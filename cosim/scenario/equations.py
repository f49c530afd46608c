"""`[published]`: a user's equations in place of the robot's own."""

from cosim.dynamics.supplied import Supplied
from cosim.robot import Robot
from cosim.scenario.plugins import blame, read_plugin
from cosim.section import Section
from cosim.signals import Reading


def supply_equations(top: Section, robot: Robot, start: Reading) -> None:
    if table := top.table("published"):
        plugin = read_plugin(table, "use", None)
        with table.at("use"):
            robot.supplied = Supplied(plugin.build(robot=robot), robot, start, blame)
