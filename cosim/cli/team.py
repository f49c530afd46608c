"""A team's result as terminal text, in about as many lines for thirty robots as for three."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cosim.base.summaries import some
from cosim.cli.terminal import columns, paragraphs

if TYPE_CHECKING:
    from cosim.results.check import Check
    from cosim.results.result import Result

_MOST_ROBOTS, _MOST_FAILURES = 8, 3


def robots(result: "Result") -> str:
    """Those that failed or stopped early come first, if not all fit."""
    from cosim.base.units import show

    if not result.robots:
        return ""

    def is_well(name: str) -> tuple[bool, bool]:
        robot = result.robots[name]
        return robot.passed, all(run.stop.reason == "finished" for run in robot.runs.values())

    shown, rows = sorted(result.robots, key=is_well)[:_MOST_ROBOTS], [("", "", *result.runs)]
    for name in (name for name in result.robots if name in shown):
        cells = []
        for run in result.robots[name].runs.values():
            error = run.metrics.get("tracking_max")
            if run.stop.reason != "finished":
                cells.append(f"{run.stop.reason} at {run.stop.time:.5g} s")
            else:
                cells.append("finished" if error is None else f"within {show(error, 'm')}")
        rows.append((name, "" if result.robots[name].passed else "FAILED", *cells))
    rest = len(result.robots) - len(shown)
    return f"Robots\n{columns(rows)}" + f"  and {rest} more\n" * bool(rest)


def checks(result: "Result") -> str:
    """The robots that pass one check share a line."""
    groups: dict[tuple[str, bool], list[Check]] = {}
    for check in result.checks:
        groups.setdefault((check.own_key, check.passed), []).append(check)
    rows = []
    for (key, passed), group in groups.items():
        if passed and len(group) > 1:
            found, wanted = _common([c.found for c in group]), _common([c.wanted for c in group])
            found = found or _spread(result, group)
            rows.append(
                (
                    "ok",
                    f"robots.*.{key}",
                    f"{len(group)} robots{found}",
                    f"wanted{wanted[1:]}" * bool(wanted),
                )
            )
            continue
        mark = "ok" if passed else "FAILED"
        rows += [(mark, c.key, c.found, f"wanted {c.wanted}") for c in group[:_MOST_FAILURES]]
        if rest := group[_MOST_FAILURES:]:
            rows.append(
                (mark, f"robots.*.{key}", f"{len(rest)} more", some((c.robot for c in rest), 4))
            )
    return f"Checks\n{columns(rows)}" if rows else ""


def _spread(result: "Result", group: Sequence["Check"]) -> str:
    """The least and the greatest of what the robots found."""

    def value(check: "Check") -> float:
        table, plant, name = check.own_key.split(".", 2)
        robot = result.robots[check.robot]
        if table == "tolerance":
            return robot.gaps[plant][name].max
        return robot.runs[plant].metrics.get(name, robot.runs[plant].stop.time)

    return f", {min(group, key=value).found} to {max(group, key=value).found}"


def _common(texts: Sequence[str]) -> str:
    return f", {texts[0]}" if len(set(texts)) == 1 else ""


def replays(result: "Result") -> str:
    """For each model, the robot that it follows for the shortest time."""
    lines = []
    for model in result.gaps:
        ranks = {}
        for name, robot in result.robots.items():
            if (horizon := robot.horizons.get(model)) is not None:
                worst, gaps = horizon.shortest, list(horizon.gaps.values())
                held = worst.held if worst and worst.ended else math.inf
                ranks[name] = held, -gaps[0].max if gaps else 0.0
        for name in sorted(ranks, key=ranks.__getitem__)[:1]:
            lines.append(f"Robot {name}: {result.robots[name].horizons[model].sentence}")
    return paragraphs("Replay, of the worst robot on each model", lines) if lines else ""
