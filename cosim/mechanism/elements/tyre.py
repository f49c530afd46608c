"""A tyre: a spring under the wheel, and a tread that deflects, creeps as it rolls, and slides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.compliant import TINY, Compliant, Footing, contact_outputs, length
from cosim.mechanism.elements.element import Action, Output, State, optional, quantity
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.symbolic.expressions import column, constant

_CRAWL = 1e-3  # [m/s] slip is taken over at least this speed, so that it is finite at rest
_RELAXATION = 0.5  # of the radius, unless a length is given


@dataclass(frozen=True, kw_only=True)
class Tyre(Compliant):
    """Along and across the wheel, three things lie in series and carry one force.

    The carcass is a damped spring, which holds the wheel at rest. The tread creeps in proportion
    to the force and the rolling speed, which gives the slip stiffness. A slider gives way at the
    friction limit. None of them can supply energy.
    """

    table: ClassVar[str] = "tyres"
    kind: ClassVar[str] = "tyre"

    stiffness: float = quantity("N/m", "positive")  # vertical
    damping: float = quantity("N s/m", "positive")  # of the carcass, in every direction
    longitudinal_stiffness: float = quantity("N", "positive")  # per unit of slip ratio
    cornering_stiffness: float = quantity("N/rad", "positive")
    relaxation_length: float | None = optional("m", "positive")
    rolling_resistance: float | None = optional("1", "non-negative")  # force, over the load
    turning_friction: float | None = optional("m", "non-negative")  # torque, over the load

    @property
    def states(self) -> Sequence[State]:
        names = ["longitudinal", "lateral"]
        names += ["rolling"] * (self.rolling_resistance is not None)
        names += ["turning"] * (self.turning_friction is not None)
        return [State(f"{name}_deflection", "m") for name in names]

    def spring(self, penetration: Scalar) -> tuple[Scalar, Scalar]:
        force = (penetration > 0) * self.stiffness * penetration
        return force, force * penetration / 2

    def depth_storing(self, energy: Scalar) -> Scalar:
        return (2 * energy / self.stiffness) ** 0.5

    def act(self, motion: Motion, state: Reading, command: Footing) -> Action:
        wheel, frame = command.wheel, motion.link(self.link)
        assert wheel is not None
        force = torque = offset = constant([0, 0, 0])
        load = energy = 0.0
        for patch in command.patches:
            elastic, stored = self.spring(patch.penetration)
            damped = elastic + (patch.penetration > 0) * self.damping * patch.approach
            pressing = ca.fmax(damped, 0)
            force += pressing * patch.normal
            torque += pressing * ca.cross(patch.offset, patch.normal)
            offset += pressing * patch.offset
            load, energy = load + pressing, energy + stored

        # Against a kerb and the floor at once, the tread acts at their mean, weighted by load.
        normal, offset = _unit(force + (load == 0) * NORMAL), offset / (load + (load == 0))
        if len(command.patches) == 1:
            normal, offset = command.patches[0].normal, command.patches[0].offset
        axle = frame.direction(wheel.axis)
        ahead = _unit(ca.cross(axle, normal))
        axes = ca.horzcat(ahead, ca.cross(normal, ahead))
        slip = axes.T @ frame.velocity_at(offset)
        rolling = wheel.radius * ca.dot(frame.angular_velocity, axle)

        slopes = column([self.longitudinal_stiffness, self.cornering_stiffness])
        springs = slopes / (self.relaxation_length or _RELAXATION * wheel.radius)
        deflection = column([state.longitudinal_deflection, state.lateral_deflection])
        elastic = springs * deflection
        gripping = (elastic - self.damping * slip) / (1 + self.damping * ca.fabs(rolling) / slopes)
        limit = command.friction * load
        tread = gripping * limit / ca.sqrt(ca.fmax(ca.sumsqr(gripping), limit**2) + TINY)
        yielding = (tread - elastic) / self.damping
        rates = {"longitudinal_deflection": yielding[0], "lateral_deflection": yielding[1]}
        energy += ca.dot(elastic, deflection) / 2
        force += axes @ tread
        torque += ca.cross(offset, axes @ tread)

        # Each resisting torque sticks as the tread does, as if it were a force at the radius.
        turning = self.turning_friction and self.turning_friction / wheel.radius
        for name, axis, share in (
            ("rolling_deflection", axle, self.rolling_resistance),
            ("turning_deflection", normal, turning),
        ):
            if share is not None:
                held = springs[0] * state[name]
                wanted = held - self.damping * wheel.radius * ca.dot(frame.angular_velocity, axis)
                resisting = ca.fmin(ca.fmax(wanted, -share * load), share * load)
                rates[name] = (resisting - held) / self.damping
                torque += wheel.radius * resisting * axis
                energy += held * state[name] / 2

        touching, speed = load > 0, ca.fmax(ca.fabs(rolling + slip[0]), _CRAWL)
        grip = ca.fmax(limit - length(gripping), 0)
        outputs = contact_outputs(
            command.patches, load, length(tread), grip, touching * length(slip)
        )
        outputs |= {
            "longitudinal_force": Output(tread[0], "N"),
            "lateral_force": Output(tread[1], "N"),
            "slip_ratio": Output(-slip[0] / speed * touching, "1"),
            "slip_angle": Output(ca.atan(slip[1] / speed) * touching, "rad"),
        }
        return Action(loads=self._load(force, torque), rates=rates, energy=energy, outputs=outputs)


def _unit(vector: Scalar) -> Scalar:
    return vector / ca.sqrt(ca.sumsqr(vector) + TINY)
