"""`[[changes]]`."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cosim.base.section import Section
from cosim.base.signals import Signal
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin, with_options
from cosim.scenario.changes import Change


def read_changes(top: Section, setup: Setup, controller: Plugin | None) -> tuple[Change, ...]:
    changes: list[Change] = []
    for table in top.tables("changes"):
        change = read_change(table, setup, controller)
        if changes and change.tick < changes[-1].tick:
            raise table.error("at", "this is before the change above it. List them in order.")
        changes.append(change)
    return tuple(changes)


def read_change(table: Section, setup: Setup, controller: Plugin | None) -> Change:
    table.only(["at", "controller", "offset", "manual"])
    at = table.number("at", "s", sign="non-negative")
    if at >= setup.duration:
        table.warn("at", f"{at:g} s is after the end of the run, so this has no effect.")
    change = Change(
        # Rounding in the clock must not put a change off by a whole period.
        tick=math.ceil(min(at, 2 * setup.duration) / setup.period - 1e-6),
        offset=_values(table, "offset", setup.robot.signals),
        manual=_values(table, "manual", setup.robot.inputs),
    )
    if controller is None:
        for key in ("controller", "offset"):
            if key in table:
                raise table.error(key, "there is no controller. Name one under [controller].")
    elif "controller" in table:
        retuned = with_options(controller, table.table("controller"))
        with table.at("controller"):
            retuned.build(setup=setup)
        change = replace(change, controller=retuned)
    return change


def _values(table: Section, key: str, signals: Sequence[Signal]) -> dict[str, float] | None:
    if key not in table:
        return None
    values, units = table.table(key), {signal.name: signal.unit for signal in signals}
    values.only(units, "signal")
    return {name: values.number(name, units[name]) for name in values}
