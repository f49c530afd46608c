"""`cosim new`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cosim.base.errors import InputError
from cosim.cli.reading import declare_reading, reading
from cosim.cli.terminal import Outcome, columns, paragraphs

_MOST_WARNINGS = 5


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        metavar="FILE",
        help="a URDF, xacro, folder or zip, an assembly file, or a STEP file",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the scenario; by default named after the robot"
    )
    parser.add_argument(
        "--kind",
        choices=("arm", "pendulum", "wheeled", "legged", "drone", "body"),
        help="what the robot is; by default guessed",
    )
    parser.add_argument(
        "--schema", action="store_true", help="only print the lines that lead editors to a schema"
    )
    declare_reading(parser)


def execute(options: Namespace) -> Outcome:
    if options.schema == (options.file is not None):
        raise InputError("give either a robot's file or --schema. See cosim new --help.")
    if options.schema:
        from cosim.workflows.schema import directive

        lines = {"scenario": directive("scenario"), "study": directive("study")}
        return Outcome(f"Begin each file with its line:\n{columns(lines.items())}", lines)

    from cosim.cad.options import ReadOptions
    from cosim.workflows.new.procedure import new_scenario

    new = new_scenario(options.file, options.out, options.kind, ReadOptions(**reading(options)))
    texts = [paragraphs("Guesses", new.guesses)] if new.guesses else []
    if warnings := list(new.warnings[:_MOST_WARNINGS]):
        more = len(new.warnings) - len(warnings)
        texts.append(paragraphs("Warnings", warnings + [f"--json has {more} more."] * bool(more)))
    parts = f"Give the parts their links, joints and materials in {new.assembly}\n"
    texts.append(f"Written: {new.file}\n{parts * bool(new.assembly)}Next: {new.command}\n")
    summary = {
        "format": 1,
        "scenario": str(new.file),
        "kind": new.kind,
        "assembly": new.assembly and str(new.assembly),
        "guesses": new.guesses,
        "warnings": new.warnings,
        "command": new.command,
    }
    return Outcome("\n".join(texts), summary)
