"""All that the engine needs of a robot as expressions, derived once for each structure."""

from typing import NamedTuple

import casadi as ca

from cosim.plants.pybullet.drive import Drive, ElementSymbols
from cosim.plants.pybullet.energy_audit import allowance
from cosim.plants.pybullet.layout import Layout, lay_out
from cosim.plants.pybullet.load_gauge import LoadGauge
from cosim.plants.pybullet.sampler import Sampler
from cosim.plants.pybullet.speed_limits import Tunnelling
from cosim.plants.pybullet.state import Reported, placement
from cosim.robot.interface import Robot
from cosim.robot.measurements import levels_at, motion_at, states_at
from cosim.symbolic.expressions import Buffered, column, entries
from cosim.symbolic.reuse import per_structure


class Derivation(NamedTuple):
    layout: Layout
    drive: Drive
    sampler: Sampler
    tunnelling: Tunnelling | None
    gauge: LoadGauge | None
    # Measurements → the placement, the armatures' rates, the states, the levels and the allowance.
    start: Buffered


@per_structure
def derive(
    robot: Robot, step: float, period: float, in_team: bool, tied: tuple[str, ...]
) -> Derivation:
    mechanism = robot.mechanism
    layout = lay_out(mechanism, in_team)
    symbols = ElementSymbols(mechanism, Reported(layout))
    drive = Drive(mechanism, layout, symbols, step, period, in_team)
    return Derivation(
        layout,
        drive,
        Sampler(robot, symbols, drive.abrupt, step, period),
        Tunnelling(mechanism, symbols.reported, step, period) or None,
        LoadGauge(robot, layout, step, period, tied) if robot.loads else None,
        _start(robot, layout, drive),
    )


def _start(robot: Robot, layout: Layout, drive: Drive) -> Buffered:
    measured = ca.SX.sym("y", len(robot.measurements))
    y, motion = robot.reading(entries(measured)), motion_at(robot, measured)
    outputs = [
        placement(layout, motion),
        column(motion.rates[joint] for joint in drive.armatures),
        states_at(robot, y),
        levels_at(robot, y),
        allowance(robot.mechanism, motion),
    ]
    return Buffered([measured], outputs)
