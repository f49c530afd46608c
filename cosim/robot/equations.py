"""The class through which a model's equations plug in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from cosim.base.signals import Reading, Scalar


class Equations(ABC):
    """A model on paper: ẋ = derivative(x, u), where each state is one of the robot's signals.

    `u` holds the inputs by name, after the actuators' saturation and lag.
    """

    states: Sequence[str]

    @abstractmethod
    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        """Return the rate of each state, in the order of `states`."""

    def outputs(self, x: Reading, u: Reading) -> Mapping[str, Scalar]:
        """Return the value that the model computes or assumes for other signals.

        A scenario's `[published]` equations may leave signals out, which are then not compared.
        """
        return {}

    def energy(self, x: Reading) -> Scalar | None:
        """Return the mechanical energy [J], if the model has one."""
        return None


class PartialEquations(Equations):
    """Equations that may cover only some signals. `outputs` holds the rest at their start."""

    missing: tuple[str, ...]
