"""Holding a path at its longest pause, for a scenario that ends with its loop open."""

from dataclasses import replace

import numpy as np

from cosim.robot.reference import Reference
from cosim.scenario.scenario import BuiltScenario


class Paused(Reference):
    """A path that stays where it is from some time on."""


def at_longest_pause(scenario: BuiltScenario) -> BuiltScenario | None:
    """The scenario cut short at the end of that pause, if there is one away from the path's end."""
    if (path := scenario.setup.reference) is None:
        return None
    still = np.abs(np.diff(path.table, axis=0)).max(axis=1) < 1e-12
    still &= np.abs(path.table[1:] - path.table[-1]).max(axis=1) > 1e-9
    starts, ends = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2).T
    if not len(ends):
        return None
    tick = int(ends[(ends - starts).argmax()])
    shorter = replace(scenario.setup, duration=tick / scenario.rate)
    return paused(replace(scenario, ticks=tick, setup=shorter), tick)


def paused(scenario: BuiltScenario, tick: int) -> BuiltScenario:
    setup = scenario.setup
    if (path := setup.reference) is None:
        return scenario
    rows = np.minimum(np.arange(scenario.ticks + 1), tick)
    held = Paused({name: path[name][rows] for name in path.names}, setup.period)
    return replace(scenario, setup=replace(setup, reference=held))
