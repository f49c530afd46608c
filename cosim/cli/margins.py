"""`cosim margins`."""

import textwrap
from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, columns, paragraphs

_MOST_ROWS = 16


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument(
        "--plant",
        metavar="NAME",
        help="exact (default), published, linear, or engine, which is always measured",
    )
    parser.add_argument(
        "--measure",
        action="store_true",
        help="inject a signal, by default into the engine, and draw the result over the model's",
    )
    parser.add_argument("--out", metavar="DIR", help="the folder (default: results/NAME-margins)")


def execute(options: Namespace) -> Outcome:
    from cosim.workflows.margins import tables

    request = scenarios.request(options, "-margins")
    found = cosim.margins(options.scenario, plant=options.plant, measure=options.measure, **request)
    lines = (found.verdict, tables.subject(found)) if found.stable else (found.verdict,)
    parts = ["\n".join([found.scenario, *(textwrap.fill(line, 100) for line in lines), ""])]
    parts += [paragraphs("Warnings", found.warnings)] if found.warnings else []
    for title, rows in tables.tables(found).items():
        shown = rows[:_MOST_ROWS] if title.startswith("Closed-loop poles") else rows
        more = f"  and {len(rows) - len(shown)} more in the report\n" if rows != shown else ""
        parts.append(f"{title}\n{columns(shown)}{more}")
    parts.append(f"Report: {request['out'] / 'report.html'}\n")
    return Outcome("\n".join(parts), found.summary(), found.stable)
