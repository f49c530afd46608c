"""`[clearance]`."""

from collections.abc import Mapping
from dataclasses import replace

from cosim.analysis.clearance.request import INTERFERENCES, LEAST, Request, Side, side
from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.robot.interface import Robot
from cosim.scenario.scenario import Bounds, Expectation


def read_clearance(top: Section, robot: Robot) -> tuple[Request | None, dict[str, str]]:
    """What to measure, and the units of the metrics that this gives."""
    if "clearance" not in top:
        for plant in top.table("expect"):
            expected = top.table("expect").table(plant)
            for name in (n for n in expected if n.endswith(LEAST) or n == INTERFERENCES):
                raise expected.error(name, "clearance is not measured. Add a [clearance] table.")
        return None, {}
    table, mechanism = top.table("clearance"), robot.drawn()
    table.only(["pairs", "ignore"])
    every = table.raw("pairs", "all") == "all"
    pairs = () if every else _pairs(table, "pairs", mechanism)
    if not every and not pairs:
        raise table.error("pairs", 'this names no pair. Name some, or give "all".')
    request = Request(pairs, _pairs(table, "ignore", mechanism))
    if not request.links(mechanism):
        raise table.error(
            None, "no two links with shapes move relative to each other. Give them visuals."
        )
    return request, request.metric_units(mechanism)


def without_interference(
    top: Section, expectations: Mapping[str, Expectation]
) -> dict[str, Expectation]:
    """Each plant that is judged is expected to have none, unless the scenario allows some."""
    for plant, expected in expectations.items():
        table = top.table("expect").table(plant)
        for name in (name for name in expected.metrics if name.endswith(LEAST)):
            if not isinstance(table.raw(name), dict):
                raise table.error(name, 'a value alone is an upper bound. Write { min = "2 mm" }.')
            if (low := expected.metrics[name].low) is not None and low <= 0:
                raise table.error(name, "parts that interfere are 0 apart. Give a min above 0.")
    return {
        plant: replace(each, metrics={INTERFERENCES: Bounds(None, 0.0), **each.metrics})
        for plant, each in expectations.items()
    }


def _pairs(table: Section, key: str, mechanism: Mechanism) -> tuple[tuple[Side, Side], ...]:
    listed, pairs = table.raw(key, []), []
    for pair in listed if isinstance(listed, list) else [listed]:
        if not isinstance(pair, list) or [type(name) for name in pair] != [str, str]:
            raise table.error(key, f'expected pairs such as [["arm", "cover"]], not {listed!r}.')
        with table.at(key):
            one, other = (side(mechanism, name) for name in pair)
        if one.link == other.link:
            raise table.error(key, f"{one.link!r} is on both sides of a pair. Name two links.")
        pairs.append((one, other))
    return tuple(pairs)
