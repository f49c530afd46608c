"""Loads, runs and linearises a benchmark problem, by the same route as a user's scenario."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cosim.base.recording import Recording
from cosim.plants.analytic.linearisation import LinearModel
from cosim.robot.measurements import starting_point
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import Overrides, load_scenario
from cosim.simulation.loop import simulate

FOLDER = Path(__file__).parent / "problems"
_DELAY = 0.1  # [s] between the samples that stand for a state; short of half of any period


class UnfinishedError(Exception):
    """A plant gave no result."""


def load(
    problem: str, overrides: Overrides | None = None, for_engine: bool = False
) -> BuiltScenario:
    return load_scenario(FOLDER / f"{problem}.toml", overrides, for_engine)


def finished(scenario: BuiltScenario, plant: str) -> Recording:
    run = simulate(scenario, plant)
    if run.stop.reason != "finished":
        raise UnfinishedError(f"{run.stop.reason} at {run.stop.time:g} s: {run.stop.detail}")
    return run


def engine_runs(problem: str, overrides: Overrides | None = None) -> list[Recording]:
    """The engine's runs at the scenario's step, at half of it and at a quarter."""
    scenario = load(problem, overrides, for_engine=True)
    solver = scenario.solver
    return [
        finished(replace(scenario, solver=replace(solver, step=solver.step / parts)), ENGINE)
        for parts in (1, 2, 4)
    ]


def straight_running(
    scenario: BuiltScenario, speed: float, prefer: Sequence[str] = ()
) -> LinearModel:
    """The exact model, linearised about rolling upright at this speed [m/s]."""
    model = scenario.setup.model("exact")
    return model.linearize(model.balance(starting_point(scenario.robot, {"speed": speed})), prefer)


def observed_eigenvalues(run: Recording, angles: Sequence[str]) -> NDArray[np.complex128]:
    """Two eigenvalues per angle, from the linear map that best advances a small free motion."""
    period = float(run.t[1])
    delay = round(_DELAY / period)
    # The first samples are left out, since the contacts settle in them.
    samples = np.column_stack([run[name] for name in angles])[delay:]
    states = np.hstack([samples[:-delay], samples[delay:]])
    # Centring removes a constant lean, such as that of a slow steady turn.
    before, after = (part - part.mean(axis=0) for part in (states[:-delay], states[delay:]))
    advance = np.linalg.lstsq(before, after, rcond=None)[0]
    multipliers = np.linalg.eigvals(advance).astype(np.complex128)
    return np.asarray(np.log(multipliers) / (delay * period), np.complex128)
