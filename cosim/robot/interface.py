"""What a robot gives cosim: a mechanism, named signals, and the equations from its source."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.base.signals import ENERGY, Array, Reading, Scalar, Signal, reading_type
from cosim.mechanism.contact_signals import contact_signals
from cosim.mechanism.decor import Decor, Ink
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects, effort_signal, signal_of
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.element import Element
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.shapes import Shape
from cosim.mechanism.tree import rigid_tree
from cosim.robot.equations import Equations
from cosim.robot.reference import Reference
from cosim.symbolic.reuse import per_structure


@dataclass(frozen=True)
class Upright:
    """The range of a signal outside which the robot has fallen."""

    signal: str
    low: float
    high: float
    fall: str  # what happened, such as "the shell touched the ground"


class ElementSignals(NamedTuple):
    efforts: tuple[Signal, ...]  # that hold a joint's rate
    outputs: tuple[Signal, ...]
    held: tuple[str, ...]  # the joint of each effort
    has_armature: bool


@dataclass(frozen=True)
class _NoParameters:
    pass


class Robot(ABC):
    """A mechanism with named inputs and measurements.

    Every plant of a robot takes the same inputs and reports the same measurements.
    """

    # A frozen dataclass whose fields are declared with `cosim.base.parameters.parameter`.
    Parameters: ClassVar[type[Any]] = _NoParameters
    # What `measure` returns. It must determine the state, since `configure` inverts it.
    signals: Sequence[Signal]
    # The signals that `[initial]` may set.
    settable: Sequence[str]
    # The signals worth plotting, most telling first.
    featured: Sequence[str]
    upright: Sequence[Upright] = ()  # the ranges outside which it has fallen
    # A scenario's own equations, which take the place of `published` and `linear`.
    supplied: Equations | None = None
    # A scenario's own linear model: given the robot and the operating point, it returns a Model.
    supplied_linear: Callable[["Robot", Reading], Any] | None = None
    derived_signals: Sequence[Signal] = ()
    # Those of `parameters` that are its elements' numbers.
    element_parameters: Sequence[str] = ()
    # The mechanism before a scenario's elements, which may move its masses and split its joints.
    bare: Mechanism | None = None
    # The reaction loads that a scenario records.
    loads: tuple[Signal, ...] = ()
    # A scenario's `[ink]` and `[field]`, as this robot sweeps them.
    sweeps: tuple[Ink, ...] = ()
    # Whether a scenario's `cad` has replaced the body that `build` gives.
    from_cad: ClassVar[bool] = False

    def __init__(self, parameters: Any = None) -> None:
        # The values of its `Parameters`.
        self.parameters = self.Parameters() if parameters is None else parameters
        self.mechanism = self.build()  # the links, joints and elements that `build` gave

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

    def __getstate__(self) -> dict[str, Any]:
        """Expressions cannot be pickled, and are traced again when they are needed."""
        return {name: value for name, value in vars(self).items() if name != "effects"}

    def replaced(self, **attributes: Any) -> Self:
        """Return a copy with these attributes, such as `mechanism`. This robot stays as it is."""
        other = copy(self)
        for name, member in vars(Robot).items():
            if isinstance(member, cached_property):
                vars(other).pop(name, None)
        vars(other).update(attributes)
        return other

    def inks(self) -> tuple[Ink, ...]:
        """All that it sweeps. A scenario's ink takes the place of the robot's own."""
        stated = {ink.signal for ink in self.sweeps}
        own = (item for item in (*self.mechanism.decor, *self.decor()) if isinstance(item, Ink))
        return (*(ink for ink in own if ink.signal not in stated), *self.sweeps)

    def drawn(self) -> Mechanism:
        """The mechanism with its visuals and decor."""
        shapes = self.visuals()
        links = (replace(k, visuals=shapes.get(k.name, k.visuals)) for k in self.mechanism.links)
        own = (*self.mechanism.decor, *self.decor())
        decor = (*(item for item in own if not isinstance(item, Ink)), *self.inks())
        decor += tuple(d for e in self.mechanism.acting for d in e.decor() if d not in decor)
        return replace(self.mechanism, links=tuple(links), decor=decor)

    @cached_property
    def inputs(self) -> tuple[Signal, ...]:
        """The signals that a controller commands, one for each actuator."""
        return tuple(
            signal_of(self.mechanism, actuator, actuator.input.name, actuator.input.unit, "input")
            for actuator in self.mechanism.actuators
            if actuator.input
        )

    @cached_property
    def levels(self) -> Mapping[str, Signal]:
        """The elements' measured states: lagged commands by actuator, then the rest by signal.

        A servo's lagged command is not among them, since the joint's rate shows it.
        """
        mechanism = self.mechanism
        lags = {
            actuator.name: Signal(f"{actuator.name}_level", signal.unit)
            for actuator, signal in zip(mechanism.actuators, self.inputs, strict=True)
            if actuator.lag and not is_servo(actuator)
        }
        return lags | {
            f"{e.label}_{state.name}": signal_of(
                mechanism, e, state.name, state.unit, "measurement"
            )
            for e in mechanism.acting
            for state in e.states
        }

    @cached_property
    def effects(self) -> Effects:
        """The elements traced on a general motion, which shows their signals and their mistakes."""
        return _general_effects(replace(self.mechanism, disturbances=()), tuple(self.levels))

    @cached_property
    def element_signals(self) -> ElementSignals:
        calm = self.mechanism
        calm = replace(calm, disturbances=()) if calm.disturbances else calm
        return _element_signals(calm, tuple(self.levels))

    @cached_property
    def measurements(self) -> tuple[Signal, ...]:
        """The signals that a controller reads."""
        return (*self.signals, *self.levels.values())

    @property
    def diagnostics(self) -> tuple[Signal, ...]:
        """What `exact` and the engine report beside the measurements."""
        efforts, outputs, *_ = self.element_signals
        return (ENERGY, *efforts, *contact_signals(self.mechanism), *outputs, *self.loads)

    def check_signals(self) -> None:
        """Raise InputError if an element is faulty, or gives a signal a name that is in use."""
        names = [s.name for s in (*self.measurements, *self.inputs, *self.diagnostics)]
        for signal in (*self.levels.values(), *self.inputs, *self.element_signals.outputs):
            if names.count(signal.name) > 1:
                raise InputError(f"two signals would be named {signal.name!r}. Rename an element.")

    def reading(self, values: Sequence[Scalar]) -> Reading:
        """Name a vector of measurements."""
        return reading_type(signal.name for signal in self.measurements)(values)

    def level_at(self, actuator: Element, y: Reading) -> Scalar:
        """An actuator's output when the measurements are `y`; zero for an unlagged torque."""
        if is_servo(actuator):
            return self.configure(y).rates[actuator.name]
        return y[self.levels[actuator.name].name] if actuator.lag else 0.0

    def effort(self, joint: str) -> Signal:
        """The torque or force in a joint's motor, as a diagnostic."""
        return effort_signal(self.mechanism, joint, joint)


def _general_effects(mechanism: Mechanism, states: Sequence[str]) -> Effects:
    sizes = {"position": 3, "quaternion": 4, "velocity": 3, "angular_velocity": 3}
    root = State(**{name: ca.SX.sym(name, size) for name, size in sizes.items()}).root
    names = [joint.name for joint in mechanism.movable_joints]
    joints, rates = ({name: ca.SX.sym(kind) for name in names} for kind in "qv")
    levels = {n: ca.SX.sym("z") for n in (*(a.name for a in mechanism.actuators), *states)}
    return Effects(mechanism, Motion(rigid_tree(mechanism), root, joints, rates), levels)


@per_structure
def _element_signals(mechanism: Mechanism, states: Sequence[str]) -> ElementSignals:
    effects = _general_effects(mechanism, states)
    outputs = (*effects.outputs, *(signal for _, signal in effects.frictions.values()))
    efforts = tuple(signal for _, _, signal in effects.held_rates)
    held = tuple(rate.joint for rate, _, _ in effects.held_rates)
    return ElementSignals(efforts, outputs, held, bool(effects.armatures))


def is_servo(actuator: Element) -> bool:
    return isinstance(actuator, Motor) and actuator.mode == "rate"
