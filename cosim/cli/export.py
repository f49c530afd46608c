"""`cosim export`."""

from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument("--out", required=True, metavar="FILE.fmu", help="the FMU to write")
    parser.add_argument(
        "--plant",
        default="engine",
        metavar="NAME",
        help="engine (the default; needs Python on the host), or a model such as exact (plain C)",
    )


def execute(options: Namespace) -> Outcome:
    overrides, hosted = scenarios.overrides(options), options.plant == "engine"
    path = cosim.export_fmu(options.scenario, options.out, plant=options.plant, overrides=overrides)
    needs = "Its host needs Python with cosim installed." if hosted else "It needs no Python."
    data = {"format": 1, "fmu": str(path), "plant": options.plant, "needs_python": hosted}
    return Outcome(f"Written: {path}\nFMI 2.0 co-simulation. {needs}\n", data)
