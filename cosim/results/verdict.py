"""Judges runs and gaps by a scenario's expectations and tolerances."""

from collections.abc import Iterator, Mapping, Sequence

from cosim.analysis.gap import Gap, was_compared
from cosim.analysis.gaps import POSITION
from cosim.analysis.joint_tracking import worst_joint_errors
from cosim.analysis.metrics import TRACKING_ERROR
from cosim.base.recording import LOG, Recording, Stop
from cosim.base.units import show
from cosim.results.check import Check, lack, status_of
from cosim.results.log_comparison import LogComparison
from cosim.results.narrative import happenings
from cosim.scenario.scenario import ENGINE, Bounds, BuiltScenario, Expectation

Gaps = Mapping[str, Mapping[str, Gap]]

_ENDINGS = {
    "finished": "finished",
    "fell": "fell",
    "outside_model": "left what it can represent",
    "step_too_coarse": "stopped with too coarse a step",
    "diverged": "diverged",
    "controller_error": "stopped on a controller error",
}


def checks(
    expectations: Mapping[str, Expectation],
    runs: Mapping[str, Recording],
    gaps: Gaps,
    units: Mapping[str, str],
) -> tuple[Check, ...]:
    found: list[Check] = []
    for plant, run in runs.items():
        # A model run on its own has nothing else to be judged by.
        alone = Expectation(("finished",), {}) if len(runs) == 1 else None
        if expected := expectations.get(plant, alone):
            found += _expected(plant, run, expected, units)
        found += _tolerated(f"tolerance.{plant}", plant, gaps.get(plant, {}))
    return tuple(found)


def log_checks(
    scenario: BuiltScenario, runs: Mapping[str, Recording], log: LogComparison
) -> tuple[Check, ...]:
    """A plant that is held to a log must also finish, unless the scenario says otherwise."""
    found: list[Check] = []
    for plant, gaps in log.gaps.items():
        limits, table = scenario.log_tolerances.get(plant, {}), f"tolerance.{LOG}.{plant}"
        if limits and plant not in scenario.expectations:
            found += _expected(plant, runs[plant], Expectation(("finished",), {}), {})
        found += _tolerated(table, plant, gaps)
        found += [
            Check(f"{table}.{name}", plant, "a signal of this plant", "not compared", False, True)
            for name in limits
            if name not in gaps
        ]
    return tuple(found)


def _tolerated(table: str, plant: str, gaps: Mapping[str, Gap]) -> Iterator[Check]:
    for name, gap in gaps.items():
        if gap.tolerance is not None:
            digits, met = digits_apart(gap.unit, gap.max, gap.tolerance), gap.max <= gap.tolerance
            wanted = f"at most {show(gap.tolerance, gap.unit, digits)}"
            size = show(gap.max, gap.unit, digits) if was_compared(gap) else "not compared"
            yield Check(f"{table}.{name}", plant, wanted, size, met and was_compared(gap), True)


def _expected(
    plant: str, run: Recording, expected: Expectation, units: Mapping[str, str]
) -> Iterator[Check]:
    stop, wanted = run.stop, " or ".join(expected.stops)
    found = f"{stop.reason} at {stop.time:.5g} s"
    met = stop.reason in expected.stops
    yield Check(f"expect.{plant}.stop", plant, wanted, found, met, expected.states_stop)
    for name, bounds in expected.metrics.items():
        value, unit = run.metrics.get(name), units[name]
        digits = digits_apart(unit, value, bounds.low, bounds.high)
        found = lack(run.unmeasured.get(name)) if value is None else show(value, unit, digits)
        asked = bounds != Bounds(None, None)
        met = not asked or (value is not None and within(value, bounds))
        wanted = worded(bounds, unit, digits)
        yield Check(f"expect.{plant}.{name}", plant, wanted, found, met, asked)


