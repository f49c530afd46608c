"""`cosim diff`."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, ProgressLine, columns, paragraphs

if TYPE_CHECKING:
    from cosim.workflows.diff import Change, Difference


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("old", help="a URDF, xacro, package, zip or assembly file")
    parser.add_argument("new", help="its next revision")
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
        parts.append("Changed\n" + columns([("", "", "old", "new", ""), *map(_row, found.changes)]))
    elif not found.added and not found.removed:
        parts.append("Nothing changed in mass, inertia, geometry or joints.\n")
    if found.results:
        parts += [_modes(found), paragraphs("Closed loop", _verdicts(found))]
    return Outcome("\n".join(parts), found.summary(), found.passed)


def _row(change: "Change") -> Sequence[str]:
    from cosim.base.units import display_unit

    size = max((abs(v) for v in change.old + change.new if math.isfinite(v)), default=0.0)
    unit, factor = display_unit(change.unit, size)

    def shown(values: Sequence[float], digits: int) -> str:
        numbers = (f"{factor * v if abs(v) >= 1e-9 * size else 0:.{digits}g}" for v in values)
        return f"{' '.join(numbers)} {unit}".strip()

    digits = next((d for d in range(4, 12) if shown(change.old, d) != shown(change.new, d)), 12)
    single = len(change.old) == 1 and 0 < abs(change.old[0]) < math.inf
    share = f"{100 * (change.new[0] / change.old[0] - 1):+.3g} %" if single else ""
    return (
        change.subject,
        change.quantity,
        *(shown(v, digits) for v in (change.old, change.new)),
        share,
    )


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
