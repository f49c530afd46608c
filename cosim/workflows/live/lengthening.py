"""A live run's scenario with another end: the furthest it may have, and the one it had."""

import math
from typing import Any

from cosim.base.errors import InputError
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.team import build_any

LONGEST = 1800.0  # [s]
MOST_VALUES = 1e7  # in one plant's recording, which then takes 80 MB
_OTHER_COLUMNS = 20  # inputs, diagnostics and the path


def lengthened(scenario: Built, plant: str) -> Built:
    """As long as memory allows, or as the path and the controller do, if that is less."""
    members = _members(scenario)
    per_second = sum(m.sample_rate * (len(m.robot.measurements) + _OTHER_COLUMNS) for m in members)
    longest = min(LONGEST, MOST_VALUES / per_second)
    reason = "it is already as long as a live run can hold."
    while (end := _rounded(longest)) > scenario.duration:
        try:
            return rebuilt(scenario, as_steered(scenario, scenario, {}, end), plant)
        except InputError as error:
            reason, longest = f"at {end:g} s, {error}", longest / 2
    raise InputError(f"{scenario.name} cannot go on past its {scenario.duration:g} s: {reason}")


def as_steered(planned: Built, laid_out: Built, added: dict[str, Any], end: float) -> Scenario:
    """`planned` with these keys added, ending at `end` [s], with the path that `laid_out` has."""
    earlier, horizon = _members(planned)[0].steered, _members(laid_out)[0].setup.duration
    steered = {"original_duration": earlier.original_duration if earlier else planned.duration}
    if horizon > end:
        steered["horizon"] = horizon
    keys = added | {"steered": steered} | ({} if end == planned.duration else {"duration": end})
    return planned.spec.changed(keys)


def rebuilt(planned: Built, spec: Scenario, plant: str) -> Built:
    """With the step of `planned`, since a long run would be given a coarser one."""
    return build_any(spec, plant == ENGINE).solved_by(planned.solver)


def _members(scenario: Built) -> list[BuiltScenario]:
    return list(scenario.members.values()) if isinstance(scenario, BuiltTeam) else [scenario]


def _rounded(seconds: float) -> float:
    """Down to two digits."""
    last_digit = 10.0 ** (math.floor(math.log10(seconds)) - 1)
    return round(math.floor(seconds / last_digit + 1e-9) * last_digit, 9)
