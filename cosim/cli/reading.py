"""The command-line arguments that say how to read a robot's file."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from cosim.base.document import join_key
from cosim.base.errors import InputError


def declare_reading(parser: ArgumentParser) -> None:
    for flag, form, meaning in (
        ("--arg", "NAME=VALUE", "give a xacro argument"),
        ("--package", "NAME=FOLDER", "say where a ROS package is"),
    ):
        parser.add_argument(
            flag, action="append", default=[], metavar=form, help=f"{meaning}; may be repeated"
        )
    parser.add_argument(
        "--repair-inertia",
        action="store_true",
        help="accept the repair of a grossly impossible inertia",
    )


def reading(options: Namespace) -> dict[str, Any]:
    """Those arguments as keywords of `inspect` and `import_cad`."""
    folders = _pairs("--package", options.package, "NAME=FOLDER")
    return {
        "arguments": _pairs("--arg", options.arg, "NAME=VALUE"),
        "packages": {name: Path(os.path.expanduser(f)).absolute() for name, f in folders.items()},  # noqa: PTH111
        "repair_inertia": options.repair_inertia,
    }


def reading_overrides(options: Namespace) -> dict[str, object]:
    """Those arguments as overrides of a scenario's keys."""
    given = reading(options)
    keys: dict[str, object] = {"repair_inertia": True} if options.repair_inertia else {}
    for table, values in (("xacro", given["arguments"]), ("packages", given["packages"])):
        keys |= {join_key((table, name)): str(value) for name, value in values.items()}
    return keys


def _pairs(flag: str, texts: list[str], form: str) -> dict[str, str]:
    """Parse NAME=VALUE arguments, and ROS's NAME:=VALUE."""
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals or not (name := name.removesuffix(":").strip()):
            raise InputError(f"{flag} {text}: write it as {form}.")
        pairs[name] = value
    return pairs
