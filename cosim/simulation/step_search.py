"""Finds a step that the engine can run a scenario with, by running it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from cosim.base.recording import Recording
from cosim.plants.analytic.plant import UNINTEGRABLE
from cosim.plants.analytic.stiffness import Mode, has_stiffness, quickest_mode
from cosim.plants.protocol import Halt, TooCoarse
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.timing import MOST_STEPS, SHORTEST_STEP, affordable, halved_to

# Runs a scenario in the engine, and gives what ended the run if that was early.
_Built = TypeVar("_Built", BuiltScenario, BuiltTeam)
Attempt: TypeAlias = Callable[[_Built], tuple[Recording, Halt | None]]

_MOST_TRIES = 4
_SAMPLES = 100  # of a run, at which its modes are found
# [s] Quicker modes defeat a model. It passes over a decay, but follows each swing of a vibration.
_QUICKEST_SWING, _QUICKEST_DECAY = 1e-5, 1e-12


def with_step(scenario: _Built, step: float | None) -> _Built:
    """The scenario held to this step, if one is given."""
    return scenario.solved_by(scenario.solver.at(step)) if step else scenario


def workable_run(scenario: _Built, attempt: Attempt[_Built], advise: bool) -> Recording:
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
        if shorter < max(SHORTEST_STEP, scenario.duration / MOST_STEPS):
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
    robots = {
        name: replace(own, stop=replace(stop, time=own.stop.time))
        if own.stop.reason == first.stop.reason
        else own
        for name, own in first.robots.items()
    }
    return replace(first, stop=stop, robots=robots)


def with_stiff_cause(scenario: BuiltScenario, run: Recording) -> Recording:
    """A model's run that could not be integrated names the element or joint that is too quick."""
    if run.stop.detail == UNINTEGRABLE and (mode := _mode(scenario, run, 1, _QUICKEST_SWING)):
        rings = mode.longest < mode.time / 4
        if mode.time < (_QUICKEST_SWING if rings else _QUICKEST_DECAY):
            detail = f"{mode.cause}, which is too quick to integrate; soften it, or make it rigid"
            return replace(run, stop=replace(run.stop, detail=detail))
    return run


def _accurate(scenario: _Built, attempt: Attempt[_Built], run: Recording) -> Recording:
    """Run again if an element grew much stiffer on the way, as a slack cable does once taut."""
    if not (run.step and scenario.solver.automatic):
        return run
    if not any(has_stiffness(each.engine_robot.mechanism) for each, _ in _parts(scenario, run)):
        return run
    if not (mode := _mode(scenario, run, _SAMPLES, run.step / 2)):
        return run
    longest, cause = affordable(mode, scenario.duration)
    if not max(SHORTEST_STEP, scenario.duration / MOST_STEPS) <= longest < run.step:
        return run
    finer, _ = attempt(with_step(scenario, halved_to(run.step, longest)))
    return replace(finer, step_cause=f"during the run {cause}")


def resolving_step(scenario: BuiltScenario, run: Recording) -> float:
    """A step that follows the quickest mode of a model's run, which had no use for one."""
    step = scenario.solver.step
    mode = _mode(scenario, run, _SAMPLES, step)
    return halved_to(step, max(mode.longest, SHORTEST_STEP)) if mode else step


def _parts(scenario: Built, run: Recording) -> list[tuple[BuiltScenario, Recording]]:
    if isinstance(scenario, BuiltTeam):
        return [(member, run.robots[name]) for name, member in scenario.members.items()]
    return [(scenario, run)]


def _mode(scenario: Built, run: Recording, samples: int, step: float) -> Mode | None:
    """The quickest at this many samples, spread back from the last."""
    modes = []
    for each, own in _parts(scenario, run):
        robot = each.robot_of(own.plant)
        rows = np.unique(np.linspace(len(own.t) - 1, 0, samples).astype(int))
        columns = [own[signal.name] for signal in (*robot.measurements, *robot.inputs)]
        modes.append(quickest_mode(robot, np.column_stack(columns)[rows], step))
    return min(filter(None, modes), key=lambda mode: mode.longest, default=None)


def _fault(scenario: Built, run: Recording, halt: Halt | None) -> TooCoarse | None:
    """What made the step too coarse, if that ended the run."""
    if halt is None or halt.reason not in ("step_too_coarse", "diverged"):
        return None
    if isinstance(halt, TooCoarse) and halt.longest:
        return halt
    # The engine's forces are explicit: they overshoot past one time constant, and blow up past two.
    mode = _mode(scenario, run, 1, scenario.solver.step)
    if mode and mode.time < scenario.solver.step / 1.5:
        longest, cause = affordable(mode, scenario.duration)
        return TooCoarse(cause, longest)
    return halt if isinstance(halt, TooCoarse) else None
