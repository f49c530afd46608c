"""Judges runs and gaps by a scenario's expectations and tolerances."""

from collections.abc import Iterator, Mapping, Sequence

from cosim.results.recording import Recording, Stop
from cosim.results.result import Check, Gap, was_compared
from cosim.scenario.scenario import ENGINE, Bounds, Expectation
from cosim.units import show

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
        for name, gap in gaps.get(plant, {}).items():
            if gap.tolerance is not None:
                digits, met = _digits(gap.unit, gap.max, gap.tolerance), gap.max <= gap.tolerance
                wanted = f"at most {show(gap.tolerance, gap.unit, digits)}"
                key = f"tolerance.{plant}.{name}"
                size = show(gap.max, gap.unit, digits) if was_compared(gap) else "not compared"
                found.append(Check(key, plant, wanted, size, met and was_compared(gap)))
    return tuple(found)


def _expected(
    plant: str, run: Recording, expected: Expectation, units: Mapping[str, str]
) -> Iterator[Check]:
    stop, wanted = run.stop, " or ".join(expected.stops)
    found = f"{stop.reason} at {stop.time:.5g} s"
    yield Check(f"expect.{plant}.stop", plant, wanted, found, stop.reason in expected.stops)
    for name, bounds in expected.metrics.items():
        value, unit = run.metrics.get(name), units[name]
        digits = _digits(unit, value, bounds.low, bounds.high)
        found = "not measured in this run" if value is None else show(value, unit, digits)
        met = value is not None and within(value, bounds)
        yield Check(f"expect.{plant}.{name}", plant, worded(bounds, unit, digits), found, met)


def _digits(unit: str, *values: float | None) -> int:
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


def worded(bounds: Bounds, unit: str, digits: int = 3) -> str:
    ends = (("at least", bounds.low), ("at most", bounds.high))
    return " and ".join(
        f"{word} {show(end, unit, digits)}" for word, end in ends if end is not None
    )


def ending(plant: str, stop: Stop) -> str:
    """Such as "the engine's run fell at 3.1 s (the shell touched the ground)"."""
    who = "the robot in the engine" if stop.reason == "fell" else "the engine"
    who = who if plant == ENGINE else f"the {plant} model"
    detail = f" ({stop.detail})" if stop.detail else ""
    return f"{who} {_ENDINGS[stop.reason]} at {stop.time:.5g} s{detail}"


def verdict(judged: Sequence[Check], runs: Mapping[str, Recording], gaps: Gaps) -> str:
    """One sentence: the first thing that failed, or else what held."""
    failed = sorted((c for c in judged if not c.passed), key=lambda c: not c.key.endswith(".stop"))
    sentence = _failure(failed, runs) + _lost_grip(runs) if failed else _success(runs, gaps)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _lost_grip(runs: Mapping[str, Recording]) -> str:
    """Where a robot that fell first slipped or lifted off."""
    run = next(iter(runs.values()))
    losses = [event for event in run.events if event.kind in ("slip", "lift_off")]
    if run.stop.reason != "fell" or not losses or "x" not in run or "y" not in run:
        return ""
    first = min(losses, key=lambda event: event.start)
    x, y = (show(run[axis][run.t.searchsorted(first.start)], "m") for axis in "xy")
    how = "slipped" if first.kind == "slip" else "lifted off"
    where = f"at x = {x}, y = {y}"
    return f"; grip first ran out at {first.start:.4g} s, when {first.subject} {how} {where}"


def _failure(failed: Sequence[Check], runs: Mapping[str, Recording]) -> str:
    first = failed[0]
    table, _, name = first.key.split(".", 2)
    if table == "tolerance":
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


def _success(runs: Mapping[str, Recording], gaps: Gaps) -> str:
    plant, run = next(iter(runs.items()))
    text = ending(plant, run.stop) + ("" if run.stop.reason == "finished" else " as expected")
    text += _lost_grip(runs)
    if "tracking_max" in run.metrics and run.stop.reason == "finished":
        text += f", within {show(run.metrics['tracking_max'], 'm')} of the path"
    for model, signals in gaps.items():
        held = [(name, gap) for name, gap in signals.items() if gap.tolerance is not None]
        if held:
            sizes = " and ".join(f"{show(gap.max, gap.unit)} in {name}" for name, gap in held[:2])
            end = held[0][1].t[-1]
            span = f" up to {end:.5g} s" if end < run.duration else ""
            return f"{text}; the {model} model agrees{span} to {sizes}"
    nearest = [ending(m, runs[m].stop) for m in list(gaps)[:1] if runs[m].stop != run.stop]
    return "; ".join([text, *nearest, *["no model has a tolerance to meet"] * bool(gaps)])
