"""`cosim compare`."""

from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, ProgressLine


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    scenarios.declare_out(parser)
    parser.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help="exact, published or linear; may be repeated (default: all)",
    )


def execute(options: Namespace) -> Outcome:
    result = cosim.compare(
        options.scenario,
        models=options.model,
        overrides=scenarios.overrides(options),
        out=scenarios.destination(options),
        progress=ProgressLine(),
    )
    return scenarios.outcome(result)
