"""Measures the response of the loop broken at each input, by adding a multisine to its command."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cosim.analysis.loop_response import LoopResponse
from cosim.base.errors import InputError, unknown
from cosim.base.recording import Stop
from cosim.base.signals import Array
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Progress
from cosim.simulation.plants import check_plant
from cosim.workflows.margins.multisine import Estimate, Multisine
from cosim.workflows.margins.pause import Paused, paused
from cosim.workflows.margins.tap import Tap

LOWEST = 0.6  # [rad/s] by default
SLOWEST_GROWTH = 0.05  # [1/s] an instability slower than this may not show in a measurement
_LEAST = 0.05  # [rad/s] a response that begins below this is not taken lower

_FEWEST_HALVES, _MOST_HALVES = 5, 16  # half cycles of the multisine in one run
_FIRST_SHARE = 0.03  # the first amplitude, as a share of the room to the input's nearer limit
_STRIDE, _MOST_RUNS = 4.0, 6  # between amplitudes, and how many are tried
_GOOD, _FAIR, _POOR, _USELESS = 0.003, 0.01, 0.03, 0.25  # relative errors in L
_NOTHING = 1e-9  # an answer below this share of the amplitude is rounding
_ROUNDING = 1e-5  # free motion below this share of the amplitude tells nothing of stability
_STILL = 1e-5  # a command that moves by less than this, in SI units, has settled

Reason = Literal["unstable", "unsteady", "saturated", "nonlinear", "failed"]


class Unmeasurable(InputError):
    """The loop has no frequency response to measure."""

    def __init__(self, message: str, reason: Reason = "failed") -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True, eq=False)
class MeasuredLoops:
    responses: Mapping[str, LoopResponse]  # by input; without those that no feedback reaches
    amplitudes: Mapping[str, float]  # the peak of each injected signal, in its input's unit
    start: float  # [s] when the run had settled, and the injection began
    warnings: tuple[str, ...]


def measure_loops(
    scenario: BuiltScenario,
    plant: str,
    inputs: Sequence[str] | None = None,
    lowest: float | None = None,
    progress: Progress | None = None,
) -> MeasuredLoops:
    """Measure from `lowest` [rad/s] to the Nyquist frequency, in the motion that the run ends in.

    Raises Unmeasurable if the loop is unstable, never steady, saturated or far from linear.
    """
    check_plant(scenario, plant)
    names = [signal.name for signal in scenario.robot.inputs]
    for name in inputs or ():
        if name not in names:
            raise unknown("input", name, names)
    if scenario.controller is None or not names:
        raise Unmeasurable("there is no loop to measure. Give the scenario a [controller].")
    if lowest is not None and not 0 < lowest < math.inf:
        raise InputError(f"the lowest frequency is {lowest:g} rad/s. Give one above zero.")
    found = _measured(scenario, plant, inputs or names, lowest or LOWEST, progress)
    for _ in range(2 if lowest is None else 0):
        wanted = {name: _lower(each) for name, each in found.responses.items()}
        if not (again := {name: value for name, value in wanted.items() if value}):
            break
        try:
            lower = _measured(scenario, plant, list(again), min(again.values()), progress)
        except Unmeasurable as refusal:
            if refusal.reason == "unstable":
                raise
            note = f"margins below {3 * LOWEST:g} rad/s are rough. In a longer run, {refusal}"
            return replace(found, warnings=(*found.warnings, note))
        found = MeasuredLoops(
            {**found.responses, **lower.responses},
            {**found.amplitudes, **lower.amplitudes},
            found.start,
            tuple(dict.fromkeys((*found.warnings, *lower.warnings))),
        )
    return found


def _lower(response: LoopResponse) -> float | None:
    """[rad/s] Where to begin instead, if a margin lies below the lines or in their widest gap."""
    if len(response.values) < 2 or response.frequencies[0] < _LEAST:
        return None
    (first, second), (low, high) = response.values[:2], response.frequencies[:2]
    if np.abs(response.values).max() < 1 and abs(first) > max(1.5 * abs(second), 0.01):
        return float(low / 10)
    crosses = (abs(first) > 1) != (abs(second) > 1)
    turns = abs(np.angle(first) - np.angle(second)) > math.pi and 0.1 < abs(second) < 10
    return float(low / 3) if high > 2 * low and (crosses or turns) else None


def _measured(
    scenario: BuiltScenario,
    plant: str,
    chosen: Sequence[str],
    lowest: float,
    progress: Progress | None,
) -> MeasuredLoops:
    period, names = scenario.setup.period, [signal.name for signal in scenario.robot.inputs]
    multisine = Multisine(lowest, period)
    longer = lengthened(scenario, scenario.ticks + _MOST_HALVES * multisine.half + 1, plant)
    responses, amplitudes = {}, {}
    with closing(Tap(longer, plant)) as undisturbed, closing(Tap(longer, plant)) as disturbed:
        bench = _Bench(scenario, plant, multisine, undisturbed, disturbed)
        for done, name in enumerate(chosen):
            if progress:
                progress(plant, done / len(chosen))
            if (found := bench.measure(names.index(name))) is None:
                bench.warnings.append(
                    f"{name} has no loop to measure on {plant}: its command ignores a signal added "
                    "to it. No feedback reaches it, or friction holds what it drives."
                )
                continue
            amplitudes[name], estimate = found
            kept = estimate.known(_USELESS)
            frequencies, error = multisine.frequencies[kept], estimate.error[kept]
            responses[name] = LoopResponse(
                name, frequencies, estimate.loop[kept], plant, period, error
            )
    if progress:
        progress(plant, 1.0)
    return MeasuredLoops(responses, amplitudes, bench.start * period, tuple(bench.warnings))


def lengthened(scenario: BuiltScenario, ticks: int, plant: str) -> BuiltScenario:
    """Built again, since its path and disturbances are sampled only as far as its duration."""
    duration = {"duration": ticks / scenario.rate}
    try:
        longer = load_scenario(scenario.spec, duration, for_engine=plant == ENGINE)
    except InputError as error:
        raise Unmeasurable(
            f"measuring may run {scenario.name} for {duration['duration']:.3g} s, which it does "
            f"not allow: {error}"
        ) from error
    if isinstance(scenario.setup.reference, Paused):
        longer = paused(longer, scenario.ticks)
    return replace(longer, name=scenario.name, solver=scenario.solver)


class _Bench:
    """Two runs of one scenario with the same noise. Their difference is the loop's answer."""

    def __init__(
        self, scenario: BuiltScenario, plant: str, signal: Multisine, quiet: Tap, driven: Tap
    ) -> None:
        self._scenario, self._plant, self._signal = scenario, plant, signal
        self._quiet, self._driven = quiet, driven
        self.warnings: list[str] = []
        self._rung = 0  # of the amplitude that suited the last input, from which the next starts
        robot, period = scenario.robot_of(plant), scenario.setup.period
        self._names = [each.name for each in robot.inputs]
        self._low, self._high = np.array([a.bounds for a in robot.mechanism.actuators], float).T
        self._strides = np.full(len(self._names), math.inf)
        for index, flaw in scenario.imperfections.items():
            self._strides[index] = flaw.rate_limit * period
        commands = self._undisturbed(scenario.ticks + signal.length)
        self._unused = ~commands.any(axis=0) & ((self._low == 0) | (self._high == 0))
        self.start = _settled(scenario, commands)
        self._steady = commands[self.start :]
        if name := self._limited(self._steady):
            raise Unmeasurable(
                f"the loop is saturated on {plant}: with nothing injected, {name} is still at its "
                f"limit after {scenario.setup.duration:g} s. It may be unstable. Lower the gains, "
                "or end the scenario in a motion that needs less.",
                "saturated",
            )

    def measure(self, index: int) -> tuple[float, Estimate] | None:
        """The amplitude that errs least and its estimate, or None if the controller ignores it."""
        if self._unused[index]:
            return None
        steady, name, plant = self._steady[:, index], self._names[index], self._plant
        room = min(self._high[index] - steady.max(), steady.min() - self._low[index])
        if math.isinf(room):
            room = max(float(np.abs(steady).max()), 1.0)
        first = _FIRST_SHARE * min(room, 4 * self._strides[index])
        if not (found := self._ladder(index, first)):
            return None
        self._rung = best = min(found, key=lambda rung: _badness(found[rung]))
        others = [found[rung] for rung in (best - 1, best + 1) if rung in found]
        varying = any(_alike(found[best], other) for other in others)
        if found[best].doubt > (_POOR if varying else _USELESS):
            cause = "The motion changes as it goes, or a transient is slow to die"
            if not varying:
                cause = "Look for a limit cycle, sticking or coarse sensors"
            raise Unmeasurable(
                f"the loop is never steady on {plant}: at no amplitude does its answer at {name} "
                f"repeat (it varies by {found[best].doubt:.0%}). {cause}. End the scenario at rest "
                "or in a motion that can last.",
                "unsteady",
            )
        estimate = _with_nonlinearity(found[best], others)
        if estimate.doubt > _USELESS:
            raise Unmeasurable(
                f"the loop is far from linear on {plant}: its response at {name} changes by "
                f"{estimate.doubt:.0%} with the amplitude. Measure it in a motion that keeps clear "
                "of sticking, backlash and the controller's own limits.",
                "nonlinear",
            )
        if estimate.doubt > (_FAIR if varying else _POOR):
            cause = "a motion that is not quite steady" if varying else "noise or nonlinearity"
            self.warnings.append(
                f"the response at {name} on {plant} is uncertain by {estimate.doubt:.0%}, from "
                f"{cause}. So are its margins."
            )
        return first * _STRIDE**best, estimate

    def _ladder(self, index: int, first: float) -> dict[int, Estimate]:
        """Estimates by power of `_STRIDE`. Noise asks for a large signal, and linearity a small."""
        found: dict[int, Estimate] = {}
        refusals: dict[int, Unmeasurable] = {}
        ignored: set[int] = set()
        rung, way = min(self._rung, 1), 1 if self._scenario.sensing else -1
        for _ in range(_MOST_RUNS):
            try:
                if estimate := self._run(index, first * _STRIDE**rung):
                    found[rung] = estimate
                else:
                    ignored.add(rung)
            except Unmeasurable as refusal:
                refusals[rung] = refusal
            if found:
                best = min(found, key=lambda each: _badness(found[each]))
                alike = any(_alike(found[best], found[each]) for each in found if each != best)
                if alike or max(found[best].doubt, found[best].distortion) < _GOOD:
                    break
                choices = [best + way, best - way]
            elif ignored:  # it may have been lost in friction, or in a sensor's steps
                choices = [rung + 1] if rung < 2 and not refusals else []
            else:
                choices = [rung - 2] if len(refusals) < 4 else []
            if not (untried := [c for c in choices if c not in {*found, *refusals, *ignored}]):
                break
            rung = untried[0]
        if not (found or ignored):
            raise refusals[min(refusals)]
        return found

    def _run(self, index: int, amplitude: float) -> Estimate | None:
        """Inject until the estimate is good or stops improving. None if nothing answers."""
        signal, start, name = self._signal, self.start, self._names[index]
        wave = amplitude * signal.wave(_MOST_HALVES * signal.half)
        added = [0.0] * start + wave.tolist()

        def inject(tick: int, commands: list[float]) -> None:
            commands[index] += added[tick]

        self._driven.restart(inject)
        doubts: list[float] = []
        for halves in range(1, _MOST_HALVES + 1):
            end = start + halves * signal.half
            commands = self._driven.commands(end)[start:]
            sent = commands.copy()
            sent[:, index] += wave[: len(sent)]
            cause = f"a signal of only {amplitude:.2g} added to {name}"
            if stop := self._driven.stop:
                raise self._stopped(stop, f"with {cause}")
            if limited := self._limited(commands) or self._limited(sent):
                raise Unmeasurable(
                    f"the loop is unstable on {self._plant}, or on the edge of saturation: {cause} "
                    f"drives {limited} to its limit. Lower the gains or the delay.",
                    "unstable",
                )
            answer = (commands - self._undisturbed(end)[start:])[:, index]
            if np.abs(answer).max() < _NOTHING * amplitude:
                return None
            if halves < _FEWEST_HALVES:
                continue
            estimate, free = signal.estimate(wave[: len(answer)], answer), signal.leftovers(answer)
            doubts.append(estimate.doubt)
            growing = free[-1] > max(free[-2], _ROUNDING * amplitude)
            if growing and len(free) > 4 and _grows(free[-5:], halves == _MOST_HALVES):
                raise Unmeasurable(
                    f"the loop is unstable on {self._plant}: the motion stirred by {cause} keeps "
                    "growing. Lower the gains or the delay.",
                    "unstable",
                )
            stalled = len(doubts) > 2 and doubts[-1] > 0.7 * doubts[-3]
            if not growing and (doubts[-1] < _GOOD or stalled):
                break
        return estimate

    def _undisturbed(self, ticks: int) -> Array:
        commands = self._quiet.commands(ticks)
        if stop := self._quiet.stop:
            raise self._stopped(stop, "with nothing injected")
        return commands

    def _stopped(self, stop: Stop, how: str) -> Unmeasurable:
        ending = f"{how}, the run ends at {stop.time:.3g} s ({stop.detail or stop.reason})"
        if stop.reason in ("fell", "diverged"):
            message = f"the loop is unstable on {self._plant}: {ending}. Make it hold first."
            return Unmeasurable(message, "unstable")
        needed = "Measuring needs a steady motion that can go on past the scenario's duration"
        return Unmeasurable(f"the loop cannot be measured on {self._plant}: {ending}. {needed}.")

    def _limited(self, commands: Array) -> str | None:
        """The first input that meets a limit on its value or its rate."""
        at_limit = ((commands <= self._low) | (commands >= self._high)).any(axis=0)
        at_limit |= (np.abs(np.diff(commands, axis=0)) > self._strides).any(axis=0)
        return next((self._names[i] for i in np.flatnonzero(at_limit & ~self._unused)), None)


