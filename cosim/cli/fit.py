"""`cosim fit`."""

import math
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, columns

if TYPE_CHECKING:
    from cosim.workflows.fit.result import Estimate, Fit

_JUDGED = (
    "The search converged and the data determines every parameter. "
    "The gap that is left is not judged.\n"
)


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument(
        "--parameter",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME",
        help="a parameter of the robot, published.NAME for an option of your equations, "
        "or auto for all that the data determines",
    )
    parser.add_argument("--model", metavar="NAME", help="exact (default), published or linear")
    for flag, meaning in (
        ("--log", "logs to explain (default: the engine)"),
        ("--test", "logs to judge the fit on, which it never sees"),
    ):
        parser.add_argument(flag, action="extend", nargs="+", metavar="FILE", help=meaning)
    parser.add_argument(
        "--suggest", action="store_true", help="try the effects that the model lacks, and rank them"
    )
    parser.add_argument(
        "--window", type=float, metavar="SECONDS", help="between restarts (default: up to 0.5)"
    )
    parser.add_argument("--out", metavar="DIR", help="the folder (default: results/NAME-fit)")


def execute(options: Namespace) -> Outcome:
    found = cosim.fit(
        options.scenario,
        options.parameter,
        model=options.model,
        log=options.log[0] if len(options.log or ()) == 1 else options.log,
        window=options.window,
        **{name: value for name in ("test", "suggest") if (value := getattr(options, name))},
        **scenarios.request(options, "-fit"),
    )
    return Outcome(_text(found), found.summary(), found.passed)


def _text(found: "Fit") -> str:
    from cosim.base.units import show

    estimates = [(name, *_cells(estimate)) for name, estimate in found.parameters.items()]
    engine = "engine" if any(row[4] for row in estimates) else ""
    header = ("", "start", "fitted", f"{found.confidence * 100:g} % interval", engine, "")
    gaps = [
        (n, show(gap.before, gap.unit), show(gap.after, gap.unit)) for n, gap in found.gaps.items()
    ]
    parts = [
        f"{'PASS' if found.passed else 'FAIL'}  {found.scenario}\n"
        f"The {found.model} model, fitted to {found.fitted_windows} windows of {found.source}.\n"
        + _JUDGED
        * found.passed,
        *(f"Warning: {warning}\n" for warning in found.warnings),
        "Parameters\n" + columns([header, *estimates]),
        f"RMS gap over {found.held_out_windows} windows that the fit did not use\n"
        + columns([("", "before", "after"), *gaps]),
    ]
    if found.folder:
        parts.append(f"Saved: {found.folder / 'fit.json'}\n")
    return "\n".join(parts)


def _cells(estimate: "Estimate") -> tuple[str, ...]:
    unit = "" if estimate.unit == "1" else estimate.unit
    start, engine = (
        f"{estimate.start:.6g}",
        f"{estimate.engine:.6g}" if estimate.engine is not None else "",
    )
    if not estimate.determined:
        return start, "–", "not determined", engine, unit
    # Enough digits to tell the interval's ends apart.
    ratio = abs(estimate.value) / (estimate.high - estimate.low or 1.0)
    digits = 3 + max(0, math.floor(math.log10(ratio or 1.0)))
    low, value, high = (f"{x:.{digits}g}" for x in (estimate.low, estimate.value, estimate.high))
    return start, value, f"{low} to {high}", engine, unit
