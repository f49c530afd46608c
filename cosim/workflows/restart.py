"""Starting a model in the middle of a run that it did not make."""

import casadi as ca
import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.mechanism.constraints import Constraint, constraints
from cosim.plants.analytic.dynamics import Coordinates
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous, measurement_column, prescribed_motions
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.delivery import Delivery
from cosim.symbolic.expressions import Buffered, column, entries

_NEWTON_STEPS = 4
_REDUNDANT = 1e-7  # of the largest singular value


def delivered(scenario: BuiltScenario, commands: Array) -> Array:
    """What reaches the engine in each period, given one row of commands per period."""
    delivery = Delivery(scenario, ENGINE)
    rows = [delivery.deliver(tick, row) for tick, row in enumerate(commands.tolist())]
    return np.reshape(rows, (len(commands), commands.shape[1] + delivery.outside.shape[1]))


def delivered_in(scenario: BuiltScenario, run: Recording) -> Array:
    """What reached the engine from each sample of its run to the next."""
    every, inputs = scenario.sampling.per_period, scenario.robot.inputs
    commands = np.reshape([run[signal.name] for signal in inputs], (-1, len(run.t))).T
    return np.repeat(delivered(scenario, commands[:-1:every]), every, axis=0)


class Projection:
    """Moves measurements onto the exact model's constraints.

    The pose moves as little as it can. Velocities change as they would if each contact gripped
    at once: by an impulse there, which keeps the momentum about it.
    """

    def __init__(self, robot: Robot) -> None:
        at = Coordinates(robot.mechanism)
        y = ca.SX.sym("y", len(robot.measurements))
        reading, state = robot.reading(entries(y)), [at.positions, at.velocities, y]
        rows = constraints(robot.mechanism, at.motion)
        for motion in prescribed_motions(robot):
            (position, rate), name = motion.at(reading[f"{motion.label}_clock"]), motion.joint
            joint = at.motion.rates[name] - rate, at.motion.joints[name] - position
            rows.append(Constraint(f"the motion of {name!r}", *joint))
        self.needed = bool(rows)
        if not rows:
            return
        gaps = column([at.norm_error, *(r.position for r in rows if r.position is not None)])
        slips = column(row.velocity for row in rows)
        mass, _ = at.inertial_terms(robot.mechanism, robot.effects.armatures)
        levels = {name: reading[signal.name] for name, signal in robot.levels.items()}
        measured = measurement_column(robot, robot.measure(at.motion), levels)
        self._count = at.positions.numel()
        self._state = Buffered([y], [at.of(robot.configure(reading))])
        self._gaps = Buffered([at.positions, y], [gaps, ca.jacobian(gaps, at.positions)])
        self._slips = Buffered(state, [slips, ca.jacobian(slips, at.velocities), mass])
        self._measured = Buffered(state, [continuous(robot, measured, y)])

    def __call__(self, measured: Array) -> Array:
        if not self.needed:
            return measured
        positions, velocities = np.split(self._state(measured)[0], [self._count])
        for _ in range(_NEWTON_STEPS):
            gaps, slopes = self._gaps(positions, measured)
            if np.abs(gaps).max(initial=0.0) < 1e-15:
                break
            positions -= _least(slopes.reshape(len(gaps), -1), gaps)
        slips, slopes, mass = self._slips(positions, velocities, measured)
        scaling = np.linalg.inv(np.linalg.cholesky(mass.reshape(len(velocities), -1))).T
        velocities -= scaling @ _least(slopes.reshape(len(slips), -1) @ scaling, slips)
        return self._measured(positions, velocities, measured)[0]


def _least(matrix: Array, right: Array) -> Array:
    return np.asarray(np.linalg.lstsq(matrix, right, rcond=_REDUNDANT)[0], float)
