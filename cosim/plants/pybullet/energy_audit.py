"""The energy balance, which shows when the step is too coarse for some mode.

It only reads the engine's state: energy that nothing supplied can only come from the integrator.
"""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.compliant import Compliant
from cosim.mechanism.kinematics import Motion
from cosim.plants.pybullet.drive import ElementSymbols
from cosim.plants.pybullet.state import Reported
from cosim.symbolic.expressions import column, constant, entries

# A stable first-order step still misplaces a few per cent of the energy in play.
_SHARE_OF_STORED = 0.05
_SHARE_OF_WORK = 0.25


class Audit:
    """`ledger` is carried from one sample to the next, where it becomes `updated`.

    `worked` is the net and the gross work that the drive has summed, step by step, for the loads
    that react to the motion. The work of the rest is found here, a period at a time.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        reported: Reported,
        symbols: ElementSymbols,
        abrupt: Sequence[str],
        period: float,
    ) -> None:
        motion = reported.motion
        self.energy = motion.energy(mechanism.world.gravity) + symbols.now.rotor_energy(motion)
        self.abrupt_power, self.worked = ca.SX.sym("power"), ca.SX.sym("worked", 2)
        effects = symbols.effects(symbols.after(period / 2))
        # Those that are not a contact's, as the balance of momentum needs them.
        self.loads = [
            load
            for element, loads, _ in effects.parts
            if not isinstance(element, Compliant)
            for load in loads
        ]
        pushes = [load for load in effects.loads if not symbols.reacts(load.force, load.torque)]
        held = [constraint.joint for constraint, _, _ in effects.held_rates]
        held += [joint.name for joint in motion.tree.joints if joint.held_rate is not None]
        efforts = [(name, effort) for name, effort in effects.efforts if not symbols.reacts(effort)]
        efforts += [(name, reported.efforts[name]) for name in held if name not in abrupt]
        frames = [motion.link(load.link) for load in pushes]
        twists = column(load.twist(frame) for load, frame in zip(pushes, frames, strict=True))
        wrenches = column(
            part
            for load, frame in zip(pushes, frames, strict=True)
            for part in load.in_world(frame)
        )
        positions = (motion.joints[name] for name, _ in efforts)
        self._memory = column([self.energy, self.worked, twists, *positions])
        self.ledger = ca.SX.sym("ledger", 2 + self._memory.numel())
        gained, allowed, energy, net, gross, *earlier = entries(self.ledger)

        mean_twists = (twists + column(earlier[: twists.numel()])) / 2
        works = [self.abrupt_power * period, ca.dot(wrenches, mean_twists) * period]
        for (name, effort), position in zip(efforts, earlier[twists.numel() :], strict=True):
            works.append(effort * (motion.joints[name] - position))
        gained -= self.worked[0] - net
        allowed += _SHARE_OF_WORK * (self.worked[1] - gross)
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


def allowance(mechanism: Mechanism, start: Motion) -> Scalar:
    """The unexplained energy [J] that a run may gain before any work is done on it."""
    held = {joint.name for joint in mechanism.joints if joint.held_rate is not None}
    rates = {name: 0.0 if name in held else rate for name, rate in start.rates.items()}
    kinetic = Motion(start.tree, start.bodies[0], start.joints, rates).energy((0.0, 0.0, 0.0))
    reach = 0.0
    for body, frame in zip(start.tree.bodies, start.bodies, strict=True):
        offset = frame.point(body.inertia.com) - start.bodies[0].position
        gyration = ca.sqrt(ca.trace(constant(body.inertia.tensor)) / (body.inertia.mass or 1.0))
        reach = ca.fmax(reach, ca.norm_2(offset) + gyration)
    gravity = ca.fmax(ca.norm_2(constant(mechanism.world.gravity)), 0.1)
    return _SHARE_OF_STORED * (kinetic + 2 * mechanism.mass * gravity * reach)
