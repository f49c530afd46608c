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
    parser.add_argument("--explain", action="store_true", help="split each gap by its causes")
    parser.add_argument(
        "--replay",
        metavar="SECONDS",
        help="also feed the engine's inputs to each model, restarting it this often",
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="use at most N processes")


def execute(options: Namespace) -> Outcome:
    result = cosim.compare(
        options.scenario,
        models=options.model,
        explain=options.explain,
        replay=options.replay,
        jobs=options.jobs,
        overrides=scenarios.overrides(options),
        out=scenarios.destination(options),
        progress=ProgressLine(),
    )
    return scenarios.outcome(result)
