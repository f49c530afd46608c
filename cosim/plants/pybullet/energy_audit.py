"""The energy balance, which shows when the step is too coarse for some mode.

It only reads the engine's state: energy that nothing supplied can only come from the integrator.
"""

from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from cosim.base.signals import Scalar
from cosim.mechanism.actuators import Motor
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.loading import loads
from cosim.plants.pybullet.state import Reported
from cosim.symbolic.expressions import column, entries, evaluate

# A stable first-order step still misplaces a few per cent of the energy in play.
_SHARE_OF_STORED = 0.05
_SHARE_OF_WORK = 0.25


class Audit:
    """`ledger` is carried from one sample to the next, where it becomes `updated`."""

    def __init__(
        self,
        mechanism: Mechanism,
        reported: Reported,
        levels: Mapping[str, Scalar],
        abrupt: Sequence[str],
        period: float,
    ) -> None:
        motion = reported.motion
        self.energy = motion.energy(mechanism.world.gravity)
        self.abrupt_power = ca.SX.sym("power")
        self.outside = ca.SX.sym("w", 3 * len(mechanism.disturbances))
        motors = {m.name: m for m in mechanism.actuators if isinstance(m, Motor)}
        driven = [j.name for j in motion.tree.joints if j.name in motors or j.held_rate is not None]
        self.pushes = pushes = loads(mechanism, motion, levels, self.outside)
        frames = [motion.link(load.link) for load in pushes]
        twists = column(load.twist(frame) for load, frame in zip(pushes, frames, strict=True))
        wrenches = column(
            part
            for load, frame in zip(pushes, frames, strict=True)
            for part in load.in_world(frame)
        )

        self._memory = column([self.energy, twists, *(motion.joints[name] for name in driven)])
        self.ledger = ca.SX.sym("ledger", 2 + self._memory.numel())
        gained, allowed, energy, *earlier = entries(self.ledger)
        mean_twists = (twists + column(earlier[: twists.numel()])) / 2
        works = [self.abrupt_power * period, ca.dot(wrenches, mean_twists) * period]
        for name, position in zip(driven, earlier[twists.numel() :], strict=True):
            by_torque = name in motors and motors[name].mode == "torque"
            effort = levels[name] if by_torque else reported.efforts[name]
            if name not in abrupt:
                works.append(effort * (motion.joints[name] - position))
        # Never below zero, so that what friction took earlier cannot hide a later gain.
        self.gained = ca.fmax(gained + self.energy - energy - sum(works), 0)
        self.allowed = allowed + _SHARE_OF_WORK * sum(ca.fabs(work) for work in works)
        # An impact changes a velocity at an unknown time between samples, so the mean is unsure.
        self.allowed += ca.dot(ca.fabs(wrenches), ca.fabs(twists - mean_twists)) * period

    @property
    def updated(self) -> Scalar:
        return column([self.gained, self.allowed, self._memory])

    def allow_bounces(self, impulse: Scalar, acceleration: Scalar, step: float) -> None:
        """A bounce is up to a step late, and returns the speed that was gained in that step."""
        self.allowed += 2 * impulse * acceleration * step


def allowance(mechanism: Mechanism, start: Motion) -> float:
    """The unexplained energy [J] that a run may gain before any work is done on it."""
    held = {joint.name for joint in mechanism.joints if joint.held_rate is not None}
    rates = {name: 0.0 if name in held else rate for name, rate in start.rates.items()}
    kinetic = Motion(start.tree, start.bodies[0], start.joints, rates).energy((0.0, 0.0, 0.0))
    reach = 0.0
    for body, frame in zip(start.tree.bodies, start.bodies, strict=True):
        offset = evaluate(frame.point(body.inertia.com) - start.bodies[0].position)
        gyration = np.sqrt(np.trace(body.inertia.tensor) / (body.inertia.mass or 1.0))
        reach = max(reach, float(np.linalg.norm(offset) + gyration))
    potential = 2 * mechanism.mass * max(mechanism.world.g, 0.1) * reach
    return _SHARE_OF_STORED * (float(evaluate(kinetic)[0]) + potential)
