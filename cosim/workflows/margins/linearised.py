"""Lets a loop settle on a model, linearises it there, and checks that against a simulation."""

import math
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.loop import Progress
from cosim.workflows.margins.injection import lengthened
from cosim.workflows.margins.linear_loop import LinearLoop, disagreement, growing_pole
from cosim.workflows.margins.pulses import NotLinear, Pulser, Runaway
from cosim.workflows.margins.result import Status
from cosim.workflows.margins.steadiness import Unrest, headroom, input_scales, unrest
from cosim.workflows.margins.trials import Trial, Trials

_LINEAR = 0.02  # the share by which the linear loop may miss the simulation
_DRIFT = 0.1  # the same, where the miss is due to an operating point that moves
_WAITS = (0, 1, 3, 8)  # windows after the scenario's end, at which the run may have settled


class NoMargins(Exception):
    """The text says why, and what to do about it."""

    def __init__(self, status: Status, text: str, poles: tuple[complex, ...] = ()) -> None:
        super().__init__(text)
        self.status, self.poles = status, poles


@dataclass(frozen=True, eq=False)
class Linearised:
    loop: LinearLoop
    time: float  # [s]
    error: float
    saturated: tuple[str, ...]  # the inputs that stay at a limit
    drifts: bool


def linearised(scenario: BuiltScenario, plant: str, progress: Progress | None = None) -> Linearised:
    """Raises NoMargins, or NotLinear if only a measurement could tell."""
    period = scenario.setup.period
    window = max(min(scenario.ticks, 2000), round(10 / period), 400)
    later = window // 7
    before: Unrest | None = None
    for wait in _WAITS:
        start = scenario.ticks + wait * window
        end = start + later + window + 1
        with closing(Trials(lengthened(scenario, end + 1, plant), plant)) as trials:
            nominal = trials.run(end)
            _check_finished(nominal, plant)
            found = unrest(trials.robot, nominal, start)
            if found.excess <= 1:
                pulser = Pulser(trials, nominal, start, window, progress)
                return replace(_identified(pulser, trials, later, plant), time=start * period)
        if before and found.excess > 0.9 * before.excess:
            break
        before = found
    raise _never_steady(trials, nominal, start, found, plant)


def _identified(pulser: Pulser, trials: Trials, later: int, plant: str) -> Linearised:
    period, names = trials.scenario.setup.period, [s.name for s in trials.robot.inputs]
    try:
        pulses = pulser.pulses()
    except Runaway as runaway:
        raise _unstable(plant, str(runaway), growing_pole(runaway.response, period)) from None
    saturated = tuple(name for name, size in zip(names, pulses.sizes, strict=True) if not size)
    if len(saturated) == len(names):
        raise NoMargins(
            "open",
            f"the loop is open on {plant}: every input ends at a limit of its range. End the "
            "scenario in a steady motion that leaves the inputs room.",
        )
    if not pulses.responses[:, :, len(names) :].any() and trials.robot.effects.frictions:
        raise NotLinear("dry friction holds it still against a small signal")
    error = disagreement(pulser, pulses, later)
    if not math.isfinite(error):
        raise _unstable(plant, "a small disturbance ends the run", None)
    # A response that grows magnifies its own errors, so growth is judged before linearity.
    loop = LinearLoop(pulses, period, min(error, _LINEAR))
    if (pole := loop.lasting()) and (error <= _LINEAR or loop.swells()):
        poles = loop.poles() if error <= _LINEAR else ()
        raise _unstable(plant, "a small disturbance does not die away", pole, poles)
    # A drift, unlike a nonlinearity, matters much less to a disturbance that comes with the pulses.
    drifts = error > _LINEAR and disagreement(pulser, pulses, 0) < 0.6 * error
    if error > (_DRIFT if drifts else _LINEAR):
        raise NotLinear(f"the linear loop misses a simulated small disturbance by {error:.0%}")
    return Linearised(loop, 0.0, error, saturated, drifts)


def _unstable(
    plant: str, cause: str, pole: complex | None, poles: tuple[complex, ...] = ()
) -> NoMargins:
    if pole is not None:
        cause += f", by a pole at {pole.real:.3g}"
        cause += f" ± {abs(pole.imag):.3g}i 1/s" if pole.imag else " 1/s"
        poles = poles or tuple(dict.fromkeys([pole, pole.conjugate()]))
    return NoMargins("unstable", f"the loop is unstable on {plant}: {cause}.", poles)


def _check_finished(nominal: Trial, plant: str) -> None:
    if stop := nominal.stop:
        ending = f"the run ends at {stop.time:.3g} s ({stop.detail or stop.reason})"
        if stop.reason in ("fell", "diverged"):
            raise NoMargins(
                "unstable", f"the loop is unstable on {plant}, or starts too far out: {ending}."
            )
        raise NoMargins(
            "failed",
            f"the loop reaches no steady motion on {plant}: {ending}. Margins need one that can "
            "go on past the scenario's duration.",
        )


def _never_steady(trials: Trials, run: Trial, start: int, found: Unrest, plant: str) -> NoMargins:
    scenario = trials.scenario
    state = f"after {start / scenario.rate:.3g} s, {found}"
    limited = headroom(trials.robot, run.since(start)) <= 0
    swinging = np.ptp(run.commands[start:], axis=0) > input_scales(trials.robot, run)
    if (limited & swinging).any():
        name = trials.robot.inputs[int((limited & swinging).argmax())].name
        text = f"the loop is never steady on {plant}, and seems unstable: {state}"
        return NoMargins("unstable", f"{text}, and {name} swings to its limit.")
    return NoMargins(
        "unsteady",
        f"the loop is never steady on {plant}: {state}. Either it is unstable, or its task keeps "
        "changing. End the scenario at rest, on a line or on a circle.",
    )
