"""Kinematic quantities that a recording lacks, computed from its measurements."""

from collections.abc import Callable, Iterable

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cosim.base.recording import Recording
from cosim.base.signals import Array, Scalar
from cosim.mechanism.kinematics import Motion
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_at
from cosim.symbolic.expressions import Buffered


def measured(robot: Robot, run: Recording) -> Array:
    """A row of measurements for each sample."""
    return np.column_stack([run[signal.name] for signal in robot.measurements])


def sampled(
    robot: Robot, run: Recording, rows: ArrayLike, wanted: Callable[[Motion], Iterable[Scalar]]
) -> Array:
    """A row of the `wanted` values for each of these samples."""
    y = ca.SX.sym("y", len(robot.measurements))
    values = Buffered([y], [ca.densify(ca.SX(ca.vertcat(*wanted(motion_at(robot, y)))))])
    return values.each_row(measured(robot, run)[np.asarray(rows)])
