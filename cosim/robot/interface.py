"""What a robot gives cosim: a mechanism, named signals, and the equations from its source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from cosim.base.recording import Recording
from cosim.base.signals import ENERGY, Array, Reading, Scalar, Signal, reading_type
from cosim.mechanism.actuators import Actuator, Motor, Thruster
from cosim.mechanism.contact_signals import contact_signals
from cosim.mechanism.decor import Decor
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.shapes import Shape
from cosim.robot.equations import Equations
from cosim.robot.reference import Reference


@dataclass(frozen=True)
class Upright:
    """The range of a signal outside which the robot has fallen."""

    signal: str
    low: float
    high: float
    fall: str  # what happened, such as "the shell touched the ground"


@dataclass(frozen=True)
class _NoParameters:
    pass


class Robot(ABC):
    """Every plant of a robot takes the same inputs and reports the same measurements."""

    # A frozen dataclass whose fields are declared with `cosim.base.parameters.parameter`.
    Parameters: ClassVar[type[Any]] = _NoParameters
    # What `measure` returns. It must determine the state, since `configure` inverts it.
    signals: Sequence[Signal]
    # The signals that `[initial]` may set.
    settable: Sequence[str]
    # The signals worth plotting, most telling first.
    featured: Sequence[str]
    upright: Sequence[Upright] = ()
    # A scenario's own equations, which take the place of `published` and `linear`.
    supplied: Equations | None = None
    # A scenario's own linear model: given the robot and the operating point, it returns a Model.
    supplied_linear: Callable[["Robot", Reading], Any] | None = None
    derived_signals: Sequence[Signal] = ()
    # Whether a scenario's `cad` has replaced the body that `build` gives.
    from_cad: ClassVar[bool] = False

    def __init__(self, parameters: Any = None) -> None:
        self.parameters = self.Parameters() if parameters is None else parameters
        # A scenario may replace this with one that has other actuators or surroundings.
        self.mechanism = self.build()

    @abstractmethod
    def build(self) -> Mechanism:
        """Return the mechanism for `self.parameters`, or raise InputError if there is none."""

    @abstractmethod
    def measure(self, motion: Motion) -> Mapping[str, Scalar]:
        """Return an expression for each of `signals`."""

    @abstractmethod
    def configure(self, y: Reading) -> State:
        """Return the mechanism's state, as expressions of the measurements."""

    @abstractmethod
    def place(self, initial: Mapping[str, float]) -> State:
        """Return the state that has these values of `settable` signals and meets all contacts."""

    def visuals(self) -> Mapping[str, tuple[Shape, ...]]:
        """Return shapes by link, where they are too costly to make in `build`."""
        return {}

    def decor(self) -> tuple[Decor, ...]:
        """Return the propellers and ink to draw."""
        return ()

    def published(self) -> Equations | None:
        """Return the source's nonlinear model."""
        return None

    def linear(self, start: Reading) -> Equations | None:
        """Return the source's linear model, for a run that starts at `start`."""
        return None

    def check_task(self, reference: Reference | None) -> None:  # noqa: B027
        """Raise InputError if the robot cannot possibly do this."""

    def derived(self, run: Recording) -> Mapping[Signal, Array]:
        """Return each of `derived_signals`, computed from a whole run."""
        return {}

    def drawn(self) -> Mechanism:
        """The mechanism with its visuals and decor."""
        shapes = self.visuals()
        links = (replace(k, visuals=shapes.get(k.name, k.visuals)) for k in self.mechanism.links)
        decor = (*self.mechanism.decor, *self.decor())
        return replace(self.mechanism, links=tuple(links), decor=decor)

    @cached_property
    def inputs(self) -> tuple[Signal, ...]:
        """One per actuator, in order."""
        return tuple(self._input(actuator) for actuator in self.mechanism.actuators)

    @cached_property
    def levels(self) -> Mapping[str, Signal]:
        """By actuator, the measurement of each lagged torque or thrust."""
        return {
            actuator.name: Signal(f"{actuator.name}_level", signal.unit)
            for actuator, signal in zip(self.mechanism.actuators, self.inputs, strict=True)
            if actuator.lag and not is_servo(actuator)
        }

    @cached_property
    def measurements(self) -> tuple[Signal, ...]:
        return (*self.signals, *self.levels.values())

    @property
    def diagnostics(self) -> tuple[Signal, ...]:
        """What `exact` and the engine report beside the measurements."""
        servos = [actuator for actuator in self.mechanism.actuators if is_servo(actuator)]
        efforts = (self.effort(servo.name) for servo in servos)
        return (ENERGY, *efforts, *contact_signals(self.mechanism))

    def reading(self, values: Sequence[Scalar]) -> Reading:
        """Name a vector of measurements."""
        return reading_type(signal.name for signal in self.measurements)(values)

    def level_at(self, actuator: Actuator, y: Reading) -> Scalar:
        """An actuator's output when the measurements are `y`; zero for an unlagged torque."""
        if is_servo(actuator):
            return self.configure(y).rates[actuator.name]
        return y[self.levels[actuator.name].name] if actuator.lag else 0.0

    def effort(self, joint: str) -> Signal:
        """The torque or force in a joint's motor, as a diagnostic."""
        if self.mechanism.joint(joint).kind == "prismatic":
            return Signal(f"{joint}_force", "N", "diagnostic")
        return Signal(f"{joint}_torque", "N m", "diagnostic")

    def _input(self, actuator: Actuator) -> Signal:
        if isinstance(actuator, Thruster):
            return Signal(f"{actuator.name}_command", "1", "input")
        if actuator.mode == "torque":
            return replace(self.effort(actuator.name), role="input")
        unit = self.mechanism.joint(actuator.name).unit
        return Signal(f"{actuator.name}_rate_command", f"{unit}/s", "input")


def is_servo(actuator: Actuator) -> bool:
    return isinstance(actuator, Motor) and actuator.mode == "rate"
