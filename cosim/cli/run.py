"""`cosim run`."""

from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    scenarios.declare_out(parser)
    parser.add_argument(
        "--plant",
        default="engine",
        metavar="NAME",
        help="engine (the default), exact, published or linear",
    )
    parser.add_argument("--live", action="store_true", help="watch and steer it in a browser")
    parser.add_argument(
        "--port", type=int, metavar="N", help="the port of a live run (default: a free one)"
    )
    parser.add_argument(
        "--open-ended", action="store_true", help="let a live run go on past its duration"
    )
    parser.add_argument("--gui", action="store_true", help="watch it in PyBullet's own window")


def execute(options: Namespace) -> Outcome:
    request = scenarios.request(options, f"-{options.plant}")
    result = cosim.run(
        options.scenario,
        plant=options.plant,
        live=options.live,
        gui=options.gui,
        port=options.port,
        open_ended=options.open_ended,
        steered_out=None if options.out else f"{request['out']}-steered",
        **request,
    )
    return scenarios.outcome(result)
