"""`cosim run`."""

from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, ProgressLine


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    scenarios.declare_out(parser)
    parser.add_argument(
        "--plant",
        default="engine",
        metavar="NAME",
        help="engine (the default), exact, published or linear",
    )


def execute(options: Namespace) -> Outcome:
    result = cosim.run(
        options.scenario,
        plant=options.plant,
        overrides=scenarios.overrides(options),
        out=scenarios.destination(options, f"-{options.plant}"),
        progress=ProgressLine(),
    )
    return scenarios.outcome(result)
