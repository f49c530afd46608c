"""A live run's scenario with another end: the furthest it may have, and the one it had."""

import math
import time
from contextlib import suppress
from typing import Any

from cosim.base.errors import InputError
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.team import build_any

LONGEST = 1800.0  # [s]
MOST_VALUES = 1e7  # in one plant's recording, which then takes 80 MB
_SHORTEST = 10.0  # [s]
_PATIENCE = 0.7  # [s] of building that the added length may cost, before it is lengthened no more
_OTHER_COLUMNS = 20  # inputs, diagnostics and the path


def lengthened(scenario: Built, plant: str) -> Built:
    """As long as memory allows, unless the path or the controller refuses, or plans slowly."""
    members = _members(scenario)
    per_second = sum(m.sample_rate * (len(m.robot.measurements) + _OTHER_COLUMNS) for m in members)
    longest = _rounded(min(LONGEST, MOST_VALUES / per_second))
    refusal = f"{scenario.name} cannot go on past its {scenario.duration:g} s"
    if longest <= scenario.duration:
        raise InputError(f"{refusal}: it is already as long as a live run can hold.")
    end, longer, costs = max(_SHORTEST, 2 * scenario.duration), None, []
    # In stages, since some controllers plan the whole run when they are built.
    while True:
        end, began = min(_rounded(end), longest), time.thread_time()
        try:
            longer = _tried(rebuilt(scenario, as_steered(scenario, scenario, {}, end), plant))
        except InputError as error:
            if longer is None:
                raise InputError(f"{refusal}: at {end:g} s, {error}") from None
            return longer
        costs.append(time.thread_time() - began)
        if end == longest or costs[-1] - min(costs) > _PATIENCE:
            return longer
        end *= 3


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


def _tried(scenario: Built) -> Built:
    """Reading a scenario does not build a user's own controller, which may refuse it."""
    for each in dict.fromkeys([scenario, *_members(scenario)]):
        controller = each.controller and each.controller.build(setup=each.setup)
        if callable(close := getattr(controller, "close", None)):
            with suppress(Exception):  # the run itself reports that
                close()
    return scenario


def _members(scenario: Built) -> list[BuiltScenario]:
    return list(scenario.members.values()) if isinstance(scenario, BuiltTeam) else [scenario]


def _rounded(seconds: float) -> float:
    """Down to two digits."""
    last_digit = 10.0 ** (math.floor(math.log10(seconds)) - 1)
    return round(math.floor(seconds / last_digit + 1e-9) * last_digit, 9)
