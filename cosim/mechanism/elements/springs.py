"""Springs, dampers and cables, which act along the line between two points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.curve import Curve, area_to, curve, value_at
from cosim.mechanism.decor import Decor, Tie
from cosim.mechanism.elements.element import Action, Element, Output, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.mechanism.world import World

# [m] Keeps the line's direction finite where its ends meet, as a spring of no length lets them.
_LEAST_SPAN = 1e-12


class Pull(NamedTuple):
    force: Scalar  # [N] on the first end, in world axes. The other end takes the opposite
    outputs: dict[str, Output]
    energy: Scalar  # [J] stored


@dataclass(frozen=True, kw_only=True)
class Spring(Element):
    """A spring and a damper side by side. Its force is positive in tension.

    Each table adds to the linear term. Without `other`, `other_point` is in the world.
    """

    table: ClassVar[str] = "springs"

    link: str
    point: Vector = quantity("m", default=ORIGIN)
    other: str = ""
    other_point: Vector = quantity("m", default=ORIGIN)
    length: float = quantity("m", "non-negative", math.inf)  # unstretched; a damper needs none
    stiffness: float = quantity("N/m", "non-negative", 0.0)
    damping: float = quantity("N s/m", "non-negative", 0.0)
    stiffness_table: Curve = curve(stretch="m", force="N")
    damping_table: Curve = curve(rate="m/s", force="N")

    def check(self, world: World) -> None:
        if self.link == self.other:
            raise InputError(f"both ends of {self.label!r} are on {self.link!r}. Name another.")
        for key in ("length", "stiffness", "damping"):
            if not getattr(self, key) >= 0:
                raise InputError(f"the {key} of {self.label!r} is negative. Give zero or more.")
        if self._is_elastic and self.length == math.inf:
            raise InputError(f"{self.label!r} has a stiffness but no length. Give its free length.")
        for key in ("stiffness_table", "damping_table"):
            rows = getattr(self, key)
            if len(rows) == 1 or any(b[0] <= a[0] for a, b in pairwise(rows)):
                raise InputError(f"the {key} of {self.label!r} needs two or more rising rows.")
        if self.stiffness_table and self.stiffness_table[-1][1] < self.stiffness_table[0][1]:
            raise InputError(
                f"the force in the stiffness_table of {self.label!r} falls as it stretches, which "
                "is a negative stiffness. Count tension and stretch as positive."
            )
        if self.damping_table and not _resists(self.damping_table):
            raise InputError(
                f"the damping_table of {self.label!r} would add energy. Give each force the sign "
                "of its rate, no force at rest, and ends that do not slope back towards zero."
            )

    @property
    def _is_elastic(self) -> bool:
        return bool(self.stiffness or self.stiffness_table)

    @property
    def _free_length(self) -> float:
        return self.length if self.length < math.inf else 0.0

    def decor(self) -> Sequence[Decor]:
        ends = self.link, self.point, self.other, self.other_point
        return [Tie("coil" if self._is_elastic else "dashpot", *ends, self._free_length)]

    def pull(self, stretch: Scalar, rate: Scalar) -> tuple[Scalar, Scalar]:
        """Its tension [N], and the energy [J] that it stores."""
        elastic = self.stiffness * stretch + value_at(self.stiffness_table, stretch)
        viscous = self.damping * rate + value_at(self.damping_table, rate)
        energy = self.stiffness * stretch**2 / 2 + area_to(self.stiffness_table, stretch)
        return elastic + viscous, energy

    def across(self, line: Scalar, parting: Scalar) -> Pull:
        """`line` runs from its first end to the other, and changes at the rate `parting`."""
        span = ca.sqrt(ca.sumsqr(line) + _LEAST_SPAN**2)
        along = line / span
        rate = ca.dot(along, parting)
        tension, energy = self.pull(span - self._free_length, rate)
        outputs = {"force": Output(tension, "N"), "length": Output(span, "m")}
        outputs["stretch_rate"] = Output(rate, "m/s")
        return Pull(tension * along, outputs, energy)

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        near = motion.link(self.link)
        far = motion.link(self.other) if self.other else State().root
        line = far.point(self.other_point) - near.point(self.point)
        parting = far.velocity_at(far.direction(self.other_point))
        parting -= near.velocity_at(near.direction(self.point))
        force, outputs, energy = self.across(line, parting)
        loads = [Load(link=self.link, point=self.point, force=force)]
        if self.other:
            loads.append(Load(link=self.other, point=self.other_point, force=-force))
        return Action(loads=loads, outputs=outputs, energy=energy)


@dataclass(frozen=True, kw_only=True)
class Cable(Spring):
    """A spring that only pulls. It is slack while its ends are nearer than its length."""

    table: ClassVar[str] = "cables"

    def check(self, world: World) -> None:
        super().check(world)
        if not self._is_elastic:
            raise InputError(f"cable {self.label!r} would hold nothing. Give it a stiffness.")
        rows = self.stiffness_table
        if rows and (rows[0] != (0, 0) or not _resists(rows)):
            raise InputError(
                f"cable {self.label!r} only pulls. Begin its stiffness_table with [0, 0], give no "
                "negative force, and end it level or rising."
            )

    def decor(self) -> Sequence[Decor]:
        return [Tie("line", self.link, self.point, self.other, self.other_point, self.length)]

    def pull(self, stretch: Scalar, rate: Scalar) -> tuple[Scalar, Scalar]:
        tension, energy = super().pull(stretch, rate)
        taut = stretch > 0
        return ca.if_else(taut, ca.fmax(tension, 0), 0), ca.if_else(taut, energy, 0)


def _resists(rows: Curve) -> bool:
    """Whether the curve has the sign of its argument everywhere, past its ends too."""
    x, y = np.transpose(rows)
    at_rest = float(value_at(rows, 0.0))
    rising_ends = y[1] >= y[0] and y[-1] >= y[-2]
    return bool(rising_ends and (x * y >= 0).all() and abs(at_rest) <= 1e-9 * np.abs(y).max())
