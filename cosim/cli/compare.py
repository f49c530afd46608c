"""`cosim compare`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, printable


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    scenarios.declare_out(parser)
    parser.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help="exact, published or linear; may be repeated (default: all)",
    )
    parser.add_argument(
        "--log", action="append", metavar="FILE", help="also compare each plant with a measured log"
    )
    parser.add_argument("--explain", action="store_true", help="split each gap by its causes")
    parser.add_argument(
        "--replay",
        metavar="SECONDS",
        help="also feed the engine's or the log's inputs to each model, restarting it this often",
    )
    parser.add_argument("--watch", action="store_true", help="run again whenever a file changes")
    parser.add_argument("--jobs", type=int, metavar="N", help="use at most N processes")


def execute(options: Namespace) -> Outcome | Iterator[Outcome]:
    log, *others = options.log or [None]
    if others:
        raise cosim.InputError("compare takes one --log. Run it once for each, with its own --out.")
    request = scenarios.request(options) | {
        "log": log,
        "models": options.model,
        "explain": options.explain,
        "replay": options.replay,
        "jobs": options.jobs,
    }
    if options.watch:
        return _watch(options.scenario, request)
    return scenarios.outcome(cosim.compare(options.scenario, **request))


def _watch(scenario: str, request: dict[str, Any]) -> Iterator[Outcome]:
    for found in cosim.watch(scenario, **request):
        if isinstance(found, cosim.InputError):
            print(printable(f"cosim: {found}"), file=sys.stderr)
        else:
            yield scenarios.outcome(found)
        print("Watching for changes; Ctrl-C ends it.\n", file=sys.stderr, flush=True)
