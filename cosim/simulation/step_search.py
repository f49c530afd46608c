"""Finds a step that the engine can run a scenario with, by running it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.recording import Recording
from cosim.plants.analytic.plant import UNINTEGRABLE
from cosim.plants.analytic.stiffness import Mode, has_stiffness, quickest_mode
from cosim.plants.protocol import Halt, TooCoarse
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.timing import MOST_STEPS, SHORTEST_STEP, affordable, halved_to

# Runs a scenario in the engine, and gives what ended the run if that was early.
Attempt = Callable[[BuiltScenario], tuple[Recording, Halt | None]]

_MOST_TRIES = 4
_SAMPLES = 100  # of a run, at which its modes are found
# [s] Quicker modes defeat a model. It passes over a decay, but follows each swing of a vibration.
_QUICKEST_SWING, _QUICKEST_DECAY = 1e-5, 1e-12


def with_step(scenario: BuiltScenario, step: float | None) -> BuiltScenario:
    """The scenario held to this step, if one is given."""
    return replace(scenario, solver=scenario.solver.at(step)) if step else scenario


def workable_run(scenario: BuiltScenario, attempt: Attempt, advise: bool) -> Recording:
    """Run the engine, and again at shorter steps for as long as its step is too coarse.

    A step that the scenario states is kept. With `advise`, its run then names one that worked.
    """
    first, halt = attempt(scenario)
    if not (fault := _fault(scenario, first, halt)):
        return _accurate(scenario, attempt, first)
    cause, step = fault.cause, scenario.solver.step
    remedy = "shorten engine.step"
    for _ in range(_MOST_TRIES if scenario.solver.automatic or advise else 0):
        shorter = halved_to(step, min(fault.longest or step / 4, step / 2))
        if shorter < max(SHORTEST_STEP, scenario.setup.duration / MOST_STEPS):
            remedy += f", though the {shorter:.3g} s that it may need makes for a very long run"
            break
        step, finer = shorter, with_step(scenario, shorter)
        run, halt = attempt(finer)
        if fault := _fault(finer, run, halt):
            remedy = f"no step down to {step:.3g} s worked; shorten engine.step further"
        elif scenario.solver.automatic:
            run = replace(run, step_cause=f"at {scenario.solver.step * 1e3:g} ms {cause}")
            return _accurate(scenario, attempt, run)
        else:
            remedy = f"engine.step={step:.10g} was tried, and works"
            break
    stop = replace(first.stop, reason="step_too_coarse", detail=f"{cause}; {remedy}")
    return replace(first, stop=stop)


def with_stiff_cause(scenario: BuiltScenario, run: Recording) -> Recording:
    """A model's run that could not be integrated names the element or joint that is too quick."""
    if run.stop.detail == UNINTEGRABLE and (mode := _mode(scenario, run, [-1], _QUICKEST_SWING)):
        rings = mode.longest < mode.time / 4
        if mode.time < (_QUICKEST_SWING if rings else _QUICKEST_DECAY):
            detail = f"{mode.cause}, which is too quick to integrate; soften it, or make it rigid"
            return replace(run, stop=replace(run.stop, detail=detail))
    return run


def _accurate(scenario: BuiltScenario, attempt: Attempt, run: Recording) -> Recording:
    """Run again if an element grew much stiffer on the way, as a slack cable does once taut."""
    if not (run.step and scenario.solver.automatic):
        return run
    if not has_stiffness(scenario.engine_robot.mechanism):
        return run
    rows = np.unique(np.linspace(0, len(run.t) - 1, _SAMPLES).astype(int))
    if not (mode := _mode(scenario, run, rows, run.step / 2)):
        return run
    longest, cause = affordable(mode, scenario.setup.duration)
    if not max(SHORTEST_STEP, scenario.setup.duration / MOST_STEPS) <= longest < run.step:
        return run
    finer, _ = attempt(with_step(scenario, halved_to(run.step, longest)))
    return replace(finer, step_cause=f"during the run {cause}")


def resolving_step(scenario: BuiltScenario, run: Recording) -> float:
    """A step that follows the quickest mode of a model's run, which had no use for one."""
    rows = np.unique(np.linspace(0, len(run.t) - 1, _SAMPLES).astype(int))
    step = scenario.solver.step
    mode = _mode(scenario, run, rows, step)
    return halved_to(step, max(mode.longest, SHORTEST_STEP)) if mode else step


def _mode(scenario: BuiltScenario, run: Recording, rows: ArrayLike, step: float) -> Mode | None:
    robot = scenario.robot_of(run.plant)
    columns = [run[signal.name] for signal in (*robot.measurements, *robot.inputs)]
    return quickest_mode(robot, np.column_stack(columns)[np.asarray(rows)], step)


def _fault(scenario: BuiltScenario, run: Recording, halt: Halt | None) -> TooCoarse | None:
    """What made the step too coarse, if that ended the run."""
    if halt is None or halt.reason not in ("step_too_coarse", "diverged"):
        return None
    if isinstance(halt, TooCoarse) and halt.longest:
        return halt
    # The engine's forces are explicit: they overshoot past one time constant, and blow up past two.
    mode = _mode(scenario, run, [-1], scenario.solver.step)
    if mode and mode.time < scenario.solver.step / 1.5:
        longest, cause = affordable(mode, scenario.setup.duration)
        return TooCoarse(cause, longest)
    return halt if isinstance(halt, TooCoarse) else None
