"""`cosim export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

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
    from cosim.workflows.export.procedure import write_fmu

    path, hosted = Path(options.out), options.plant == "engine"
    warnings = write_fmu(options.scenario, path, options.plant, scenarios.overrides(options))
    needs = "Its host needs Python with cosim installed." if hosted else "It needs no Python."
    if options.plant == "exact":
        needs += " Its contact is ideal: wheels never slip, and it ends at a stop or an impact."
    data = {"format": 1, "fmu": str(path), "plant": options.plant, "needs_python": hosted}
    parts = [f"Warning: {warning}\n" for warning in warnings]
    parts.append(f"Written: {path}\nFMI 2.0 co-simulation. {needs}\n")
    return Outcome("\n".join(parts), data | {"warnings": warnings})
