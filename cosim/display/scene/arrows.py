"""Forces as marks in the world: their kinds, and the scales that they are drawn to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.display.scene.site import Site
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.rotor import Rotor
from cosim.mechanism.world import GRAVITY

Shape = Literal["arrow", "moment", "ring", "span"]

WEIGHT_LENGTH = 0.8  # of the robot's size


class Kind(NamedTuple):
    title: str
    colour: str


KINDS = {
    "contact": Kind("Contact", "#009e73"),
    "thrust": Kind("Thrust", "#1f8fd6"),
    "loads": Kind("Reaction loads", "#8e44ad"),
    "clearance": Kind("Clearance", "#d52800"),
}


@dataclass(frozen=True, eq=False)
class Mark:
    """A place and a vector in the world for each frame, NaN where there is none.

    An "arrow" is a force [N] and a "moment" is in N m. A "ring" is a force [N] of which only the
    size is known: it lies round the vector, whose length is its radius. A "span" is a distance [m].
    """

    kind: str
    shape: Shape
    name: str  # of its link, actuator or joint
    places: Array
    vectors: Array
    text: str = ""  # written in place of its size

    @property
    def unit(self) -> str:
        return {"moment": "N m", "span": "m"}.get(self.shape, "N")

    @property
    def sizes(self) -> Array:
        return np.asarray(np.linalg.norm(self.vectors, axis=1))

    @property
    def group(self) -> tuple[bool, str]:
        """Contact and thrust share a scale, so that they can be seen to balance."""
        return self.kind == "loads", self.unit


@dataclass(frozen=True)
class Scales:
    """A mark `length` [m] long stands for the value of its group."""

    length: float
    values: Mapping[tuple[bool, str], float]

    def of(self, mark: Mark) -> float:
        """The length [m] of one of its units."""
        return 1.0 if mark.shape == "span" else self.length / self.values[mark.group]

    def phrase(self, marks: Sequence[Mark]) -> str:
        groups = dict.fromkeys(mark.group for mark in marks if mark.shape != "span")
        values = " or ".join(show(self.values[group], group[1]) for group in groups)
        return f"{show(self.length, 'm')} is {values}" if groups else "to scale"


def scales_for(marks: Sequence[Mark], site: Site) -> Scales:
    """Round scales, at which the usual largest of a group is a little shorter than the robot."""
    size = site.size
    weight = GRAVITY * max(layout.mechanism.mass for layout in site.robots.values())
    length, values = _rounded(WEIGHT_LENGTH * size), {}
    for group in {mark.group for mark in marks}:
        largest = np.nan_to_num([mark.sizes for mark in marks if mark.group == group]).max(axis=0)
        acting = largest[largest > 0]
        # A blow would dwarf all else, and rounding errors are not magnified into forces.
        usual = float(np.quantile(acting, 0.9, method="lower")) if len(acting) else 0.0
        least = 1e-3 * (weight or 1.0) * (size if group[1] == "N m" else 1.0)
        if group == (False, "N") and site.world.floating:
            least = weight or least  # which contact and thrust carry between them
        values[group] = _rounded(max(usual, least) * length / (WEIGHT_LENGTH * size))
    return Scales(length, values)


def thrust_of(actuator: Thruster | Rotor, signals: Recording | Mapping[str, float]) -> Array | None:
    """Its force [N] along its direction, after any lag or imperfection. None if not recorded."""
    name = actuator.name
    if isinstance(actuator, Rotor) and f"{name}_thrust" in signals:
        return np.asarray(signals[f"{name}_thrust"])
    ends = ("level",) if actuator.lag else ("command_applied", "command")
    for signal in (f"{name}_{end}" for end in ends):
        if signal in signals:
            level = np.asarray(signals[signal])
            if isinstance(actuator, Rotor):
                return np.asarray(actuator.thrust_at(1.0) * level * np.abs(level))
            return np.asarray(actuator.force * level)
    return None


def _rounded(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return min((decade * step for step in (1, 2, 5, 10)), key=lambda c: abs(math.log(c / value)))
