"""Motions that a joint is made to follow. Each records the torque or force that it takes."""

import math
from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, HeldRate, State, quantity
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.world import World
from cosim.symbolic.expressions import column, constant, entries


@dataclass(frozen=True, kw_only=True)
class PrescribedMotion(Element):
    """Holds a joint to a function of time, whatever that takes. Derive from it and define `at`."""

    joint: str

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        """The position and its rate, which must have no jump. `t` [s] may be a symbol."""
        raise NotImplementedError(f"{type(self).__name__} must define at(t)")

    @property
    def quickest(self) -> float:
        """The time [s] of its briefest stroke."""
        return math.inf

    @property
    def states(self) -> tuple[State]:
        return (State("clock", "s", clock=True),)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        position, rate = self.at(state.clock)
        held = HeldRate(self.joint, rate, position=position)
        return Action(constraints=[held], rates={"clock": 1.0})


@dataclass(frozen=True, kw_only=True)
class SineMotion(PrescribedMotion):
    """offset + amplitude sin(2π frequency t + phase)."""

    amplitude: float = quantity("{travel}")
    frequency: float = quantity("Hz", "positive")
    phase: float = quantity("rad", default=0.0)
    offset: float = quantity("{travel}", default=0.0)

    @property
    def quickest(self) -> float:
        return 0.5 / self.frequency

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        turning = math.tau * self.frequency
        angle, size = turning * t + self.phase, self.amplitude
        return self.offset + size * ca.sin(angle), size * turning * ca.cos(angle)


@dataclass(frozen=True, kw_only=True)
class RampMotion(PrescribedMotion):
    """One rate throughout, as of a crank."""

    rate: float = quantity("{travel}/s")
    offset: float = quantity("{travel}", default=0.0)  # where it begins

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        return self.offset + self.rate * t, self.rate


@dataclass(frozen=True, kw_only=True)
class SmoothMove(PrescribedMotion):
    """From rest at `offset` to rest at `to`, with the least jerk."""

    to: float = quantity("{travel}")
    rise: float = quantity("s", "positive")  # how long it takes
    start: float = quantity("s", "non-negative", 0.0)
    offset: float = quantity("{travel}", default=0.0)

    @property
    def quickest(self) -> float:
        return self.rise

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        share, rate = _least_jerk(t - self.start, self.rise)
        return self.offset + (self.to - self.offset) * share, (self.to - self.offset) * rate


@dataclass(frozen=True, kw_only=True)
class StepMotion(PrescribedMotion):
    """A smooth move to each of `positions`, begun at each of `times`."""

    times: tuple[float, ...]
    positions: tuple[float, ...]
    rise: float = quantity("s", "positive")  # a true step would take an infinite torque
    offset: float = quantity("{travel}", default=0.0)

    def check(self, world: World) -> None:
        if not self.times or len(self.times) != len(self.positions):
            raise InputError("give one of positions for each of times, and at least one.")
        gaps = [later - time for time, later in zip(self.times, self.times[1:], strict=False)]
        if self.times[0] < 0 or min(gaps, default=math.inf) < self.rise * (1 - 1e-9):
            raise InputError(
                f"times must increase from 0 up, at least rise ({self.rise:g} s) apart."
            )

    @property
    def quickest(self) -> float:
        return self.rise

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        position, rate, last = self.offset, 0.0, self.offset
        for time, wanted in zip(self.times, self.positions, strict=True):
            share, slope = _least_jerk(t - time, self.rise)
            position, rate = position + (wanted - last) * share, rate + (wanted - last) * slope
            last = wanted
        return position, rate


@dataclass(frozen=True, kw_only=True, eq=False)
class SplineMotion(PrescribedMotion):
    """Cubic pieces between knots. Each row has a time, a position and a rate."""

    knots: Array = field(repr=False)

    def at(self, t: Scalar) -> tuple[Scalar, Scalar]:
        begin, position, rate, end, next_position, next_rate = _around(self.knots, t)
        s, span = t - begin, end - begin
        slope = (next_position - position) / span
        square = (3 * slope - 2 * rate - next_rate) / span
        cube = (rate + next_rate - 2 * slope) / span**2
        return ((cube * s + square) * s + rate) * s + position, (
            3 * cube * s + 2 * square
        ) * s + rate


def _around(knots: Array, t: Scalar) -> list[Scalar]:
    """The rows before and after this time, as one list.

    An expression cannot index an array. Choosing a block of rows first, and by products in place
    of branches, keeps a long table quick to compile.
    """
    pieces = len(knots) - 1
    size = math.isqrt(pieces)
    firsts = np.minimum(np.arange(0, pieces, size), pieces - size)
    blocks = np.array([knots[first : first + size + 1].ravel() for first in firsts])
    block = constant(blocks.T) @ _chosen(constant(knots[firsts, 0]), t)
    rows = ca.reshape(block, 3, size + 1)
    piece = _chosen(rows[0, :size].T, t)
    return entries(column([rows[:, :size] @ piece, rows[:, 1:] @ piece]))


def _chosen(times: Scalar, t: Scalar) -> Scalar:
    """A 1 for the last of these times that has come, or else for the first, and 0 for the rest."""
    begun = [t >= time for time in entries(times)[1:]]
    return column([1, *begun]) - column([*begun, 0])


def _least_jerk(elapsed: Scalar, rise: float) -> tuple[Scalar, Scalar]:
    """The share of the way gone, and its rate. The acceleration begins and ends at zero."""
    s = ca.fmin(ca.fmax(elapsed / rise, 0), 1)
    return s**3 * (10 - 15 * s + 6 * s**2), 30 * (s * (1 - s)) ** 2 / rise
