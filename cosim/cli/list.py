"""`cosim list`."""

from argparse import ArgumentParser, Namespace

from cosim.cli.terminal import Outcome, columns
from cosim.workflows.catalogue import catalogue


def declare(parser: ArgumentParser) -> None:
    parser.epilog = "Run a scenario with `cosim compare NAME`, a study with `cosim study NAME`."


def execute(options: Namespace) -> Outcome:
    found = catalogue()
    names = {"Robots": found.robots, "Controllers": found.controllers, "Paths": found.paths}
    rest = "".join(f"\n{title}\n  {', '.join(listed)}\n" for title, listed in names.items())
    if found.studies:
        rest = f"\nStudies\n{columns(found.studies.items())}{rest}"
    return Outcome(f"Scenarios\n{columns(found.scenarios.items())}{rest}", found._asdict())
