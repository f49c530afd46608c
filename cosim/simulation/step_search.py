"""Finds a step that the engine can run a scenario with, by running it."""

from collections.abc import Callable
from dataclasses import replace

from cosim.base.recording import Recording
from cosim.plants.analytic.stiffness import damping_cause, fastest_decay
from cosim.plants.protocol import Halt, TooCoarse
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.timing import SHORTEST_STEP, halved_to

# Runs a scenario in the engine, and gives what ended the run if that was early.
Attempt = Callable[[BuiltScenario], tuple[Recording, Halt | None]]

_MOST_TRIES = 4
_MOST_STEPS = 2e7  # in one run, which takes minutes


def with_step(scenario: BuiltScenario, step: float | None) -> BuiltScenario:
    """The scenario held to this step, if one is given."""
    return replace(scenario, solver=scenario.solver.at(step)) if step else scenario


def workable_run(scenario: BuiltScenario, attempt: Attempt, advise: bool) -> Recording:
    """Run the engine, and again at shorter steps for as long as its step is too coarse.

    A step that the scenario states is kept. With `advise`, its run then names one that worked.
    """
    first, halt = attempt(scenario)
    if not (fault := _fault(scenario, first, halt)):
        return first
    cause, step = fault.cause, scenario.solver.step
    remedy = "shorten engine.step"
    for _ in range(_MOST_TRIES if scenario.solver.automatic or advise else 0):
        shorter = halved_to(step, min(fault.longest or step / 4, step / 2))
        if shorter < max(SHORTEST_STEP, scenario.setup.duration / _MOST_STEPS):
            remedy += f", though the {shorter:.3g} s that it may need makes for a very long run"
            break
        step, finer = shorter, with_step(scenario, shorter)
        run, halt = attempt(finer)
        if fault := _fault(finer, run, halt):
            remedy = f"no step down to {step:.3g} s worked; shorten engine.step further"
        elif scenario.solver.automatic:
            return replace(run, step_cause=f"at {scenario.solver.step * 1e3:g} ms {cause}")
        else:
            remedy = f"engine.step={step:.10g} was tried, and works"
            break
    stop = replace(first.stop, reason="step_too_coarse", detail=f"{cause}; {remedy}")
    return replace(first, stop=stop)


def with_stiff_joint(scenario: BuiltScenario, run: Recording) -> Recording:
    """A model's run that diverged names the joint, if damping made it too stiff to integrate."""
    if run.stop.reason == "diverged":
        decay = fastest_decay(scenario.robot_of(run.plant).mechanism, run.configuration[-1, 7:])
        if decay and decay.time < 1e-6:
            detail = (
                f"{damping_cause(decay)}, which is too stiff to integrate; lock it, or damp it less"
            )
            return replace(run, stop=replace(run.stop, detail=detail))
    return run


def _fault(scenario: BuiltScenario, run: Recording, halt: Halt | None) -> TooCoarse | None:
    """What made the step too coarse, if that ended the run."""
    if halt is None or halt.reason not in ("step_too_coarse", "diverged"):
        return None
    if isinstance(halt, TooCoarse) and halt.longest:
        return halt
    # PyBullet's damping is explicit: it overshoots past one time constant, and blows up past two.
    decay = fastest_decay(scenario.engine_robot.mechanism, run.configuration[-1, 7:])
    if decay and decay.time < scenario.solver.step / 1.5:
        return TooCoarse(damping_cause(decay), decay.time)
    return halt if isinstance(halt, TooCoarse) else None
