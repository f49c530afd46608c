"""`cosim fit`."""

import textwrap
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, columns, paragraphs

if TYPE_CHECKING:
    from cosim.workflows.fit.result import Fit

_MOST_SIGNALS, _MOST_NOTES, _MOST_SOURCES = 8, 6, 2


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument(
        "--parameter",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="a parameter of the robot, published.NAME for an option of your equations, "
        "or auto for all that the data determines",
    )
    parser.add_argument("--model", metavar="NAME", help="exact (default), published or linear")
    for flag, meaning in (
        ("--log", "logs to explain (default: the engine)"),
        ("--test", "logs to judge the fit on, which it never sees"),
    ):
        parser.add_argument(flag, action="extend", nargs="+", metavar="FILE", help=meaning)
    parser.add_argument(
        "--suggest", action="store_true", help="try the effects that the model lacks, and rank them"
    )
    parser.add_argument(
        "--window",
        type=float,
        metavar="SECONDS",
        help="the time between restarts (default: up to 0.5)",
    )
    parser.add_argument("--out", metavar="DIR", help="the folder (default: results/NAME-fit)")


def execute(options: Namespace) -> Outcome:
    found = cosim.fit(
        options.scenario,
        options.parameter,
        model=options.model,
        log=options.log,
        test=options.test,
        suggest=options.suggest,
        window=options.window,
        **scenarios.request(options, "-fit"),
    )
    return Outcome(_text(found), found.summary(), found.passed)


def _text(found: "Fit") -> str:
    from cosim.results.result import HEADLINES
    from cosim.workflows.fit import folder, tables

    parts = [
        f"{HEADLINES[found.status]}  {found.scenario}\n{found.verdict}\n{tables.subject(found)}\n",
        *(f"Warning: {warning}\n" for warning in tables.warnings(found)),
        _notes(found),
        "Parameters\n" + columns(tables.parameter_rows(found)),
        f"{tables.gap_title(found)}\n" + columns(tables.gap_rows(found, _MOST_SIGNALS)),
    ]
    if (more := len(found.gaps) - _MOST_SIGNALS) > 0:
        parts[-1] += f"  and {more} more in the report\n"
    if found.suggestions is not None:
        lacks = "\n".join(map(str, found.suggestions)) or "Nothing that was tried predicts better."
        parts.append(f"What the model lacks\n{textwrap.indent(lacks, '  ')}\n")
    if found.folder:
        parts.append(
            f"Saved: {found.folder / folder.SUMMARY}\nReport: {found.folder / folder.REPORT}\n"
        )
        if folder.SCENARIO in found.files:
            parts[-1] += f"Fitted scenario: {found.folder / folder.SCENARIO}\n"
    return "\n".join(filter(None, parts))


def _notes(found: "Fit") -> str:
    """What several logs have in common is said once."""
    from cosim.base.summaries import some

    sources: dict[str, list[str]] = {}
    for source, notes in found.notes.items():
        for text in notes:
            sources.setdefault(text, []).append(source)
    lines = [f"{some(where, _MOST_SOURCES)}: {text}" for text, where in sources.items()]
    if len(lines) > _MOST_NOTES:
        lines[_MOST_NOTES - 1 :] = [f"{len(lines) - _MOST_NOTES + 1} more are in the report."]
    return paragraphs("Reading the logs", lines) if lines else ""
