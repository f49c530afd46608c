"""Kinematic quantities that a recording lacks, computed from its measurements."""

from collections.abc import Callable, Iterable, Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from cosim.base.recording import Recording
from cosim.base.signals import Array, Scalar
from cosim.mechanism.collisions import ball_of, colliding_links, supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.parts import Wheel
from cosim.mechanism.pose import vector
from cosim.mechanism.touching.features import Ball, features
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


def surface_points(mechanism: Mechanism, only: str | None = None) -> list[Wheel]:
    """The wheels, and each skid, sphere and corner as a spherical wheel; of one link, if named."""
    if not mechanism.world.has_surface:
        return []
    found = [*mechanism.wheels, *map(ball_of, mechanism.skids)]
    for link in colliding_links(mechanism):
        if only in (None, link.name) and link.name not in supporting_links(mechanism):
            found += [
                Wheel(link.name, ball.radius, ball.radius, centre=vector(ball.centre))
                for shape in link.collisions
                for ball in features(shape.geometry, shape.pose)
                if isinstance(ball, Ball)
            ]
    return [point for point in found if only in (None, point.link)]


def point_motions(robot: Robot, run: Recording, points: Sequence[Wheel], rows: ArrayLike) -> Array:
    """By sample and point: its height above the surface, and the three parts of its velocity."""

    def wanted(motion: Motion) -> list[Scalar]:
        return [value for point in points for value in motion.touch(point)]

    return sampled(robot, run, rows, wanted).reshape(-1, len(points), 4)
