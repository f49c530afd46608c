"""What a real joint adds to an ideal one: a spring, friction, drag and a rotor's inertia."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import (
    Action,
    Armature,
    DryFriction,
    Element,
    Output,
    quantity,
)
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World


@dataclass(frozen=True, kw_only=True)
class JointLaw(Element):
    """`[joints.NAME]`. Each term is absent at zero, so an unused one costs nothing."""

    joint: str
    stiffness: float = quantity("{effort}/{travel}", "non-negative", 0.0)
    rest: float = quantity("{travel}", default=0.0)  # where the spring is slack
    damping: float = quantity("{effort} s/{travel}", "non-negative", 0.0)
    drag: float = quantity("{effort} s^2/{travel}^2", "non-negative", 0.0)  # times rate |rate|
    armature: float = quantity("{inertia}", "non-negative", 0.0)
    dry_friction: float = quantity("{effort}", "non-negative", 0.0)  # while it slides
    # At rest, if that is more. The excess fades as exp(-(rate / stribeck_rate)²).
    static_friction: float = quantity("{effort}", "non-negative", 0.0)
    stribeck_rate: float = quantity("{travel}/s", "non-negative", 0.0)
    load_friction: float = quantity("1", "non-negative", 0.0)  # share of its actuator's effort

    def check(self, world: World) -> None:
        what = f"joint {self.joint!r}"
        if self.static_friction and self.static_friction < self.dry_friction:
            raise InputError(f"the static_friction of {what} is below its friction. Raise it.")
        if bool(self.static_friction) != bool(self.stribeck_rate):
            raise InputError(f"{what} needs both static_friction and stribeck_rate, or neither.")
        if self.load_friction >= 1:
            raise InputError(f"{what} would lose all its actuator's effort. Lower load_friction.")

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        stretch, rate = motion.joints[self.joint] - self.rest, motion.rates[self.joint]
        spring = -self.stiffness * stretch
        limit = self.dry_friction
        if self.static_friction:
            fading = ca.exp(-((rate / self.stribeck_rate) ** 2))
            limit = limit + (self.static_friction - self.dry_friction) * fading
        constraints: list[Armature | DryFriction] = []
        if self.armature:
            constraints.append(Armature(self.joint, self.armature))
        if self.dry_friction or self.static_friction or self.load_friction:
            constraints.append(DryFriction(self.joint, limit, self.load_friction))
        effort = spring - (self.damping + self.drag * ca.fabs(rate)) * rate
        return Action(
            efforts={self.joint: effort} if self.stiffness or self.damping or self.drag else {},
            constraints=constraints,
            outputs={"spring_{effort}": Output(spring, "{effort}")} if self.stiffness else {},
            energy=-spring * stretch / 2,
        )
