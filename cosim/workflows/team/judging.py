"""Judges each robot of a team as it would be alone, and then the team."""

from collections.abc import Mapping
from dataclasses import replace

from cosim.base.recording import Recording
from cosim.results.disagreement import disagreement
from cosim.results.result import Result
from cosim.results.team import merged, team_gaps
from cosim.results.thinning import thinned_result
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import BuiltTeam
from cosim.simulation.step_search import with_step
from cosim.simulation.team.company import Company
from cosim.workflows.judging import judge


def judge_team(team: BuiltTeam, runs: Mapping[str, Recording]) -> Result:
    team = as_run(team, runs)
    return concluded(team, runs, judge_robots(team, runs))


def as_run(team: BuiltTeam, runs: Mapping[str, Recording]) -> BuiltTeam:
    """With the step that the engine had to shorten its own to, if it did."""
    engine = runs.get(ENGINE)
    return with_step(team, engine.step) if engine and engine.step_cause else team


def judge_robots(team: BuiltTeam, runs: Mapping[str, Recording]) -> dict[str, Result]:
    company, robots = Company(team), {}
    for name, member in team.members.items():
        own = {p: replace(run.robots[name], step_cause=run.step_cause) for p, run in runs.items()}
        quiet = company.quiet_until(name, _witnesses(runs))
        robots[name] = judge(member, own, company=company, quiet_until=quiet)
    return robots


def concluded(
    team: BuiltTeam, runs: Mapping[str, Recording], robots: Mapping[str, Result]
) -> Result:
    """The team's result, at the rate of its record."""
    company, phrases = Company(team), []
    for name, robot in robots.items():
        quiet = company.quiet_until(name, _witnesses(runs))
        if apart := disagreement(team.members[name], robot.runs, robot.gaps, quiet):
            phrases.append(f"for robot {name}, {apart.phrase}")
    whole = merged(team, runs, robots, "".join(phrases[:1]))
    robots = {n: thinned_result(r, team.members[n].sampling.stride) for n, r in robots.items()}
    return replace(
        whole,
        runs={
            plant: replace(run, robots={name: r.runs[plant] for name, r in robots.items()})
            for plant, run in whole.runs.items()
        },
        gaps=team_gaps(robots),
        # Only the whole team repeats a robot's run.
        robots={name: replace(r, resolved_scenario="") for name, r in robots.items()},
    )


def _witnesses(runs: Mapping[str, Recording]) -> list[Recording]:
    return [run for plant, run in runs.items() if plant in (ENGINE, "exact")]
