"""A team's result, from its robots' own."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from cosim.analysis.gap import Gap
from cosim.base.parameters import Parameter
from cosim.base.recording import Recording
from cosim.base.summaries import some
from cosim.mechanism.ties import drawn_ties
from cosim.results.result import Result
from cosim.results.steering import with_steering
from cosim.results.team_verdict import team_verdict
from cosim.results.verdict import checks
from cosim.scenario.team import BuiltTeam
from cosim.scenario.toml.team import resolved_team

_UNKNOWN = "not known throughout: a robot has no collision shapes, or its run broke down."


def merged(
    team: BuiltTeam,
    runs: Mapping[str, Recording],
    robots: Mapping[str, Result],
    disagreement: str = "",
) -> Result:
    """`runs` are the team's, and `robots` are judged."""
    runs = {
        plant: with_robots(run, {name: robot.runs[plant] for name, robot in robots.items()})
        for plant, run in runs.items()
    }
    # How a run ends is asked of each robot.
    own = (
        c for c in checks(team.expectations, runs, {}, team.metric_units) if c.key[-5:] != ".stop"
    )
    each = (replace(c, key=f"robots.{n}.{c.key}") for n, r in robots.items() for c in r.checks)
    judged, first = (*own, *each), next(iter(robots.values()))
    lacking = (
        f"{name} on {plant} is {why}"
        for plant, run in runs.items()
        for name, why in run.unmeasured.items()
        if why == _UNKNOWN
    )
    member = next(iter(team.members.values()))
    return Result(
        scenario=team.name,
        description=team.description,
        verdict=with_steering(team_verdict(team, judged, runs, robots, disagreement), member),
        steered=first.steered,
        runs=runs,
        gaps=team_gaps(robots),
        checks=judged,
        mechanism=first.mechanism,
        featured=_featured(next(iter(runs.values())), robots),
        metric_units={n: team.metric_units[n] for run in runs.values() for n in run.metrics},
        parameters=_named({name: robot.parameters for name, robot in robots.items()}),
        engine_parameters=_named({n: robot.engine_parameters for n, robot in robots.items()}),
        settings=_settings(team, robots),
        versions=first.versions,
        resolved_scenario=resolved_team(team),
        warnings=tuple(dict.fromkeys([*lacking, *_warnings(robots), *team.warnings])),
        robots=robots,
        ties=drawn_ties(team.ties),
    )


def team_gaps(robots: Mapping[str, Result]) -> dict[str, dict[str, Gap]]:
    return {
        model: {f"{n}.{s}": gap for n, r in robots.items() for s, gap in r.gaps[model].items()}
        for model in next(iter(robots.values())).gaps
    }


def with_robots(run: Recording, robots: Mapping[str, Recording]) -> Recording:
    """A team's run with what judging added to its robots' runs: metrics and interferences."""
    metrics, unmeasured, events = dict(run.metrics), dict(run.unmeasured), list(run.events)
    for name in (name for name, value in run.metrics.items() if math.isnan(value)):
        if "." not in name:
            del metrics[name]
            unmeasured[name] = _UNKNOWN
    for name, own in robots.items():
        metrics |= {f"{name}.{metric}": value for metric, value in own.metrics.items()}
        unmeasured |= {f"{name}.{metric}": why for metric, why in own.unmeasured.items()}
        before = set(run.robots[name].events)
        events += (replace(e, subject=f"{name}.{e.subject}") for e in own.events if e not in before)
    events.sort(key=lambda event: event.start)
    return replace(run, metrics=metrics, unmeasured=unmeasured, events=tuple(events), robots=robots)


def _featured(run: Recording, robots: Mapping[str, Result]) -> tuple[str, ...]:
    """The team's own signals, and then the most telling of each of the first robots."""
    own = [signal.name for signal in run.signals[1:] if "." not in signal.name]
    shown = list(robots.items())[:4]
    each = (f"{n}.{signal}" for n, robot in shown for signal in robot.featured[: 4 // len(shown)])
    return (*own, *each)


def _named(listed: Mapping[str, Iterable[Parameter]]) -> tuple[Parameter, ...]:
    return tuple(replace(p, name=f"{name}.{p.name}") for name, own in listed.items() for p in own)


def _settings(team: BuiltTeam, robots: Mapping[str, Result]) -> dict[str, str]:
    settings = {"robots": some(robots, 12)}
    for key in next(iter(robots.values())).settings:
        groups = _grouped({name: [robot.settings.get(key, "–")] for name, robot in robots.items()})
        each = (f"{value} ({some(names, 3)})" for value, names in groups.items())
        settings[key] = next(iter(groups)) if len(groups) == 1 else some(each, 4)
    if team.controller:
        settings["controller"] = f"{team.controller.name}, for all"
    if (channel := team.messages).delay or channel.loss:
        settings["messages"] = f"{channel.delay * 1e3:g} ms late, {channel.loss * 100:g} % lost"
    return settings | {"seed": str(team.seed)}


def _warnings(robots: Mapping[str, Result]) -> Iterable[str]:
    """Each once, with the robots that it is about unless that is all of them."""
    for warning, names in _grouped({n: robot.warnings for n, robot in robots.items()}).items():
        who = f"robot{'s' * (len(names) > 1)} {some(names, 4)}: "
        yield warning if len(names) == len(robots) else who + warning


def _grouped(texts: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, own in texts.items():
        for text in own:
            groups.setdefault(text, []).append(name)
    return groups
