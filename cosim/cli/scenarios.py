"""The arguments shared by the commands that take a scenario, and a result as terminal text."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cosim.base.document import parse_override
from cosim.base.registry import scenario_files
from cosim.cli import team
from cosim.cli.destination import result_folder
from cosim.cli.reading import declare_reading, reading_overrides
from cosim.cli.terminal import Outcome, ProgressLine, columns, paragraphs
from cosim.cli.warnings import warning_lines

if TYPE_CHECKING:
    from cosim.results.result import Result

_DUTY = {
    "effort_peak": "peak effort",
    "effort_rms": "RMS effort",
    "speed_peak": "peak speed",
    "shaft_power_peak": "peak power",
    "current_rms": "RMS current",
}


def declare_scenario(parser: ArgumentParser) -> None:
    parser.add_argument("scenario", help="a name from `cosim list`, or a TOML file")
    declare_set(parser)


def declare_set(parser: ArgumentParser, of: str = "the scenario") -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help=f"override a key of {of}; may be repeated",
    )
    declare_reading(parser)


def declare_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the result folder (default: results/NAME)")


def overrides(options: Namespace) -> dict[str, object]:
    return dict(map(parse_override, options.set)) | reading_overrides(options)


def destination(options: Namespace, suffix: str = "") -> Path:
    return result_folder(options.out, options.scenario, scenario_files(), suffix)


def request(options: Namespace, suffix: str = "") -> dict[str, Any]:
    """The arguments that `run`, `compare` and `fit` share."""
    out = destination(options, suffix)
    return {"overrides": overrides(options), "out": out, "progress": ProgressLine()}


def outcome(result: "Result") -> Outcome:
    from cosim.results.result import HEADLINES
    from cosim.results.summary import summary

    parts = [f"{HEADLINES[result.status]}  {result.scenario}\n{result.verdict}\n"]
    parts.append(warning_lines(result.warnings, "the report" if result.folder else "--json"))
    parts += [_runs(result), team.robots(result), _log_gaps(result), _gaps(result)]
    parts.append(_motors(result))
    parts.append(team.checks(result) if result.robots else _checks(result))
    if result.explanation:
        parts.append(paragraphs("Why they differ", result.explanation.sentences))
        if result.explanation.events:
            parts.append("First contact events\n" + columns(result.explanation.event_rows()[:7]))
    if result.horizons:
        parts.append(
            paragraphs("Replay", [horizon.sentence for horizon in result.horizons.values()])
        )
    parts.append(team.replays(result))
    if result.folder:
        parts.append(f"Report: {result.folder / 'report.html'}\n")
    return Outcome("\n".join(filter(None, parts)), summary(result), result.passed)


def _runs(result: "Result") -> str:
    from cosim.analysis.joint_tracking import worst_joint_errors
    from cosim.base.units import show

    rows = []
    for plant, run in result.runs.items():
        error = run.metrics.get("tracking_max")
        tracking = "" if error is None else f"tracking error up to {show(error, 'm')}"
        closest = [f"{p.subject}: {p.size}" for p in run.clearance.pairs] if run.clearance else []
        joints = [f"joint error up to {show(*e)}" for e in worst_joint_errors(run.metrics)]
        closest = [f"closest are {pair}" for pair in closest[:1]]
        if "least_distance" in run.metrics:
            closest.append(f"least distance {show(run.metrics['least_distance'], 'm')}")
        notes = [tracking, *joints, *closest, run.stop.detail]
        ending = f"{run.stop.reason} at {run.stop.time:.5g} s"
        rows.append((plant, ending, "; ".join(filter(None, notes))))
    return "Runs\n" + columns(rows)


def _log_gaps(result: "Result") -> str:
    from cosim.analysis.gap import was_compared
    from cosim.base.units import show

    if (log := result.log) is None:
        return ""
    rows = [("", *log.gaps)]
    for name in log.telling_gaps:
        found = (gaps.get(name) for gaps in log.gaps.values())
        sizes = (
            f"{show(g.max, g.unit)} ({show(g.rms, g.unit)})"
            if g and was_compared(g)
            else "not compared"
            for g in found
        )
        rows.append((name, *sizes))
    ends = (max((gap.t[-1] for gap in gaps.values()), default=0) for gaps in log.gaps.values())
    rows.append(("compared over", *(f"{end:.5g} s" for end in ends)))
    about = paragraphs(f"Log {log.source}", [log.drive])
    return f"{about}\nLargest gap from the log (and RMS)\n{columns(rows)}"


def _gaps(result: "Result") -> str:
    from cosim.analysis.gap import was_compared
    from cosim.base.units import show

    if not result.gaps:
        return ""
    models = list(result.gaps.values())
    rows = []
    for name in result.telling_gaps:
        found = (gaps.get(name) for gaps in models)
        rows.append(
            (
                name,
                *(show(g.max, g.unit) if g and was_compared(g) else "not compared" for g in found),
            )
        )
    ends = (sorted({gap.t[-1] for gap in gaps.values()}) for gaps in models)
    spans = (f"{each[0]:.5g} to " * (len(each) > 1) + f"{each[-1]:.5g} s" for each in ends)
    table = [("", *result.gaps), *rows, ("compared over", *spans)]
    whose = ", of the worst robot in each signal" * bool(result.robots)
    return f"Largest gap from the engine{whose}\n{columns(table)}"


def _motors(result: "Result") -> str:
    from cosim.base.units import show

    if not result.sizing or not result.sizing.motors:
        return ""
    plant = "engine" if "engine" in result.runs else next(iter(result.runs))
    metrics, rows = result.runs[plant].metrics, []
    for name, motor in result.sizing.motors.items():
        units = (motor.effort_unit, motor.effort_unit, motor.speed_unit, "W", "A")
        values = (metrics.get(motor.figures.get(figure, "")) for figure in _DUTY)
        shown = ("" if v is None else show(v, u) for v, u in zip(values, units, strict=True))
        rows.append((name, *shown))
    filled = (
        column for column in zip(("", *_DUTY.values()), *rows, strict=True) if any(column[1:])
    )
    return f"Motors, on {plant}\n{columns(zip(*filled, strict=True))}"


def _checks(result: "Result") -> str:
    rows = [
        ("ok" if check.passed else "FAILED", check.key, check.found, f"wanted {check.wanted}")
        for check in result.checks
    ]
    return "Checks\n" + columns(rows) if rows else ""
