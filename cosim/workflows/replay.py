"""Gives a model the engine's inputs, so that feedback cannot hide the model's errors."""

import math
from collections.abc import Mapping

import numpy as np

from cosim.analysis.gaps import POSITION, differences, gap_of, gap_units
from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.plants.analytic.plant import ModelPlant
from cosim.plants.protocol import Halt
from cosim.results.horizon import Horizon, Stretch
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import model_plant
from cosim.workflows.restart import Projection, delivered_in


def check_interval(scenario: BuiltScenario, interval: float) -> None:
    period = scenario.setup.period
    number = isinstance(interval, int | float) and not isinstance(interval, bool)
    if not (number and math.isfinite(interval) and interval >= period * (1 - 1e-9)):
        raise InputError(
            f"--replay {interval}: give the seconds between restarts, at least the control "
            f"period of {period:g} s."
        )


def replay(scenario: BuiltScenario, model: str, engine: Recording, interval: float) -> Horizon:
    """The interval is rounded to whole control periods, and is at most the engine's run."""
    check_interval(scenario, interval)
    robot, every, periods = scenario.robot, scenario.sampling.per_period, len(engine.t) - 1
    period = scenario.setup.period / every  # between samples
    stride = every * max(1, round(min(interval / scenario.setup.period, periods / every)))
    names = [signal.name for signal in robot.measurements]
    truth = np.column_stack([engine[name] for name in names])
    inputs = delivered_in(scenario, engine)
    plant = model_plant(scenario, model, period)
    project = Projection(robot) if model == "exact" else np.asarray
    # A model that can slip restarts as the engine is; an ideal one as if it had just gripped.
    kinds = () if scenario.ideal_contact else ("slip", "lift_off")
    loose = [event for event in engine.events if event.kind in kinds]
    lender, tolerances = _tolerances(scenario, model)

    units = gap_units(robot, model)
    # Body rates cost a conversion in every stretch, so they are compared only where judged.
    wanted = [name for name in (POSITION, *names, *tolerances) if name in units]

    samples: list[int] = []
    stretches, errors = [], []
    for first in range(0, periods, stride):
        slips = any(event.start <= engine.t[first] <= event.end for event in loose)
        plant.reset(robot.reading((truth[first] if slips else project(truth[first])).tolist()))
        rows, stop = driven_by(plant, inputs[first : first + stride])
        error = differences(robot, rows[:, : len(names)], truth[first : first + len(rows)], wanted)
        stretches.append(_stretch(first * period, period, error, tolerances, stop))
        # A restart shares its instant with the end of the stretch before, which says more.
        repeated = int(bool(samples) and samples[-1] == first)
        samples += range(first + repeated, first + len(rows))
        errors.append({name: values[repeated:] for name, values in error.items()})
    gaps = {}
    for name in dict.fromkeys([POSITION, *robot.featured, *wanted]):
        if errors and name in errors[0]:
            values = np.concatenate([error[name] for error in errors])
            gaps[name] = gap_of(units[name], engine.t[samples], values, tolerances.get(name))
    return Horizon(model, stride * period, gaps, tuple(stretches), lender)


def driven_by(plant: ModelPlant, inputs: Array) -> tuple[Array, str | None]:
    """The outputs before and after each row of inputs, and why the plant stopped, if it did."""
    rows = [plant.observe()]
    try:
        for held in inputs.tolist():
            plant.advance(held)
            rows.append(plant.observe())
    except Halt as halt:
        return np.array(rows), halt.detail
    return np.array(rows), None


def _stretch(
    start: float,
    period: float,
    errors: Mapping[str, Array],
    tolerances: Mapping[str, float],
    stop: str | None,
) -> Stretch:
    breaches = [
        (int(sample), -abs(errors[name][sample]) / limit, name)
        for name, limit in tolerances.items()
        for sample in np.flatnonzero(~(np.abs(errors[name]) <= limit))[:1]
    ]
    if breaches:
        sample, _, name = min(breaches)
        return Stretch(start, max(sample - 1, 0) * period, signal=name)
    return Stretch(start, (len(next(iter(errors.values()))) - 1) * period, stop=stop)


def _tolerances(scenario: BuiltScenario, model: str) -> tuple[str | None, dict[str, float]]:
    """The model's own, or else those of its nearest neighbour. Inputs cannot differ here."""
    usable = gap_units(scenario.robot, model).keys() - {s.name for s in scenario.robot.inputs}
    rung = scenario.models.index
    for lender in sorted(scenario.models, key=lambda other: abs(rung(other) - rung(model))):
        stated = scenario.tolerances.get(lender, {})
        if limits := {name: limit for name, limit in stated.items() if name in usable}:
            return lender, limits
    return None, {}
