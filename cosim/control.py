"""What a controller is, and what it may know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from cosim.dynamics.ladder import build_model
from cosim.dynamics.linearisation import DesignModel
from cosim.reference import Reference
from cosim.robot import Robot
from cosim.signals import Array, Reading

# One value per input, in order; or by name, where the rest are zero; or the only input's value.
Command: TypeAlias = Sequence[float] | Array | Mapping[str, float] | float


class Controller(Protocol):
    """Each run gets a new one. Its constructor takes `setup`, if it names it, and its options.

    An option annotated `Annotated[float, "rad"]` may be typed with any unit of that kind.
    """

    def reset(self) -> None: ...

    def command(self, t: float, y: Reading) -> Command: ...


@dataclass(frozen=True, eq=False)
class Setup:
    """The nominal robot and its task. It is the same whichever plant is being run."""

    robot: Robot
    period: float  # [s] between commands
    duration: float  # [s]
    start: Reading
    reference: Reference | None = None
    _models: dict[str, DesignModel] = field(default_factory=dict, repr=False)

    def model(self, name: str = "exact") -> DesignModel:
        """Return "exact", "published" or "linear", to trim and linearise."""
        if name not in self._models:
            self._models[name] = DesignModel(build_model(self.robot, name, self.start))
        return self._models[name]
