"""Gives a model the logged inputs, and restarts it from the log before it can diverge."""

from collections.abc import Mapping

import numpy as np

from cosim.analysis.gaps import POSITION, gap_of, gap_units
from cosim.base.recording import LOG
from cosim.logs.log import Channel, Log
from cosim.results.horizon import Horizon, Stretch
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import model_plant
from cosim.workflows.against_log.drive import commands
from cosim.workflows.against_log.gaps import errors
from cosim.workflows.against_log.state import LoggedState
from cosim.workflows.replay import driven_by
from cosim.workflows.restart import Projection, delivered


def replay(scenario: BuiltScenario, model: str, log: Log, interval: float) -> Horizon:
    """What the log does not show, such as a motor's current, carries on through each restart."""
    robot, period = scenario.robot, scenario.setup.period
    periods = min(scenario.ticks, int(log.duration / period + 1e-6))
    stride = max(1, min(round(interval / period), periods))
    names, state = [signal.name for signal in robot.measurements], LoggedState(robot, log)
    inputs = delivered(scenario, commands(scenario, log))[:periods]
    plant = model_plant(scenario, model, period)
    project = Projection(robot) if model == "exact" else np.asarray
    units = {POSITION: "m"} | gap_units(robot, model)
    lender = model if scenario.log_tolerances.get(model) else "exact"
    usable = {POSITION, *names} & units.keys()
    tolerances = {n: v for n, v in scenario.log_tolerances.get(lender, {}).items() if n in usable}

    carried = dict(scenario.setup.start)
    stretches, parts = [], []
    for first in range(0, periods, stride):
        begun = carried | state(first * period)
        plant.reset(robot.reading(project(np.array([begun[name] for name in names])).tolist()))
        rows, stop = driven_by(plant, inputs[first : first + stride])
        rows, t = (
            rows[:, : len(names)],
            np.arange(first, first + len(rows), dtype=np.float64) * period,
        )
        if not stop:
            carried = dict(zip(names, rows[-1].tolist(), strict=True))
        found = errors(robot, t, rows, log.measured, units)
        stretches.append(_stretch(t[0], t[-1], found, tolerances, stop))
        # A restart shares its instant with the end of the stretch before, which says more.
        later = {name: each.t > t[0] + 1e-9 for name, each in found.items()}
        parts.append({n: (each.t[later[n]], each.values[later[n]]) for n, each in found.items()})
    gaps = {}
    for name in dict.fromkeys([POSITION, *robot.featured, *names]):
        if pieces := [part[name] for part in parts if name in part and len(part[name][0])]:
            t, values = np.hstack(pieces)
            gaps[name] = gap_of(units[name], t, values, tolerances.get(name))
    told = tuple(stretches) if gaps else ()
    return Horizon(model, stride * period, gaps, told, lender if tolerances else None, LOG)


def _stretch(
    start: float,
    end: float,
    found: Mapping[str, Channel],
    tolerances: Mapping[str, float],
    stop: str | None,
) -> Stretch:
    breaches = [
        (float(found[name].t[row - 1]) if row else start, name)
        for name, limit in tolerances.items()
        if name in found
        for row in np.flatnonzero(~(np.abs(found[name].values) <= limit))[:1]
    ]
    if breaches:
        until, name = min(breaches)
        return Stretch(float(start), float(max(until - start, 0.0)), signal=name)
    return Stretch(float(start), float(end - start), stop=stop)
