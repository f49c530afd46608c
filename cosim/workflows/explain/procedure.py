"""`compare --explain`: the runs that it needs, and what they show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cosim.analysis.events import BLOWS, first_contact, touches
from cosim.analysis.gaps import POSITION, compared_units, position_axes, run_differences
from cosim.base.recording import Recording
from cosim.plants.analytic.contact.plant import can_touch
from cosim.results.explanation import Explanation
from cosim.results.result import Result
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.parallel import Job
from cosim.simulation.step_search import with_step
from cosim.simulation.team.company import Upset
from cosim.workflows.explain import wording
from cosim.workflows.explain.causes import (
    COULOMB,
    ENGINES,
    HALF_STEP,
    IDEAL,
    MATCHED,
    QUARTER_STEP,
    REFINED,
    Contacts,
    ladder,
)
from cosim.workflows.explain.event_pairs import Moment, event_pairs, moments, out_of_step
from cosim.workflows.explain.indeterminacy import Opening, first_opening
from cosim.workflows.explain.step_advice import recommend_step

# Extrapolation resolves gaps far below any tolerance, so the models must be finer still.
_ACCURACY = 1e-9
_FINEST = 1e-13  # beyond which rounding decides
_PLACES = ("m", "rad")  # the units of what no blow can change at once
MOST_EVENTS = 50  # that a result keeps; a chattering contact makes thousands


class Others(NamedTuple):
    """What the rest of a team means for explaining one robot."""

    upset: Upset | None
    quiet_until: float  # [s]
    rerun: Callable[[float], Recording]  # its run in the engine at another step


def sharpened(scenario: BuiltScenario) -> BuiltScenario:
    """Tighten the models' accuracy, unless the scenario sets it: that may be the gap's cause.

    Steps through a contact stay as they are, since they cost far more.
    """
    if "accuracy" in (scenario.spec.exact or {}):
        return scenario
    finer = min(scenario.accuracy, _ACCURACY)
    return replace(scenario, accuracy=finer, contact_accuracy=scenario.accuracy)


def extra_jobs(scenario: BuiltScenario) -> dict[str, Job]:
    """The runs that an explanation needs beyond those of the engine and the models."""
    step = scenario.solver.step
    jobs = {
        name: Job(with_step(scenario, step / parts), ENGINE)
        for name, parts in ((HALF_STEP, 2), (QUARTER_STEP, 4))
    }
    if can_touch(scenario.robot.mechanism):
        other = replace(scenario, ideal_contact=not scenario.ideal_contact)
        jobs[IDEAL if other.ideal_contact else COULOMB] = Job(other, "exact")
        scenario = replace(scenario, ideal_contact=False)
    if scenario.engine_robot is not scenario.robot:
        scenario = replace(scenario, model_robot=scenario.engine_robot)
        jobs[MATCHED] = Job(scenario, "exact")
    finer = max(min(scenario.accuracy / 100, _ACCURACY / 10), _FINEST)
    in_contact = max((scenario.contact_accuracy or scenario.accuracy) / 10, _FINEST)
    jobs[REFINED] = Job(replace(scenario, accuracy=finer, contact_accuracy=in_contact), "exact")
    return jobs


def explain(
    scenario: BuiltScenario,
    result: Result,
    runs: Mapping[str, Recording],
    others: Others | None = None,
) -> Explanation:
    """`runs` has every model from those in `result` up to `exact`, and the extra jobs' runs."""
    robot, step = scenario.engine_robot, scenario.solver.step
    units, axes = compared_units(scenario.robot), position_axes(scenario.robot)
    gaps = {name: run_differences(scenario.robot, run, runs[ENGINE]) for name, run in runs.items()}
    happened = {name: moments(robot, runs[name]) for name in (REFINED, *ENGINES)}
    opening = first_opening(robot, runs[REFINED], step)
    contacts = _contacts(runs, happened, opening)
    upset = others.upset if others else None
    if others:
        sample = runs[ENGINE].t.searchsorted
        contacts = contacts._replace(
            first=min(contacts.first, int(sample(others.quiet_until))),
            upset=int(sample(upset.time)) if upset else None,
        )
    ladders = {
        name: ladder(
            runs, gaps, axes if name == POSITION and axes else [name], contacts, unit not in _PLACES
        )
        for name, unit in units.items()
    }
    splits = {
        model: {name: ladders[name].split(model, units[name]) for name in compared}
        for model, compared in result.gaps.items()
    }
    paired = (REFINED, ENGINE, QUARTER_STEP)
    pairs = event_pairs(robot, [runs[name] for name in paired], [happened[n] for n in paired])
    leading = {model: _leading(result, model) for model in result.gaps}
    failed = {check.plant for check in result.checks if not check.passed}
    model, signal = next(iter(leading.items()))
    found, ideal = ladders[signal], COULOMB in runs
    recommended, advice = recommend_step(
        scenario, result, ladders, runs, others.rerun if others else None
    )
    sentences = [
        *(
            wording.cause_sentence(m, leading[m], splits[m][leading[m]], runs[ENGINE].duration)
            for m in sorted(splits, key=lambda m: m not in failed)
        ),
        upset.sentence if upset else "",
        *wording.broken_assumption(runs, ideal or list(splits) != ["exact"]),
        *wording.ideal_contact(runs, signal, found, units[signal]),
        *wording.events_sentence(pairs, 1 / scenario.sample_rate, ideal),
        *wording.no_blame(signal, found, splits[model][signal], opening, pairs),
        wording.convergence_sentence(signal, found, units[signal], runs["exact"].duration),
        advice,
    ]
    return Explanation(
        steps=(step, step / 2, step / 4),
        convergence={name: found.convergence for name, found in ladders.items()},
        splits=splits,
        leading=leading,
        recommended_step=recommended,
        sentences=tuple(filter(None, sentences)),
        events=tuple(pairs[:MOST_EVENTS]),
    )


def _contacts(
    runs: Mapping[str, Recording], happened: Mapping[str, Sequence[Moment]], opening: Opening | None
) -> Contacts:
    engine, exact = runs[ENGINE], runs[REFINED]
    first, blow = first_contact(engine, exact), first_contact(engine, exact, kinds=BLOWS)
    # A gentle touch is no event, but ideal contact ends at it.
    ideal = runs.get(IDEAL, runs["exact"])
    if ideal.stop.reason == "outside_model" and (
        touches(engine) or "its stop" in ideal.stop.detail
    ):
        first = min(first, len(ideal.t))
    return Contacts(
        first,
        blow,
        int(engine.t.searchsorted(opening.time)) if opening else len(engine.t),
        {name: out_of_step(engine.t, own, happened[ENGINE]) for name, own in happened.items()},
    )


def _leading(result: Result, model: str) -> str:
    """The signal furthest over its tolerance, or else the most informative one that has a gap."""
    gaps = result.gaps[model]
    shares = {name: gap.max / gap.tolerance for name, gap in gaps.items() if gap.tolerance}
    if shares:
        return max(shares, key=shares.__getitem__)
    telling = [name for name in result.telling_gaps if name in gaps]
    return next((name for name in telling if gaps[name].max > 1e-12), telling[0])
