"""`[steered]`, which a live run writes into the scenario that repeats it."""

from collections.abc import Mapping

from cosim.base.section import Section
from cosim.scenario.scenario import Expectation, Steered


def read_steered(top: Section, duration: float) -> Steered | None:
    if "steered" not in top:
        return None
    table = top.table("steered")
    table.only(["original_duration", "horizon"])
    original = table.number("original_duration", "s", duration, "positive")
    return Steered(original, is_judged=abs(original - duration) < 1e-9 * duration)


def for_any_duration(expectations: Mapping[str, Expectation]) -> dict[str, Expectation]:
    """Of what was written for another duration, only that nothing goes wrong still holds."""
    return {
        plant: Expectation(expected.stops, {})
        for plant, expected in expectations.items()
        if expected.stops == ("finished",)
    }
