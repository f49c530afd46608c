"""`cosim equations`."""

from argparse import ArgumentParser, Namespace

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, columns


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument("--out", metavar="DIR", help="the folder (default: results/NAME-equations)")


def execute(options: Namespace) -> Outcome:
    from cosim.workflows.derivation import LATEX_FILE, PYTHON_FILE

    folder = scenarios.destination(options, "-equations")
    result = cosim.derive_equations(
        options.scenario, overrides=scenarios.overrides(options), out=folder
    )
    names = {k: getattr(result, k) for k in ("positions", "velocities", "inputs", "constraints")}
    files = {"latex": str(folder / LATEX_FILE), "python": str(folder / PYTHON_FILE)}
    rows = [(kind, ", ".join(dict.fromkeys(listed)) or "none") for kind, listed in names.items()]
    parts = [f"Warning: {warning}\n" for warning in result.warnings]
    data = {"format": 1, **names, **files, "warnings": result.warnings}
    return Outcome("\n".join([*parts, columns([*rows, *files.items()])]), data)