def digits_apart(unit: str, *values: float | None) -> int:
    """Enough to tell these values apart, and to show a bound as it was typed."""
    known = {value for value in values if value is not None}
    typed = [value for value in values[1:] if value is not None]
    for digits in range(3, 9):
        apart = len({show(value, unit, digits) for value in known}) == len(known)
        whole = all(show(value, unit, digits) == show(value, unit, 9) for value in typed)
        if apart and (whole or digits > 3):
            return digits
    return 9


def within(value: float, bounds: Bounds) -> bool:
    above = bounds.low is None or value >= bounds.low
    return above and (bounds.high is None or value <= bounds.high)


def worded(bounds: Bounds, unit: str, digits: int = 3, like: float | None = None) -> str:
    ends = (("at least", bounds.low), ("at most", bounds.high))
    limits = (f"{word} {show(end, unit, digits, like)}" for word, end in ends if end is not None)
    return " and ".join(limits) or "any value"


def ending(plant: str, stop: Stop) -> str:
    """Such as "the engine's run fell at 3.1 s (the shell touched the ground)"."""
    who = "the robot in the engine" if stop.reason == "fell" else "the engine"
    who = who if plant == ENGINE else f"the {plant} model"
    detail = f" ({stop.detail})" if stop.detail else ""
    return f"{who} {_ENDINGS[stop.reason]} at {stop.time:.5g} s{detail}"


def verdict(
    scenario: BuiltScenario,
    judged: Sequence[Check],
    runs: Mapping[str, Recording],
    gaps: Gaps,
    disagreement: str = "",
    log: LogComparison | None = None,
) -> str:
    """One sentence: the first thing that failed, or else what held and what was not judged.

    `disagreement` tells of a gap that must be mentioned whatever the checks say.
    """
    plant, run = next(iter(runs.items()))
    happened = list(happenings(scenario.robot_of(plant).mechanism, run))
    failed = sorted((c for c in judged if not c.passed), key=lambda c: not c.key.endswith(".stop"))
    if failed:
        parts = [failure(failed, runs), *happened[:1], disagreement]
    else:
        unjudged = status_of(judged) == "unjudged"
        parts = [_outcome(plant, run, scenario.settle), *happened]
        parts += [_from_log(log)] if log else []
        held = agreement(gaps, run.duration)
        if not held:
            parts += [ending(m, runs[m].stop) for m in list(gaps)[:1] if runs[m].stop != run.stop]
        parts += [held or ("" if disagreement else largest_gap(scenario, runs, gaps))]
        # Whoever runs one plant knows that the others are not judged.
        left_out = skipped(scenario, runs, gaps) if gaps or unjudged else ""
        parts += [disagreement, left_out]
        if scenario.log_tolerances and not log and (gaps or unjudged):
            parts.append("the tolerance of the log was not judged, since there is no --log")
        elif not (left_out or held or scenario.log_tolerances) and (gaps or unjudged):
            parts.append("no model has a tolerance to meet" if gaps else "nothing is expected")
    if log and log.diverges_at is not None:
        parts.append(
            f"open loop, even a perfect model would leave the log by {log.diverges_at:.3g} s"
        )
    return sentence(parts)


def sentence(parts: Sequence[str]) -> str:
    text = "; ".join(filter(None, parts))
    return f"{text[0].upper()}{text[1:]}."


def failure(failed: Sequence[Check], runs: Mapping[str, Recording]) -> str:
    first = failed[0]
    table, _, name = first.key.split(".", 2)
    if first.key.startswith(f"tolerance.{LOG}."):
        who = "engine" if first.plant == ENGINE else f"{first.plant} model"
        signal = name.partition(".")[2]
        text = (
            f"the {who} is {first.found} from the log in {signal}, where {first.wanted} is allowed"
        )
        if first.found == "not compared":
            text = f"the {who} could not be compared with the log in {signal}"
    elif table == "tolerance":
        text = (
            f"the {first.plant} model is {first.found} from the engine in {name}, "
            f"where {first.wanted} is allowed"
        )
    elif name == "stop":
        text = f"{ending(first.plant, runs[first.plant].stop)}; the scenario expects {first.wanted}"
    else:
        metric = f"the metric {name} on {first.plant}"
        text = f"{metric} is {first.found}, where {first.wanted} is expected"
    more = len(failed) - 1
    return text + (f"; {more} more {'check fails' if more == 1 else 'checks fail'}" if more else "")


