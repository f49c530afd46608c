"""A built scenario's margins: from its linearised loop, or from a measured response."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cosim.analysis.loop_response import LoopMargins, LoopResponse, margins_of
from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import Progress
from cosim.simulation.plants import check_plant
from cosim.workflows.margins.injection import SLOWEST_GROWTH, Unmeasurable, measure_loops
from cosim.workflows.margins.linear_loop import LEAST_GAIN
from cosim.workflows.margins.linearised import Linearised, NoMargins, linearised
from cosim.workflows.margins.pause import at_longest_pause
from cosim.workflows.margins.pulses import NotLinear
from cosim.workflows.margins.result import Agreement, Margins, Status
from cosim.workflows.margins.tables import verdict

DECIBELS, DEGREES = 0.2, 1.0  # within which two responses agree


def margins_in(
    scenario: BuiltScenario,
    plant: str = "exact",
    measure: bool = False,
    progress: Progress | None = None,
) -> Margins:
    """The engine is always measured, and set beside the linearised loop of `exact`."""
    require("control", "control")
    check_plant(scenario, plant)
    if scenario.controller is None or not scenario.robot.inputs:
        raise InputError(f"{scenario.name} has no loop. Give it a [controller] and an actuator.")
    found = _examined(scenario, plant, measure or plant == ENGINE, progress)
    if found.status == "open" and (held := at_longest_pause(scenario)):
        found = _examined(held, plant, measure or plant == ENGINE, progress)
        note = (
            "the loop is open at the scenario's end, so its path was held where it pauses, at "
            f"{held.setup.duration:g} s."
        )
        found = replace(found, warnings=(*found.warnings, note))
    return replace(found, warnings=(*scenario.warnings, *found.warnings))


def _examined(
    scenario: BuiltScenario, plant: str, measure: bool, progress: Progress | None
) -> Margins:
    model = "exact" if plant == ENGINE else plant
    found = Margins(
        scenario=scenario.name,
        plant=plant,
        status="failed",
        verdict="",
        period=scenario.setup.period,
    )
    try:
        if model not in scenario.models:
            raise NotLinear("it has no such model")
        found = _with_model(found, scenario, model, linearised(scenario, model, progress))
    except NoMargins as refusal:
        # The engine may hold where a model does not. Neither has margins without a steady task.
        creeping = bool(refusal.poles) and refusal.poles[0].real < SLOWEST_GROWTH
        if model == plant or creeping or refusal.status in ("unsteady", "open"):
            return replace(_refused(found, refusal.status, str(refusal)), poles=refusal.poles)
        found = replace(found, warnings=(str(refusal),))
    except Unmeasurable as refusal:
        return _refused(found, "failed", str(refusal))
    except NotLinear as reason:
        note = f"the loop cannot be linearised on {model}, since {reason}. It was measured instead."
        found, measure = replace(found, warnings=(note,)), True
    if measure:
        try:
            found = _with_measurement(found, scenario, progress)
        except Unmeasurable as refusal:
            status: Status = "open" if refusal.reason == "saturated" else refusal.reason
            return _refused(replace(found, method="measured"), status, str(refusal))
    if not found.loops:
        cause = "no command answers a signal added to it. The controller has no feedback here."
        return _refused(found, "open", f"the loop is open on {plant}: {cause}")
    return replace(found, status="stable", verdict=verdict(found.loops))


def _refused(found: Margins, status: Status, reason: str) -> Margins:
    text = f"No margins: {reason}"
    return replace(found, status=status, verdict=text, loops={}, responses={})


def _with_model(found: Margins, scenario: BuiltScenario, model: str, linear: Linearised) -> Margins:
    loop, names = linear.loop, [signal.name for signal in scenario.robot.inputs]
    closed = {name: index for index, name in enumerate(names) if loop.responds(index)}
    responses = {name: loop.response(index, name, model) for name, index in closed.items()}
    loops = {name: _resolved(response, linear.error) for name, response in responses.items()}
    warnings = [
        f"{name} stays at a limit, so its loop is open. The other margins hold only while it does."
        if name in linear.saturated
        else f"no feedback reaches {name}, so it has no margins."
        for name in names
        if name not in closed
    ]
    if linear.drifts:
        warnings.append(
            f"the motion drifts: within seconds, its response changes by {linear.error:.0%}. The "
            f"margins are those at {linear.time:.3g} s. Try other durations."
        )
    slowest = math.pi / (loop.period * loop.cycle)
    for name, index in closed.items():
        fastest = max([loops[name].gain_margin_frequency or 0, *loops[name].crossovers])
        if loop.cycle > 1 and not loop.is_slow(index) and fastest > slowest / 3:
            warnings.append(
                f"the loop at {name} mixes sampling rates, and acts near the slowest one's Nyquist "
                "frequency. Its margins leave out aliasing, so confirm them by a run."
            )
    return replace(
        found,
        time=linear.time,
        loops=loops,
        responses=responses,
        model_loops=loops,
        model_responses=responses,
        poles=loop.poles(),
        steps={name: loop.step(index) for name, index in closed.items()},
        linearity=linear.error,
        warnings=(*warnings, *_hidden_by_small_signals(scenario)),
    )


def _resolved(response: LoopResponse, error: float) -> LoopMargins:
    """Where |L| is huge or tiny its phase is rounding, and a crossover there means nothing."""
    margins = margins_of(response)
    if (margins.lower_gain_margin or 0) < max(LEAST_GAIN, error):
        # A rough linear loop's response is cut off where a lower margin could still lie.
        lower = None if error > LEAST_GAIN and response.frequencies[0] else 0.0
        margins = replace(margins, lower_gain_margin=lower, lower_gain_margin_frequency=None)
    if (margins.gain_margin or 0) > 1e6:
        margins = replace(margins, gain_margin=math.inf, gain_margin_frequency=None)
    return margins


def _hidden_by_small_signals(scenario: BuiltScenario) -> Iterator[str]:
    if any(flaw.rate_limit < math.inf for flaw in scenario.imperfections.values()):
        yield "a small signal never meets a rate limit. A large one does, and has less margin."


def _with_measurement(
    found: Margins, scenario: BuiltScenario, progress: Progress | None
) -> Margins:
    measured = measure_loops(scenario, found.plant, progress=progress)
    models = found.model_responses
    return replace(
        found,
        method="measured",
        time=measured.start,
        responses=measured.responses,
        loops={name: margins_of(response) for name, response in measured.responses.items()},
        agreement={
            name: agreement(response, models[name])
            for name, response in measured.responses.items()
            if name in models
        },
        warnings=tuple(dict.fromkeys((*found.warnings, *measured.warnings))),
    )


def agreement(measured: LoopResponse, model: LoopResponse) -> Agreement:
    """Up to the first line that differs by more than the bars plus twice its own uncertainty."""
    expected = model.at(measured.frequencies)
    errors = np.zeros(len(expected)) if measured.uncertainty is None else measured.uncertainty
    doubt = 2 * errors / np.maximum(np.abs(measured.values), 1e-300)
    # A line that is too uncertain to show a difference shows no agreement either.
    telling = np.isfinite(expected) & (doubt < 0.1)
    ratio = np.log(measured.values[telling] / expected[telling])
    apart = np.abs(ratio.real) > DECIBELS * math.log(10) / 20 + doubt[telling]
    apart |= np.abs(ratio.imag) > math.radians(DEGREES) + doubt[telling]
    count = int(apart.argmax()) if apart.any() else len(apart)
    highest = float(measured.frequencies[telling][count - 1]) if count else None
    return Agreement(highest, throughout=bool(count) and not apart.any())
