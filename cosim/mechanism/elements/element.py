"""The interface through which motors, springs, magnets and a user's own laws act on a mechanism."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from typing import Any, ClassVar

from cosim.base.parameters import Sign
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.decor import Decor
from cosim.mechanism.forces import ForceLaw, Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World


@dataclass(frozen=True)
class Input:
    """What a controller commands. Its signal is ELEMENT_NAME."""

    name: str
    unit: str


@dataclass(frozen=True)
class State:
    """A quantity that an element remembers. Its signal is ELEMENT_NAME, which [initial] may set."""

    name: str
    unit: str
    start: float = 0.0
    clock: bool = False  # it is the run's time, which needs no sensor and is no state of a design
    rate_of: str = ""  # a joint whose rate it starts at instead
    slow: bool = False  # it drifts, as a battery's charge does, in a motion that counts as steady


@dataclass(frozen=True)
class Output:
    """A value to record, with its SI unit."""

    value: Scalar
    unit: str


@dataclass(frozen=True)
class HeldRate:
    """A constraint: the joint keeps this rate, with whatever effort that takes up to `limit`."""

    joint: str
    rate: Scalar
    limit: float = math.inf
    # The integral of `rate`, if it is known. Without a limit, the joint then cannot drift from it.
    position: Scalar | None = None


@dataclass(frozen=True)
class DryFriction:
    """A constraint: the joint sticks until that takes more than `limit`, and then slides.

    The limit grows by `share` of the effort that actuators put through the joint.
    """

    joint: str
    limit: Scalar
    share: float = 0.0


@dataclass(frozen=True)
class Armature:
    """A constraint: a rotor is geared to the joint, which feels it as this much more inertia."""

    joint: str
    inertia: float


@dataclass(frozen=True, kw_only=True)
class Action:
    """What an element does at one instant, as numbers or CasADi expressions."""

    loads: Sequence[Load] = ()
    # By joint: a torque or force on the child along the axis, with its reaction on the parent.
    efforts: Mapping[str, Scalar] = field(default_factory=dict)
    constraints: Sequence[HeldRate | DryFriction | Armature] = ()
    rates: Mapping[str, Scalar] = field(default_factory=dict)  # of change, by the state's name
    outputs: Mapping[str, Output] = field(default_factory=dict)  # recorded as ELEMENT_NAME
    energy: Scalar = 0.0  # [J] that it stores and can give back, as a spring does


def quantity(unit: str, sign: Sign = "any", default: Any = None) -> Any:
    """Declare a number or a vector of an element. It is held in SI units, and typed in any."""
    return field(
        default=MISSING if default is None else default, metadata={"unit": unit, "sign": sign}
    )


def optional(unit: str, sign: Sign = "any") -> Any:
    """Declare a number that may be left out, and is then None."""
    return field(default=None, metadata={"unit": unit, "sign": sign})


@dataclass(frozen=True, kw_only=True)
class Element:
    """Something that acts on a mechanism. Derive a frozen dataclass from it, and define `act`.

    Its fields are its keys in a scenario, and those declared by `quantity` or `parameter` are also
    parameters. In a unit, {effort} and {travel} stand for N m and rad, or for N and m if the
    element's `joint` slides; in a signal's name, {effort} stands for torque or force.
    """

    name: str = ""  # begins its signals' and parameters' names; by default its class's name

    # The scenario's array of tables that declares such elements, if it has one of its own.
    table: ClassVar[str] = ""

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        """Return what it does, given the links' motion, its own states and its command."""
        raise NotImplementedError(f"{type(self).__name__} must define act(motion, state, command)")

    def check(self, world: World) -> None:
        """Raise InputError if its values are impossible, or it cannot act in this world."""

    def decor(self) -> Sequence[Decor]:
        """Return what to draw for it, in every view. A stored result keeps that."""
        return ()

    @property
    def input(self) -> Input | None:
        """What a controller commands, if anything. It is clipped to `bounds`, and follows `lag`."""
        return None

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest command."""
        return -math.inf, math.inf

    @property
    def lag(self) -> float:
        """The time constant [s] with which the command reaches `act`."""
        return 0.0

    @property
    def states(self) -> Sequence[State]:
        """The quantities that it remembers. `act` gives the rate of each."""
        return ()

    @property
    def label(self) -> str:
        return self.name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()


@dataclass(frozen=True, kw_only=True)
class Transmission(Element):
    """Stands between a joint and its rotor, which the joint's actuators then see and drive.

    Its `act` gets, as its command, their effort and the rotor's inertia.
    """

    joint: str

    def shaft(self, motion: Motion, state: Reading) -> tuple[Scalar, Scalar]:
        """The rotor's position and rate, as the joint would measure them."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class LawElement(Element):
    """A plain force law, as an element."""

    law: ForceLaw

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        return Action(loads=[self.law.load(motion)])