def _outcome(plant: str, run: Recording, settle: float) -> str:
    text = ending(plant, run.stop)
    if run.stop.reason != "finished":
        return f"{text} as expected"
    if TRACKING_ERROR.name not in run:
        if worst := " and ".join(show(*error) for error in worst_joint_errors(run.metrics)):
            text += f", with its joints within {worst} of the path"
            text += f" after a settling time of {settle:g} s" * (settle > 0)
        return text
    overall = show(float(run[TRACKING_ERROR.name].max()), "m")
    if "tracking_max" not in run.metrics:
        return f"{text}, up to {overall} off the path, before its settling time of {settle:g} s"
    text += f", within {show(run.metrics['tracking_max'], 'm')} of the path"
    return text + f" after a settling time of {settle:g} s ({overall} with it)" * (settle > 0)


def _from_log(log: LogComparison) -> str:
    """The engine's gaps that are judged, or else its largest in a length or an angle."""
    gaps = [(name, gap) for name, gap in log.gaps[ENGINE].items() if was_compared(gap)]
    if not gaps:
        return "nothing could be compared with the log"
    held = [(name, gap) for name, gap in gaps if gap.tolerance is not None]
    largest = max(gaps, key=lambda item: (item[1].unit in ("m", "rad"), item[1].max))
    sizes = " and ".join(f"{show(g.max, g.unit)} in {name}" for name, g in held[:2] or [largest])
    if held:
        return f"the engine agrees with the log to {sizes}"
    return f"the engine's largest gap from the log, which is not judged, is {sizes}"


def agreement(gaps: Gaps, duration: float) -> str:
    for model, signals in gaps.items():
        held = [(name, gap) for name, gap in signals.items() if gap.tolerance is not None]
        if held:
            sizes = " and ".join(f"{show(gap.max, gap.unit)} in {name}" for name, gap in held[:2])
            end = held[0][1].t[-1]
            span = f" up to {end:.5g} s" if end < duration else ""
            return f"the {model} model agrees{span} to {sizes}"
    return ""


def largest_gap(scenario: BuiltScenario, runs: Mapping[str, Recording], gaps: Gaps) -> str:
    """The nearest model's, in a length or an angle. A metre counts as a radian."""
    if not gaps:
        return ""
    model, signals = next(iter(gaps.items()))
    names = [POSITION, *(signal.name for signal in scenario.robot.measurements)]
    # A geared joint would only magnify its leader's gap.
    geared = {joint.name for joint in scenario.robot.mechanism.joints if joint.mimic}
    found = [(name, signals[name]) for name in names if name in signals and name not in geared]
    name, gap = max(found, key=lambda item: (item[1].unit in ("m", "rad"), item[1].max))
    if not was_compared(gap):
        return "nothing was compared"
    span = f" up to {gap.t[-1]:.5g} s" if gap.t[-1] < runs[ENGINE].duration else ""
    return f"the largest gap of the {model} model{span} is {show(gap.max, gap.unit)} in {name}"


def skipped(scenario: BuiltScenario, runs: Mapping[str, Recording], gaps: Gaps) -> str:
    """What the scenario asks of plants that were not run, or not compared."""
    models = [model for model, held in scenario.tolerances.items() if held and model not in gaps]
    plants = [
        plant
        for plant, expected in scenario.expectations.items()
        if plant not in (*runs, *models) and (expected.metrics or expected.states_stop)
    ]
    asked = [f"the tolerance of {model}" for model in models]
    asked += [f"what is expected of {plant}" for plant in plants]
    if not asked:
        return ""
    absent = [plant for plant in dict.fromkeys([ENGINE, *models, *plants]) if plant not in runs]
    verb = "was" if len(asked) == 1 else "were"
    return f"{' and '.join(asked)} {verb} not judged, since {' and '.join(absent)} did not run"
