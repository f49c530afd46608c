"""How close the links of a mechanism come to each other."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from cosim.base.summaries import some
from cosim.base.units import show

PRECISION = 1e-4  # [m] a distance that is less certain than this says so


@dataclass(frozen=True)
class Approach:
    """Two links at their closest or, if they interfere, where they first touch."""

    links: tuple[str, str]
    parts: tuple[str, str]  # the closest of each link's shapes
    distance: float  # [m] 0 if they touch, cross, or one is inside the other
    at_least: float  # [m] proven for every pose searched
    points: tuple[tuple[float, ...], ...]  # [m] one on each, in the first link's frame
    joints: Mapping[str, float]  # [rad or m] the positions of those between the two
    time: float | None = None  # [s] in a run
    slides: tuple[str, ...] = ()  # those of `joints` that are prismatic

    @property
    def subject(self) -> str:
        return " and ".join(self.links)

    @property
    def interferes(self) -> bool:
        return self.distance == 0

    @property
    def is_proven(self) -> bool:
        return self.interferes or self.at_least > max(self.distance - PRECISION, 0.0)

    @property
    def pose(self) -> str:
        return ", ".join(
            f"{name} {show(round(position, 6) + 0.0, 'm' if name in self.slides else 'rad', 4)}"
            for name, position in self.joints.items()
        )

    @property
    def size(self) -> str:
        if self.interferes:
            return "interference"
        found = show(self.distance, "m", 4)
        return found if self.is_proven else f"{found} (proven: {show(self.at_least, 'm')})"


@dataclass(frozen=True)
class Omission:
    """What was not measured between two links, and why."""

    links: tuple[str, str]
    reason: str


@dataclass(frozen=True)
class Clearance:
    """`pairs` has the closest first."""

    pairs: tuple[Approach, ...]
    left_out: tuple[Omission, ...] = ()
    shapeless: tuple[str, ...] = ()  # links that have mass, but nothing to measure

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.left_out:
            names = some((" and ".join(omitted.links) for omitted in self.left_out), 4)
            found.append(
                f"clearance leaves out some or all of: {names}. The report and the JSON say what "
                "and why."
            )
        if self.shapeless:
            found.append(f"clearance leaves out links without a shape: {some(self.shapeless, 4)}.")
        if not self.pairs:
            found.append("no clearance was measured, since no pair of links is left.")
        return found

    def summary(self) -> dict[str, Any]:
        return asdict(self)