def _settled(scenario: BuiltScenario, commands: Array) -> int:
    """The tick from which the commands stay about as they are after the scenario's end."""
    later = commands[scenario.ticks :]
    slack = 0.1 * np.ptp(later, axis=0) + 0.002 * np.ptp(commands, axis=0) + _STILL
    outside = (commands < later.min(axis=0) - slack) | (commands > later.max(axis=0) + slack)
    faults = (fault for flaw in scenario.imperfections.values() for fault in flaw.faults)
    times = (t for fault in faults for t in (fault.start, fault.end) if math.isfinite(t))
    events = [*(c.tick for c in scenario.changes), *(math.ceil(t * scenario.rate) for t in times)]
    last = max([0, *events, *(np.flatnonzero(outside.any(axis=1))[-1:] + 1).tolist()])
    return int(min(last, scenario.ticks))


def _grows(free: Array, at_last: bool) -> bool:
    """Noise wanders, so growth must be unbroken, and twofold unless the time has run out."""
    return bool((np.diff(free) > 0).all() and free[-1] > (1.05 if at_last else 2) * free[0])


def _badness(estimate: Estimate) -> float:
    """The size of a useless estimate's error is itself chance, so distortion ranks those."""
    return estimate.doubt if estimate.doubt < _USELESS else 1 + estimate.distortion


def _alike(one: Estimate, other: Estimate) -> bool:
    """Noise falls with the amplitude and nonlinearity rises. What stays comes of time passing."""
    pairs = (one.doubt, other.doubt), (one.distortion, other.distortion)
    return all(math.isclose(*pair, rel_tol=0.1) for pair in pairs)


def _with_nonlinearity(estimate: Estimate, others: Sequence[Estimate]) -> Estimate:
    """Add the change to the nearest amplitude's response, beyond what their noise explains."""
    if not others:
        bias = estimate.distortion * np.abs(estimate.loop)
    else:
        other = min(others, key=lambda each: each.doubt)
        excess = np.abs(estimate.loop - other.loop) ** 2 - estimate.error**2 - other.error**2
        bias = np.sqrt(np.maximum(excess, 0))
    return replace(estimate, error=np.hypot(estimate.error, bias))
