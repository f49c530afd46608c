"""What a compliant contact and a tyre share: they take a link out of rigid contact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.elements.element import Element, Output
from cosim.mechanism.forces import Load
from cosim.mechanism.parts import Wheel

TINY = 1e-30  # keeps a root or a power from zero, where it has no derivative


class Patch(NamedTuple):
    """Where a link reaches into the surface or an obstacle, or comes nearest. In world axes."""

    penetration: Scalar  # [m] negative while they are apart
    normal: Scalar  # out of what is touched
    offset: Scalar  # from the link's origin to the deepest point of its undeformed shape
    velocity: Scalar  # of the link's material there

    @property
    def approach(self) -> Scalar:
        """The rate of the penetration."""
        return -ca.dot(self.velocity, self.normal)

    @property
    def slip(self) -> Scalar:
        return self.velocity + self.approach * self.normal


class Footing(NamedTuple):
    """What a compliant link can touch, and with what."""

    patches: Sequence[Patch]
    friction: float  # the link's
    wheel: Wheel | None


@dataclass(frozen=True, kw_only=True)
class Compliant(Element):
    """Carries `link` on the surface and on obstacles, in place of each plant's rigid contact.

    Its `act` gets a Footing as its command. Its outputs are named after the link.
    """

    link: str
    kind: ClassVar[str] = ""  # ends its default name

    def spring(self, penetration: Scalar) -> tuple[Scalar, Scalar]:
        """The elastic force at one patch, and the energy that it stores."""
        raise NotImplementedError

    def depth_storing(self, energy: Scalar) -> Scalar:
        """The penetration at which one patch stores this energy."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        return self.name or f"{self.link}_{self.kind}"

    def _load(self, force: Scalar, torque: Scalar) -> list[Load]:
        """`torque` is about the link's origin."""
        return [Load(link=self.link, force=force, torque=torque)]


def length(vector: Scalar) -> Scalar:
    square = ca.sumsqr(vector)
    return square / ca.sqrt(square + TINY)


def contact_outputs(
    patches: Sequence[Patch], normal: Scalar, friction: Scalar, grip: Scalar, slip: Scalar
) -> dict[str, Output]:
    """The signals that a rigid link has, then the two that only a compliant one can."""
    deepest = ca.mmax(ca.vertcat(0, *(patch.penetration for patch in patches)))
    return {
        "normal_force": Output(normal, "N"),
        "friction_force": Output(friction, "N"),
        "grip": Output(grip, "N"),
        "penetration": Output(deepest, "m"),
        "slip_speed": Output(slip, "m/s"),
    }
