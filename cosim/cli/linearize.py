"""`cosim linearize`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import cosim
from cosim.cli import scenarios
from cosim.cli.terminal import Outcome, columns

if TYPE_CHECKING:
    from cosim.workflows.linearize import Linearization


def declare(parser: ArgumentParser) -> None:
    scenarios.declare_scenario(parser)
    parser.add_argument(
        "--plant",
        default="exact",
        metavar="NAME",
        help="exact (default), published, linear, or engine by perturbation",
    )
    parser.add_argument("--out", metavar="FILE.mat", help="also write a MATLAB file")


def execute(options: Namespace) -> Outcome:
    overrides = scenarios.overrides(options)
    result = cosim.linearize(
        options.scenario, plant=options.plant, overrides=overrides, out=options.out
    )
    state = "steady" if result.steady else "NOT STEADY"
    parts = [f"{result.scenario} on {result.plant}: {state}\n"]
    parts += [f"Warning: {warning}\n" for warning in result.warnings]
    parts += [_point(result), _modes(result)]
    for name, matrix, heads in (("A", result.A, result.states), ("B", result.B, result.inputs)):
        cells = ([f"{value:.5g}" for value in row] for row in matrix)
        rows = [(state, *row) for state, row in zip(result.states, cells, strict=True)]
        parts += [f"{name}\n" + columns([("", *heads), *rows])] if heads else []
    if gains := result.gains:
        parts.append(f"The controller's gains. {gains.caption}\n" + columns(gains.rows()))
    parts.append(f"Written: {options.out}\n" if options.out else "--json adds C and D.\n")
    return Outcome("\n".join(parts), result.summary())


def _point(result: "Linearization") -> str:
    values = dict(result.point.measurements) | dict(result.point.inputs)
    rows = [
        (name, f"{value:.6g}", "" if result.units[name] == "1" else result.units[name])
        for name, value in values.items()
        if abs(value) > 1e-9
    ]
    if not rows:
        return "Operating point: every signal and input is zero\n"
    return "Operating point (the rest are zero)\n" + columns(rows)


def _modes(result: "Linearization") -> str:
    rows = [("eigenvalue [1/s]", "frequency [Hz]", "damping", "moves most")]
    for mode in result.modes:
        value = mode.eigenvalue
        text = f"{value.real:.6g}" + (f" ± {value.imag:.6g}i" if value.imag else "")
        damping = "" if mode.damping is None else f"{mode.damping:.3g}"
        rows.append((text, f"{mode.frequency:.4g}", damping, ", ".join(mode.signals)))
    return "Modes\n" + columns(rows)
