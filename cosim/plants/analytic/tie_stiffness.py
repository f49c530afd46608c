"""The quickest mode that ties can give a team, which limits the engine's step."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Reading
from cosim.mechanism.curve import Curve
from cosim.mechanism.ties import End, Tie, ends_on
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.stiffness import Mode, inverse_mass, mode_of
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, evaluate


def quickest_tie_mode(
    ties: Sequence[Tie], robots: Mapping[str, tuple[Robot, Reading]]
) -> Mode | None:
    """With each robot as it starts.

    A slack cable will tighten and a line will swing round, so each tie counts as taut, at the
    steepest of its tables, and in every direction at once.
    """
    size = 3 * len(ties)
    # How the ties' ends accelerate apart, for a unit force in each.
    mobility = np.zeros((size, size))
    for name, (robot, start) in robots.items():
        if ends := ends_on(ties, name):
            signs = [
                [(e.robot == name) * s for e, s in zip(t.ends, (-1, 1), strict=True)] for t in ties
            ]
            rows = np.kron(np.diag(np.sum(signs, axis=1))[:, np.any(signs, axis=1)], np.eye(3))
            mobility += rows @ _mobility(robot, start, ends) @ rows.T
    laws = [tie.law for tie in ties]
    stiffness = np.repeat([law.stiffness + _steepest(law.stiffness_table) for law in laws], 3)
    damping = np.repeat([law.damping + _steepest(law.damping_table) for law in laws], 3)
    matrix = np.block(
        [[np.zeros((size, size)), np.eye(size)], [-mobility * stiffness, -mobility * damping]]
    )
    values, shapes = np.linalg.eig(matrix)
    modes = []
    for value, shape in zip(values, shapes.T, strict=True):
        if value:
            powers = np.abs((stiffness + value * damping) * shape[:size] ** 2)
            name = ties[int(powers.reshape(-1, 3).sum(axis=1).argmax())].name
            modes.append(mode_of(f"the tie {name!r}", complex(value)))
    return min(modes, key=lambda mode: mode.longest, default=None)


def _mobility(robot: Robot, start: Reading, ends: Sequence[End]) -> Array:
    """The accelerations of these points for a unit force on each, with nothing touching."""
    at = Coordinates(robot.mechanism)
    if not (count := at.velocities.numel()):
        return np.zeros((3 * len(ends), 3 * len(ends)))
    mass, _ = at.inertial_terms(robot.mechanism, robot.effects.armatures)
    jacobian = ca.jacobian(column(end.moving(at.motion)[3:] for end in ends), at.velocities)
    positions = evaluate(at.of(robot.configure(start)))[: at.positions.numel()]
    mass, jacobian = (
        m.reshape(-1, count) for m in Buffered([at.positions], [mass, jacobian])(positions)
    )
    return np.asarray(jacobian @ inverse_mass(mass) @ jacobian.T)


def _steepest(rows: Curve) -> float:
    return max([0.0, *((y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(rows))])
