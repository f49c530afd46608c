"""The one sentence that sums up a team's runs."""

import math
from collections.abc import Iterator, Mapping, Sequence

from cosim.analysis.gap import Gap, severity
from cosim.base.recording import Recording
from cosim.base.summaries import some
from cosim.base.units import show
from cosim.results.check import Check, status_of
from cosim.results.narrative import happenings, told
from cosim.results.result import Result
from cosim.results.verdict import agreement, ending, failure, largest_gap, sentence, skipped
from cosim.scenario.scenario import ENGINE
from cosim.scenario.team import BuiltTeam
from cosim.scenario.toml.team import LEAST_DISTANCE


def team_verdict(
    team: BuiltTeam,
    judged: Sequence[Check],
    runs: Mapping[str, Recording],
    robots: Mapping[str, Result],
    disagreement: str,
) -> str:
    """The first thing that failed, or else what held. Each figure is that of the worst robot."""
    plant, run = next(iter(runs.items()))
    collisions = [event for event in run.events if event.kind == "collision"]
    struck = [told(event) + _more(len(collisions) - 1, "collision") for event in collisions[:1]]
    happened = {
        name: f"robot {name}: {text}"
        for name, own in run.robots.items()
        for text in [*happenings(team.members[name].robot_of(plant).mechanism, own)][:1]
    }
    if failed := [check for check in judged if not check.passed]:
        first = min(failed, key=lambda check: _precedence(check, robots))
        own = robots[first.robot].checks if first.robot else [first]
        text = failure(
            [check for check in own if check.key == first.own_key],
            robots[first.robot].runs if first.robot else runs,
        )
        rest = [check for check in failed if check is not first]
        names = some(dict.fromkeys(check.robot or "the team" for check in rest), 4)
        more = f"{len(rest)} more {'check fails' if len(rest) == 1 else 'checks fail'}, of {names}"
        text = f"robot {first.robot}: {text}" if first.robot else text
        cause = happened.get(first.robot, "").removeprefix(f"robot {first.robot}: ")
        return sentence([text, *struck, cause, more * bool(rest), disagreement])
    parts = [_outcome(team, run), *struck, *[*happened.values()][:1]]
    parts += _comparison(team, runs, robots, status_of(judged) == "unjudged", disagreement)
    return sentence(parts)


def _precedence(check: Check, robots: Mapping[str, Result]) -> tuple[int, float]:
    """The earliest stop, then the team's own checks, then the gap furthest over its tolerance."""
    if not check.robot:
        return 1, 0.0
    table, _, name = check.own_key.split(".", 2)
    if table == "tolerance":
        return 3, -severity(robots[check.robot].gaps[check.plant][name])[0]
    return (0, robots[check.robot].runs[check.plant].stop.time) if name == "stop" else (2, 0.0)


def _more(count: int, what: str) -> str:
    return f", with {count} more {what}{'s' * (count > 1)} after that" * (count > 0)


def _outcome(team: BuiltTeam, run: Recording) -> str:
    early = {name: own for name, own in run.robots.items() if own.stop.reason != "finished"}
    count, who = len(run.robots), "the engine" if run.plant == ENGINE else f"the {run.plant} model"
    text = f"{who} finished at {run.stop.time:.5g} s with {count - len(early)} "
    text += f"of {count} robots" if early else f"robot{'s' * (count > 1)}"
    errors = {name: own.metrics.get("tracking_max") for name, own in run.robots.items()}
    if known := {name: error for name, error in errors.items() if error is not None}:
        worst = max(known, key=known.__getitem__)
        text += f", at most {show(known[worst], 'm')} off a path ({worst})"
        text += f" after a settling time of {team.members[worst].settle:g} s" * (
            team.members[worst].settle > 0
        )
    if run.metrics.get(LEAST_DISTANCE, 0.0) > 0:
        text += f", at least {show(run.metrics[LEAST_DISTANCE], 'm')} apart"
    for swept in ("erased", "covered"):
        if (share := run.metrics.get(f"{swept}_final")) is not None:
            text += f", and {math.floor(1e4 * share) / 100:g} % {swept}"
    if not early:
        return text
    first = min(early, key=lambda name: early[name].stop.time)
    stopped = f"robot {first}: {ending(run.plant, early[first].stop)}"
    stopped += " as expected" * (run.plant in team.members[first].expectations)
    stopped += f", and {len(early) - 1} more stopped early" * (len(early) > 1)
    return stopped if len(early) == count else f"{text}; {stopped}"


def _comparison(
    team: BuiltTeam,
    runs: Mapping[str, Recording],
    robots: Mapping[str, Result],
    unjudged: bool,
    disagreement: str,
) -> Iterator[str]:
    models = list(next(iter(robots.values())).gaps)
    worst: dict[str, dict[str, Gap]] = {}
    for model in models:
        by_signal: dict[str, dict[str, Gap]] = {}
        for name, robot in robots.items():
            for signal, gap in robot.gaps[model].items():
                if gap.tolerance is not None:
                    by_signal.setdefault(signal, {})[f"{name}.{signal}"] = gap
        worst[model] = dict(
            max(gaps.items(), key=lambda item: item[1].max) for gaps in by_signal.values()
        )
    if held := agreement(worst, next(iter(runs.values())).duration):
        yield f"{held}, at worst"
    elif models and not disagreement:
        name = max(robots, key=lambda name: _size(robots[name], models[0]))
        robot = robots[name]
        yield f"{largest_gap(team.members[name], robot.runs, robot.gaps)} of robot {name}"
    yield disagreement
    if models or unjudged:
        each = (skipped(team.members[n], robot.runs, robot.gaps) for n, robot in robots.items())
        absent = [plant for plant in team.expectations if plant not in runs]
        own = (
            f"what is expected of {plant} was not judged, since it did not run" for plant in absent
        )
        left_out = next(filter(None, (*each, *own)), "")
        nothing = "no model has a tolerance to meet" if models else "nothing is expected"
        yield left_out or ("" if held else nothing)


def _size(robot: Result, model: str) -> float:
    """A metre counts as a radian."""
    gaps = robot.gaps[model].values()
    return max((gap.max for gap in gaps if gap.unit in ("m", "rad")), default=0.0)
