"""The results of a comparison, each with its letter, colour and difference from the first."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_uppercase

from cosim.base.markup import Html, tag
from cosim.base.plotting.palette import RIVALS
from cosim.results.differences import RunDifference, run_differences
from cosim.results.result import Result

_NOISE = 1e-6  # in SI units: a micrometre, or a microradian


@dataclass(frozen=True, eq=False)
class Entry:
    letter: str
    name: str
    colour: str
    result: Result
    differences: list[RunDifference]  # none for the first

    @property
    def chip(self) -> Html:
        return tag("b", self.letter, class_="chip", style=f"background: {self.colour}")

    def line(self, plant: str) -> str:
        """The name of one of its plants on the shared board."""
        return f"{self.letter} {plant}"


def entries(results: Mapping[str, Result]) -> list[Entry]:
    first = next(iter(results.values()))
    return [
        Entry(
            ascii_uppercase[number % 26] + (str(number // 26) if number >= 26 else ""),
            name,
            RIVALS[number % len(RIVALS)].colour,
            result,
            run_differences(first, result) if number else [],
        )
        for number, (name, result) in enumerate(results.items())
    ]


def difference_name(signal: str) -> str:
    return f"difference in {signal}"


def moved(first: Entry, entry: Entry) -> list[str]:
    """The signals that differ, most telling first. Noise counts only if nothing else differs."""
    lead = entry.differences[0]
    inputs = (signal.name for signal in lead.old.with_role("input") if signal.name in lead.gaps)
    names = dict.fromkeys([*telling(first, entry), *inputs, *lead.gaps])
    beyond = ([name for name in names if lead.gaps[name].max > floor] for floor in (_NOISE, 0.0))
    return next(filter(None, beyond), [])


def telling(first: Entry, entry: Entry) -> list[str]:
    """The signals that tell the robot's story.

    Of a team's, each such signal is that of the robot in which it changed most.
    """
    result, gaps = first.result, entry.differences[0].gaps
    names = [
        name for name in ("position", *result.featured) if "." not in name or not result.robots
    ]
    own = (["position", *robot.featured] for robot in result.robots.values())
    for signal in dict.fromkeys(signal for signals in own for signal in signals):
        each = [name for robot in result.robots if (name := f"{robot}.{signal}") in gaps]
        names += sorted(each, key=lambda name: -gaps[name].max)[:1]
    return [name for name in dict.fromkeys(names) if name in gaps][:8] or list(gaps)[:4]
