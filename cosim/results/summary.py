"""summary.json: a Result without its samples."""

from dataclasses import asdict
from typing import Any

from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.results.check import Check
from cosim.results.log_comparison import LogComparison
from cosim.results.result import Result

FORMAT = 2  # which added teams. One robot's result is still written in the first.
# What a team's summary has for all its robots together, and so does not repeat for each.
_IN_THE_TEAMS = (
    *("format", "scenario", "description", "gaps", "causes", "checks", "warnings", "versions"),
    *("metric_units", "parameters", "engine_parameters", "metrics", "unmeasured", "events"),
)


def summary(result: Result) -> dict[str, Any]:
    replays = {model: horizon.summary() for model, horizon in result.horizons.items()}
    return {
        "format": FORMAT if result.robots else 1,
        "scenario": result.scenario,
        "status": result.status,
        "passed": result.passed,
        "verdict": result.verdict,
        **({"steered": True} if result.steered else {}),
        "description": result.description,
        "runs": {plant: _run(run) for plant, run in result.runs.items()},
        "gaps": {
            model: {name: _gap(gap) for name, gap in gaps.items()}
            for model, gaps in result.gaps.items()
        },
        **({"robots": {n: _robot(r) for n, r in result.robots.items()}} if result.robots else {}),
        **({"log": _log(result.log)} if result.log else {}),
        **(result.explanation.summary() if result.explanation else {}),
        **({"replay": replays} if replays else {}),
        **({"sizing": result.sizing.summary(result.runs)} if result.sizing else {}),
        **({"gains": result.gains.summary()} if result.gains else {}),
        "checks": [_check(check) for check in result.checks],
        "warnings": list(result.warnings),
        "metric_units": dict(result.metric_units),
        "parameters": [asdict(parameter) for parameter in result.parameters],
        "engine_parameters": [asdict(parameter) for parameter in result.engine_parameters],
        "settings": dict(result.settings),
        "versions": dict(result.versions),
    }


def _robot(result: Result) -> dict[str, Any]:
    def own(table: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if key not in _IN_THE_TEAMS}

    whole = summary(result)
    return own(whole) | {"runs": {plant: own(run) for plant, run in whole["runs"].items()}}


def _log(log: LogComparison) -> dict[str, Any]:
    gaps = {p: {name: _gap(gap) for name, gap in found.items()} for p, found in log.gaps.items()}
    return vars(log) | {"gaps": gaps}


def _check(check: Check) -> dict[str, Any]:
    return {name: value for name, value in asdict(check).items() if name != "stated"}


def _run(run: Recording) -> dict[str, Any]:
    return {
        "stop": run.stop.reason,
        "detail": run.stop.detail,
        "duration": run.duration,
        "cpu_seconds": run.cpu_seconds,
        "metrics": dict(run.metrics),
        **({"unmeasured": dict(run.unmeasured)} if run.unmeasured else {}),
        "events": [asdict(event) for event in run.events],
        **({"clearance": run.clearance.summary()} if run.clearance else {}),
    }


def _gap(gap: Gap) -> dict[str, Any]:
    return {
        "max": gap.max,
        "rms": gap.rms,
        "unit": gap.unit,
        "time_of_max": gap.time_of_max,
        "until": float(gap.t[-1]),
        "tolerance": gap.tolerance,
    }
