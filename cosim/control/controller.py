"""What a controller is, and what it may know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, TypeAlias

from cosim.base.signals import Array, Reading
from cosim.control.dynamics import Dynamics, dynamics_of
from cosim.mechanism.pose import ORIGIN
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.models import build_model, design_model
from cosim.plants.analytic.trim import trim
from cosim.robot.interface import Robot
from cosim.robot.reference import Reference
from cosim.robot.spinning import without_spinning_imbalance

# One value per input, in order; or by name, where the rest are zero; or the only input's value.
Command: TypeAlias = Sequence[float] | Array | Mapping[str, float] | float
# Options that only a built controller can list: by their keys, the value, unit and meaning.
Tunable: TypeAlias = dict[tuple[str, ...], tuple[float, str, str]]


class Controller(Protocol):
    """A control law, which turns measurements into commands.

    Each run gets a new one. Its constructor takes `setup`, if it names it, and its options.

    An option annotated `Annotated[float, "rad"]` may be typed with any unit of that kind. A further
    string says what it means, on its slider in a live run.
    """

    def reset(self) -> None:
        """Prepare for a run, before its first command."""

    def command(self, t: float, y: Reading) -> Command:
        """Return the inputs, in order or by name, for the measurements `y` at time `t` [s]."""


@dataclass(frozen=True, eq=False)
class TrimRequest:
    """The state that `[trim]` describes, and the signals that it names."""

    near: Reading
    given: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Setup:
    """The nominal robot and its task. It is the same whichever plant is being run."""

    robot: Robot  # the robot, with its nominal parameters
    period: float  # the time [s] between commands
    duration: float  # the length [s] of the run
    start: Reading  # the measurements at the start
    reference: Reference | None = None  # the path to follow, if there is one
    trim: TrimRequest | None = None
    name: str = ""  # in a team, the robot's
    team: Mapping[str, "Setup"] = field(default_factory=dict, repr=False)  # every robot's, by name
    _models: dict[str, DesignModel] = field(default_factory=dict, init=False, repr=False)

    def model(self, name: str = "exact") -> DesignModel:
        """Return "exact", "published" or "linear", to trim and linearise."""
        if name not in self._models:
            self._models[name] = design_model(*self._for_design(name))
        return self._models[name]

    def dynamics(self, name: str = "exact") -> Dynamics:
        """Return that model's equations: `.rates(y, u)` is a CasADi function that gives dy/dt."""
        return dynamics_of(build_model(*self._for_design(name)))

    def _for_design(self, name: str) -> tuple[Robot, str, Reading]:
        about = self.about if name == "linear" else self.start
        return _balanced(without_spinning_imbalance(self.robot, about)), name, about

    @cached_property
    def about(self) -> Reading:
        """The operating point: `[trim]` made steady on `exact` if it can be, or else the start."""
        if self.trim is None:
            return self.start
        return trim(self.model(), self.trim.near, self.trim.given).point.measurements


@dataclass(frozen=True, eq=False)
class TeamSetup:
    """What the one controller of a whole team gets as `setup`."""

    robots: Mapping[str, Setup]
    period: float  # [s] between commands
    duration: float  # [s]


def _balanced(robot: Robot) -> Robot:
    """With each steadily spinning rotor averaged over a turn. A trim would freeze its unbalance."""
    mechanism = robot.mechanism
    parents = {joint.parent for joint in mechanism.joints}
    axes = {j.child: j.axis for j in mechanism.joints if j.held_rate and j.child not in parents}
    links = [
        replace(link, inertia=link.inertia.spun(ORIGIN, axes[link.name]))
        if link.name in axes and not link.inertia.is_balanced(ORIGIN, axes[link.name])
        else link
        for link in mechanism.links
    ]
    return robot.replaced(mechanism=replace(mechanism, links=tuple(links)))
