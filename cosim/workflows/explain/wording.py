"""What an explanation found, in plain words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cosim.analysis.events import BLOWS, CONTACT_KINDS
from cosim.base.recording import INTERVENTIONS, Recording
from cosim.base.units import show
from cosim.results.explanation import Cause, EventPair, Split, short_time
from cosim.results.narrative import told
from cosim.results.verdict import ending
from cosim.scenario.scenario import ENGINE
from cosim.workflows.explain.causes import COULOMB, IDEAL, Ladder
from cosim.workflows.explain.indeterminacy import Opening

_WORTH_NAMING = 1e-4  # of a gap
_MEANINGS: dict[Cause, str] = {
    "linearisation": "linearisation: the motion strays too far from the operating point",
    "simplification": "simplification: the written equations lack a term that the mechanism has, "
    "or have a different value in one",
    "parameters": "parameters: [engine.parameters] makes the engine's robot a different one",
    "integration": "integration: it is the model's own integration error, and no fault of the "
    "engine; lower exact.accuracy",
    "contact": "contact: the robot slips, lifts off or touches something, and this model cannot",
    "engine_contact": "engine contact: the engine's runs agree with each other, but after a "
    "contact not with exact, which solves the same law; a shorter step will not help",
    "timing": "timing: at that sample one plant has had an impact that the other is about to "
    "have, so compare the events",
    "indeterminate": "indeterminate: rigid bodies leave the motion open, so neither plant is shown "
    "to be wrong",
    "other_robot": "other robot: robots collided, or one that this one depends on stopped, and "
    "only the engine goes on through that; compare the time before it",
    "step_size": "step size: it is the engine's own integration error, and no fault of the model",
    "unresolved": "unresolved: a run that would split it ended early, the engine's runs do not "
    "converge, or they lead elsewhere than exact does before any contact event",
}


def cause_sentence(model: str, signal: str, split: Split, end: float) -> str:
    if len(split.t) < 2:
        return f"The {model} model or the engine ended at its start, so nothing was compared."
    whole = sum(split.parts.values())
    if whole < 1e-12:
        span = _up_to(split.t[-1], end)
        return f"The {model} model agrees with the engine in {signal} to rounding{span}."
    parts = ", ".join(
        f"{cause.replace('_', ' ')} {show(part, split.unit)}"
        for cause, part in split.parts.items()
        if abs(part) >= _WORTH_NAMING * whole
    )
    text = (
        f"The {model} model is {show(whole, split.unit)} from the engine in {signal} at "
        f"{split.time:.4g} s ({parts}). The first cause is {_MEANINGS[split.cause]}."
    )
    if split.cause == "timing":
        sizes = np.sum(list(split.series.values()), axis=0)[split.series["timing"] == 0]
        text += f" At the other samples the gap is at most {show(sizes.max(), split.unit)}."
    return text


def broken_assumption(runs: Mapping[str, Recording], ideal: bool) -> Iterator[str]:
    """`ideal` says whether any model that is shown has ideal contact."""
    engine, exact = runs[ENGINE], runs["exact"]
    found = [
        (event.start, f"in the engine, {told(event)}")
        for event in engine.events
        if event.kind not in INTERVENTIONS
        if ideal or event.kind not in CONTACT_KINDS
        # Every model clips its inputs; only a servo's torque limit is news to some of them.
        if event.kind != "saturation" or f"{event.subject}_rate_command" in engine
    ]
    found += [
        (run.stop.time, ending(run.plant, run.stop))
        for run in (engine, exact)
        if run.stop.reason in ("outside_model", "step_too_coarse", "diverged")
    ]
    if found:
        yield f"The first event that broke an assumption: {min(found)[1]}."


def ideal_contact(
    runs: Mapping[str, Recording], signal: str, found: Ladder, unit: str
) -> Iterator[str]:
    """What the ideal contact of the simpler models costs, apart from any error of the engine."""
    if IDEAL not in runs and COULOMB not in runs:
        return
    names = (IDEAL, "exact") if IDEAL in runs else ("exact", COULOMB)
    ideal, coulomb = (runs[name] for name in names)
    rungs = {name: values for name, values, _ in found.rungs}
    apart = np.nan_to_num(np.linalg.norm(rungs[names[0]] - rungs[names[1]], axis=1))
    slips = [told(event) for event in ideal.events if event.kind in ("slip", "lift_off")]
    facts = []
    if slips and apart.any():
        facts.append(
            f"rolls on where {slips[0]}, and is then up to {show(apart.max(), unit)} in {signal} "
            "from exact with Coulomb contact"
        )
    if ideal.stop.reason == "outside_model" and ideal.duration < coulomb.duration:
        facts.append(f"ends at {ideal.stop.time:.4g} s ({ideal.stop.detail})")
    if facts:
        remedy = " To compare through that: --set exact.contact=coulomb" * (COULOMB in runs)
        yield f"With ideal contact, exact {'; it '.join(facts)}.{remedy}"


def events_sentence(pairs: Sequence[EventPair], period: float, ideal: bool) -> Iterator[str]:
    exact = COULOMB if ideal else "exact"
    both = [pair for pair in pairs if pair.delay is not None]
    parts = []
    if both:
        worst = max(both, key=lambda pair: abs(pair.delay or 0.0))
        apart = abs(worst.delay or 0.0)
        located = all(pair.located for pair in both)
        when = f"at most {short_time(apart)} apart ({_named(worst)})"
        if not located and apart < period / 2:
            when = f"within a sample of {short_time(period)}"
        count = "1 contact event" if len(both) == 1 else f"{len(both)} contact events"
        parts.append(f"The engine and {exact} have {count} in common, {when}.")
    states = [(p.after[name], name, p) for p in both if (name := p.furthest_apart)]
    if states:
        state, name, pair = max(states, key=lambda found: abs(found[0].gap))
        parts.append(
            f"Just after {'it' if len(both) == 1 else 'each'}, their rates differ by at most "
            f"{show(abs(state.gap), state.unit)} ({name}, after {_named(pair)})."
        )
    for who, side in ((exact, "engine"), ("the engine", "exact")):
        if alone := [pair for pair in pairs if getattr(pair, side) is None]:
            more = f", and {len(alone) - 1} more" * (len(alone) > 1)
            parts.append(f"Only {who} has {_named(alone[0])}{more}.")
    if parts:
        yield " ".join(parts)


def _named(pair: EventPair) -> str:
    kind = {"grip": "new grip", "lift_off": "lift-off"}.get(pair.kind, pair.kind.replace("_", " "))
    return f"the {kind} of {pair.subject} at {pair.time:.4g} s"


def no_blame(
    signal: str, found: Ladder, split: Split, opening: Opening | None, pairs: Sequence[EventPair]
) -> Iterator[str]:
    """Where a gap after a contact shows neither plant to be wrong."""
    worst = int(found.t.searchsorted(split.time))
    scattered = bool(found.scattered[worst])
    if opening and opening.time <= split.time and (scattered or split.parts.get("indeterminate")):
        yield (
            f"At {opening.time:.4g} s {opening.why}. Rigid bodies leave that open, and each plant "
            "gives one of many answers; exact gives that of equally stiff contacts."
        )
    if scattered:
        blows = sum(p.kind in BLOWS and p.exact is not None and p.time <= split.time for p in pairs)
        after = f", after {blows} impact{'s' * (blows > 1)}," * bool(blows)
        yield (
            f"By {split.time:.4g} s{after} the engine's own runs are "
            f"{show(found.spread[worst], split.unit)} apart in {signal}, and do not close in on "
            "exact. Contact may have made the motion chaotic, or too sensitive for these steps, so "
            "that gap blames neither plant. Judge the first events, or a shorter span."
        )


def convergence_sentence(signal: str, found: Ladder, unit: str, end: float) -> str:
    """`end` is when the run of `exact` ended."""
    settled, size = found.convergence, show(found.convergence.step_error, unit)
    if not settled.converged and found.distances:
        distances = ", ".join(show(distance, unit) for distance in found.distances)
        return (
            f"Through its contacts the engine cannot be extrapolated in {signal}. At the step, "
            f"its half and its quarter it is up to {distances} from exact."
        )
    if not settled.converged:
        return (
            f"The engine's runs at three steps do not converge in {signal}, as happens with "
            f"impacts, chaos or far too coarse a step. They differ by up to {size}, and nothing "
            "is extrapolated."
        )
    if settled.order is None:
        return f"The engine's step does not change {signal} beyond rounding."
    known = found.t[found.extrapolated - 1]
    modelled = min(end, found.t[np.isfinite(found.exact).all(axis=1)][-1])
    text = (
        f"The engine converges in {signal} at order {settled.order:.2f}"
        f"{_up_to(known, found.t[-1])}. Its own error is up to {size}"
    )
    if settled.from_exact is None:
        return f"{text}."
    left = show(settled.from_exact, unit)
    return f"{text}, and without that it is within {left} of exact{_up_to(modelled, known)}."


def _up_to(time: float, end: float) -> str:
    return f" up to {time:.4g} s" if time < end else ""
