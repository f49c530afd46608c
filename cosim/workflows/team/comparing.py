"""`compare` on a team, up to the result that is saved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.results.result import Result
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import BuiltTeam
from cosim.simulation.loop import Progress
from cosim.simulation.parallel import Job, simulate_all
from cosim.simulation.plants import plant_model
from cosim.simulation.team.company import Company, collided
from cosim.workflows.replay import check_interval, replay
from cosim.workflows.team import explaining
from cosim.workflows.team.judging import as_run, concluded, judge_robots

_TIED = "--replay gives a model one robot's inputs, and those lack the pull of a spring or a cable"


def compare_team(
    team: BuiltTeam,
    shown: Sequence[str],
    explain: bool,
    interval: float | None,
    progress: Progress | None,
    jobs: int | None,
    when_idle: Callable[[], object] | None,
) -> Result:
    """`shown` are the models, and `interval` [s] is that of a replay."""
    if interval is not None:
        _check_replay(team, shown, interval)
    needed, extra = list(shown), {}
    if explain:
        team = explaining.sharpened(team)
        needed = list(team.models[: team.models.index(shown[-1]) + 1])
        extra = explaining.extra_jobs(team)
    work = {plant: Job(team, plant, advise=True) for plant in (ENGINE, *needed)} | extra
    runs = simulate_all(work, progress, jobs, when_idle)
    team = as_run(team, runs)
    if explain and runs[ENGINE].step_cause:
        runs |= simulate_all(explaining.extra_jobs(team), progress, jobs)
    compared = {plant: runs[plant] for plant in (ENGINE, *shown)}
    robots, explanation = judge_robots(team, compared), None
    if explain:
        robots, explanation = explaining.explained(team, robots, runs)
    if interval is not None:
        robots = _replayed(team, robots, runs[ENGINE], interval)
    return replace(concluded(team, compared, robots), explanation=explanation)


def _check_replay(team: BuiltTeam, models: Sequence[str], interval: float) -> None:
    company = Company(team)
    loose = [member for name, member in team.members.items() if not company.tied_to(name)]
    if not loose:
        raise InputError(f"{_TIED}. Here every robot is tied, so use --explain.")
    for member in loose:
        check_interval(member, interval)
        for model in models:
            plant_model(member, model)  # one that cannot be restarted refuses here


def _replayed(
    team: BuiltTeam, robots: Mapping[str, Result], engine: Recording, interval: float
) -> dict[str, Result]:
    """Each robot on its own, for as long as no other pushed or pulled it."""
    company, found = Company(team), {}
    for name, robot in robots.items():
        if company.tied_to(name):
            found[name] = replace(robot, warnings=(f"not replayed: {_TIED}.", *robot.warnings))
            continue
        member, run, notes = team.members[name], engine.robots[name], []
        for time in [event.start for event in engine.events if name in collided(event)][:1]:
            # The blow came within the team's sample before that.
            count = int(run.t.searchsorted(time - 1 / team.sample_rate + 1e-9))
            run = replace(run, data=run.data[: max(count, 1)])
            notes.append(f"replayed only up to the collision at {time:.4g} s, which no model has.")
        horizons = {model: replay(member, model, run, interval) for model in robot.gaps}
        found[name] = replace(robot, horizons=horizons, warnings=(*notes, *robot.warnings))
    return found
