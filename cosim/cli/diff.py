"""`cosim diff`."""

from argparse import ArgumentParser, Namespace
from itertools import zip_longest
from typing import TYPE_CHECKING

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, ProgressLine, columns, paragraphs

if TYPE_CHECKING:
    from cosim.workflows.diff import Difference


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("old", help="a URDF, xacro, package, zip or assembly file")
    parser.add_argument("new", help="the next revision of that export")
    parser.add_argument("--scenario", help="also compare modes and closed-loop results in this")
    scenarios.declare_set(parser)


def execute(options: Namespace) -> Outcome:
    found = cosim.diff(
        options.old,
        options.new,
        scenario=options.scenario,
        overrides=scenarios.overrides(options),
        progress=ProgressLine(),
    )
    parts = [f"Warning: {warning}\n" for warning in found.warnings]
    lists = {"Added": found.added, "Removed": found.removed}
    parts += [paragraphs(title, names) for title, names in lists.items() if names]
    if found.changes:
        parts.append(
            "Changed\n" + columns([("", "", "old", "new", ""), *(c.row() for c in found.changes)])
        )
    elif not found.added and not found.removed:
        parts.append("Nothing changed in mass, inertia, geometry or joints.\n")
    if found.results:
        parts += [_modes(found), paragraphs("Closed loop", _verdicts(found))]
    return Outcome("\n".join(parts), found.summary(), found.passed)


def _modes(found: "Difference") -> str:
    def shown(value: complex) -> str:
        return f"{value.real:.4g}" + (f" ± {value.imag:.4g}i" if value.imag else "")

    sides = (
        [
            shown(mode.eigenvalue)
            for mode in sorted(linear.modes, key=lambda m: -m.frequency)
            if mode.eigenvalue
        ]
        for linear in found.linear
    )
    if not found.linear:
        return "No motion is left free, so there are no modes.\n"
    rows = [("old", "new"), *zip_longest(*sides, fillvalue="")]
    return "Modes of exact [1/s], fastest first\n" + columns(rows)


def _verdicts(found: "Difference") -> list[str]:
    from cosim.results.result import HEADLINES

    return [
        f"{side}: {HEADLINES[result.status]}. {result.verdict}"
        for side, result in zip(("old", "new"), found.results, strict=True)
    ]
