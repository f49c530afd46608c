"""A rotor's static imbalance."""

from dataclasses import dataclass

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, quantity
from cosim.mechanism.kinematics import Motion


@dataclass(frozen=True, kw_only=True)
class Imbalance(Element):
    """Holds the numbers by which `unbalanced` moves a rotor's centre of mass.

    It applies no force, so each plant finds the shaking from its own dynamics.
    """

    joint: str
    imbalance: float = quantity("kg m", "non-negative")  # the mass times its eccentricity
    imbalance_angle: float = quantity("rad", default=0.0)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        return Action()
