"""Compliant contact by the IMPACT function, with friction that follows the slip's speed."""

from dataclasses import dataclass, field
from typing import ClassVar

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.compliant import TINY, Compliant, Footing, contact_outputs, length
from cosim.mechanism.elements.element import Action, optional, quantity
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World
from cosim.symbolic.expressions import constant

# [m] The stiffness is the force at this penetration, over it. So its unit is N/m at any exponent.
REFERENCE = 1e-3
_STIFFNESS = {
    "unit": "N/m",
    "sign": "positive",
    "meaning": "the force at a penetration of 1 mm, over 1 mm",
    "raised": True,
}


@dataclass(frozen=True, kw_only=True)
class Contact(Compliant):
    """A spring, a damper and friction at each ball, corner or rim of a link."""

    table: ClassVar[str] = "contacts"
    kind: ClassVar[str] = "contact"

    stiffness: float = field(metadata=_STIFFNESS)
    exponent: float = quantity("1", "positive", 1.0)
    damping: float = quantity("N s/m", "non-negative", 0.0)
    penetration_depth: float = quantity("m", "non-negative", 1e-4)  # at which damping is full
    static_friction: float | None = optional("1", "non-negative")  # by default the link's
    dynamic_friction: float | None = optional("1", "non-negative")  # by default the static
    stiction_velocity: float = quantity("m/s", "positive", 0.1)
    friction_velocity: float = quantity("m/s", "positive", 1.0)

    def check(self, world: World) -> None:
        if self.exponent < 1:
            raise InputError(
                f"the exponent of {self.label!r} is under 1, so it is infinitely stiff at first "
                "touch. Give 1 or more; Hertz's is 1.5."
            )
        if self.exponent > 10:
            raise InputError(f"the exponent of {self.label!r} is too large. Give at most 10.")
        if self.dynamic_friction is not None and self.friction_velocity <= self.stiction_velocity:
            raise InputError(
                f"the friction_velocity of {self.label!r} must exceed its stiction_velocity. "
                "Raise it."
            )

    def spring(self, penetration: Scalar) -> tuple[Scalar, Scalar]:
        raised = (ca.fmax(penetration, TINY) / REFERENCE) ** self.exponent
        force = (penetration > 0) * self.stiffness * REFERENCE * raised
        return force, force * penetration / (self.exponent + 1)

    def depth_storing(self, energy: Scalar) -> Scalar:
        power = self.exponent + 1
        return REFERENCE * (power * energy / (self.stiffness * REFERENCE**2)) ** (1 / power)

    def act(self, motion: Motion, state: Reading, command: Footing) -> Action:
        static = command.friction if self.static_friction is None else self.static_friction
        friction = force = torque = constant([0, 0, 0])
        pressing = grip = fastest = energy = 0.0
        for patch in command.patches:
            elastic, stored = self.spring(patch.penetration)
            share = patch.penetration > 0
            if self.penetration_depth:
                share = _step(patch.penetration / self.penetration_depth)
            normal = ca.fmax(elastic + share * self.damping * patch.approach, 0)
            speed = length(patch.slip)
            drag = self._coefficient_per_speed(static, speed)
            rubbing = -normal * drag * patch.slip
            both = normal * patch.normal + rubbing
            force, torque = force + both, torque + ca.cross(patch.offset, both)
            friction, pressing, energy = friction + rubbing, pressing + normal, energy + stored
            grip += (speed < self.stiction_velocity) * normal * (static - drag * speed)
            fastest = ca.fmax(fastest, (patch.penetration > 0) * speed)
        return Action(
            loads=self._load(force, torque),
            energy=energy,
            outputs=contact_outputs(command.patches, pressing, length(friction), grip, fastest),
        )

    def _coefficient_per_speed(self, static: float, speed: Scalar) -> Scalar:
        """Cubic steps: through zero to the static coefficient, and on to the dynamic one."""
        stiction, sliding = self.stiction_velocity, static
        if self.dynamic_friction is not None:
            share = _step((speed - stiction) / (self.friction_velocity - stiction))
            sliding = static + (self.dynamic_friction - static) * share
        creeping = static * (3 - (speed / stiction) ** 2) / (2 * stiction)
        return ca.if_else(speed < stiction, creeping, sliding / ca.fmax(speed, stiction))


def _step(share: Scalar) -> Scalar:
    """Rises smoothly from 0 to 1 as `share` does."""
    share = ca.fmin(ca.fmax(share, 0), 1)
    return share**2 * (3 - 2 * share)
