"""What a robot's measurements say of its motion, with no dynamics."""

import casadi as ca
import numpy as np

from cosim.base.signals import Array
from cosim.plants.analytic.dynamics import Coordinates
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, entries


class Kinematics:
    def __init__(self, robot: Robot) -> None:
        at, y = Coordinates(robot.mechanism), ca.SX.sym("y", len(robot.measurements))
        signals = robot.measure(at.motion)
        self.velocities = [n for n, s in signals.items() if ca.depends_on(ca.SX(s), at.velocities)]
        self.poses = [s.name for s in robot.signals if s.name not in self.velocities]
        poses = column(signals[name] for name in self.poses)
        rates = ca.jtimes(poses, at.positions, at.position_rates)
        state = at.of(robot.configure(robot.reading(entries(y))))
        moving = column([at.positions, at.velocities])
        self._rates = Buffered([y], [ca.substitute(rates, moving, state)])

    def rates(self, measured: Array) -> dict[str, float]:
        """Of each of `poses`, unless it depends on a measurement that is NaN."""
        rates = zip(self.poses, self._rates(measured)[0].tolist(), strict=True)
        return {name: rate for name, rate in rates if np.isfinite(rate)}
