"""`cosim study`."""

from argparse import ArgumentParser, Namespace

from cosim.base.registry import study_files
from cosim.cli import scenarios
from cosim.cli.destination import result_folder
from cosim.cli.terminal import Outcome, ProgressLine, columns, paragraphs
from cosim.cli.warnings import warning_lines

_MOST_ROWS = 20


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("study", help="a study from `cosim list`, or a TOML file")
    scenarios.declare_set(parser, "the study, or else of its scenario")
    scenarios.declare_out(parser)
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at a time (default: all cores)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.epilog = "A study that was stopped resumes when the command is run again."


def execute(options: Namespace) -> Outcome:
    from cosim.workflows.study import study
    from cosim.workflows.study.output import summary
    from cosim.workflows.study.record import shown
    from cosim.workflows.study.shown_units import as_shown

    out = result_folder(options.out, options.study, study_files())
    result = study(
        options.study,
        out=out,
        overrides=scenarios.overrides(options),
        jobs=options.jobs,
        scheduler=options.scheduler,
        progress=ProgressLine(),
    )
    counts = ", ".join(f"{count} {outcome}" for outcome, count in result.counts.items())
    reused = f"; {result.reused} done earlier" if result.reused else ""
    parts = [f"{result.study}: {len(result.rows)} runs ({counts}){reused}\n"]
    parts += [warning_lines(result.warnings, "the report")] if result.warnings else []
    parts.append(paragraphs(f"On {result.plant}, where {result.criteria}", result.sentences))
    seen = as_shown(result)
    found = [answer.best for answer in seen.answers if answer.best and answer.status == "found"]
    rows = seen.rows if result.kind == "grid" else found
    if 0 < len(rows) <= _MOST_ROWS:
        cells = [(*(shown(r.values.get(n)) for n in result.units), r.outcome) for r in rows]
        parts.append(columns([(*map(seen.header, result.units), ""), *cells]))
    parts.append(f"Report: {out / 'report.html'}\n")
    return Outcome("\n".join(parts), summary(result), result.passed)
