"""`compare --explain` on a team: every extra run is one of the whole team."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from cosim.analysis.gap import severity
from cosim.base.recording import Recording
from cosim.base.summaries import some
from cosim.results.explanation import Explanation
from cosim.results.result import Result
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.team import BuiltTeam
from cosim.simulation.parallel import Job
from cosim.simulation.step_search import with_step
from cosim.simulation.team.company import Company
from cosim.workflows.explain import procedure
from cosim.workflows.explain.causes import COULOMB, ENGINES, IDEAL, MATCHED, REFINED
from cosim.workflows.explain.step_advice import advice, meets_tolerances

_ROUNDING = 1e-12


def sharpened(team: BuiltTeam) -> BuiltTeam:
    return replace(team, members={n: procedure.sharpened(m) for n, m in team.members.items()})


def extra_jobs(team: BuiltTeam) -> dict[str, Job]:
    own = {name: procedure.extra_jobs(member) for name, member in team.members.items()}
    jobs = {}
    for title in dict.fromkeys(title for each in own.values() for title in each):
        members: dict[str, BuiltScenario] = {}
        for name, member in team.members.items():
            usual = replace(member, ideal_contact=False) if title == MATCHED else member
            scenario, plant, _ = own[name].get(title, Job(usual, "exact"))
            assert isinstance(scenario, BuiltScenario)
            members[name] = scenario
        jobs[title] = Job(replace(team, members=members, solver=members[name].solver), plant)
    return jobs


def explained(
    team: BuiltTeam, robots: Mapping[str, Result], runs: Mapping[str, Recording]
) -> tuple[dict[str, Result], Explanation]:
    """Each robot with its explanation, and the team's, which tells of the worst robots."""
    company, found = Company(team), {}
    made = {run.step: run for title, run in runs.items() if title in ENGINES}

    @cache
    def rerun(step: float) -> Recording:
        return made.get(step) or Job(with_step(team, step), ENGINE).run(None)

    witnesses = [runs[title] for title in (*ENGINES, "exact", REFINED)]
    for name, member in team.members.items():
        unneeded = {IDEAL, COULOMB} - procedure.extra_jobs(member).keys()
        found[name] = procedure.explain(
            member,
            robots[name],
            {title: run.robots[name] for title, run in runs.items() if title not in unneeded},
            procedure.Others(
                company.upset(name, witnesses),
                company.quiet_until(name, witnesses),
                lambda step, name=name: rerun(step).robots[name],  # type: ignore[misc]
            ),
        )
    robots = {name: replace(robot, explanation=found[name]) for name, robot in robots.items()}
    return robots, _merged(team, robots, found, rerun)


def _merged(
    team: BuiltTeam,
    robots: Mapping[str, Result],
    found: Mapping[str, Explanation],
    rerun: Callable[[float], Recording],
) -> Explanation:
    def rank(name: str, model: str) -> tuple[float, float]:
        return severity(robots[name].gaps[model][found[name].leading[model]])

    models = list(next(iter(found.values())).leading)
    worst = {model: max(found, key=lambda name: rank(name, model)) for model in models}
    model = next((m for m in models if rank(worst[m], m)[0] > 1), models[0])
    chief, causes = worst[model], dict[str, list[str]]()
    for name in (name for name in found if name != chief):
        cause = found[name].cause(model) if rank(name, model)[1] > _ROUNDING else "rounding"
        causes.setdefault(cause.replace("_", " "), []).append(name)
    others = "; ".join(f"{cause} for {some(names, 4)}" for cause, names in causes.items())
    step, advised = _step(team, robots, found, rerun)
    sentences = [
        f"Robot {chief} is the furthest from the engine on {model}, so this is about it.",
        *(text for text in found[chief].sentences if text != _advice(found[chief])),
        f"For the other robots the first cause on {model} is {others}." * bool(others),
        advised,
    ]
    pairs = (replace(p, subject=f"{n}.{p.subject}") for n, e in found.items() for p in e.events)
    return Explanation(
        steps=found[chief].steps,
        convergence={f"{n}.{s}": c for n, e in found.items() for s, c in e.convergence.items()},
        splits={
            m: {f"{n}.{s}": split for n, e in found.items() for s, split in e.splits[m].items()}
            for m in models
        },
        leading={m: f"{name}.{found[name].leading[m]}" for m, name in worst.items()},
        recommended_step=step,
        sentences=tuple(filter(None, sentences)),
        events=tuple(sorted(pairs, key=lambda pair: pair.time)[: procedure.MOST_EVENTS]),
    )


def _advice(found: Explanation) -> str:
    step = found.recommended_step
    return advice(step, found.steps[0]) if step else ""


def _step(
    team: BuiltTeam,
    robots: Mapping[str, Result],
    found: Mapping[str, Explanation],
    rerun: Callable[[float], Recording],
) -> tuple[float | None, str]:
    """The shortest that any robot needs, if a run shows that it suits the others too."""
    steps = {
        name: found[name].recommended_step
        for name, robot in robots.items()
        if any(gap.tolerance is not None for gaps in robot.gaps.values() for gap in gaps.values())
    }
    if not steps:
        return None, ""
    step = min(filter(None, steps.values()), default=team.solver.step)
    unmet = [name for name, own in steps.items() if own is None] or [
        name
        for name, own in steps.items()
        if own != step
        and not meets_tolerances(
            team.members[name], robots[name], robots[name].runs, rerun(step).robots[name]
        )
    ]
    if unmet:
        return None, f"No step is known to meet the tolerances of {some(unmet, 4)}."
    return step, advice(step, team.solver.step)
