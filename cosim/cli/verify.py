"""`cosim verify`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import cosim
from cosim.cli.terminal import Outcome, ProgressLine, columns

if TYPE_CHECKING:
    from cosim.workflows.verify import Figure

_HEADER = ("plant", "quantity", "reference", "result", "error", "bar", "order", "")


def declare(parser: ArgumentParser) -> None:
    parser.add_argument(
        "problems",
        nargs="*",
        metavar="PROBLEM",
        help="disc, top, pendulum, four-bar, bicycle, squeezer, governor, slider-crank, hertz, "
        "sliding-ball, bouncing-ball or skid-steer (default: all)",
    )


def execute(options: Namespace) -> Outcome:
    verification = cosim.verify(options.problems, progress=ProgressLine())
    text, verdicts = "", []
    for name, figures in verification.figures.items():
        text += f"{name}\n{columns([_HEADER, *map(_row, figures)])}"
        text += "".join(f"  {f.plant}, {f.quantity}: {f.note}.\n" for f in figures if f.note)
        text += "\n"
        verdicts += [figure.passed for figure in figures]
    text += "The engine's results are extrapolated from three steps to a step of zero.\n"
    text += f"{'PASS' if verification.passed else 'FAIL'}: "
    text += f"{sum(verdicts)} of {len(verdicts)} figures meet their bars.\n"
    return Outcome(text, verification.summary(), verification.passed)


def _row(figure: "Figure") -> tuple[str, ...]:
    digits = 6 if len(figure.reference) > 2 else 7
    reference, result = (
        ", ".join(f"{round(value, digits) + 0.0:.{digits}f}" for value in values)
        for values in (figure.reference, figure.result)
    )
    error, bar = f"{figure.error:.1e}", f"{figure.bar:.0e}"
    if figure.relative:
        error, bar = f"{100 * figure.error:.4f} %", f"{100 * figure.bar:g} %"
    return (
        figure.plant,
        f"{figure.quantity} [{figure.unit}]" if figure.unit else figure.quantity,
        reference,
        result,
        *((error, bar) if figure.result else ("", "")),
        "" if figure.order is None else f"{figure.order:.2f}",
        "ok" if figure.passed else "MISS",
    )
