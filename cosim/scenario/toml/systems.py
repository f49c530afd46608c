"""A linear system as a scenario's `[controller]`, or as its `[linear]` model."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.linear_systems import is_system, mat_table, system_table
from cosim.base.section import Section
from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.control.linear_law import LinearLaw, readable
from cosim.control.plugins import Plugin, names_code, plugin_of, read_code
from cosim.plants.analytic.state_space import StateSpace
from cosim.robot.interface import Robot
from cosim.scenario.toml.timing import read_rate

_METHODS = {"tustin": "bilinear", "zoh": "zoh"}


def read_system_controller(table: Section, setup: Setup) -> Plugin | None:
    """Return None if `use` is a registered name, or a file of another kind."""
    name, found = _source(table)
    if not isinstance(found, dict):
        return None if found is None else plugin_of(table, "use", name, found, ["rate"])
    table.only(["use", "rate", "inputs", "outputs", "method", "offsets"])
    units = {signal.name: signal.unit for signal in setup.robot.inputs}
    system = _system(table, found, readable(setup), units, setup.period)
    method = _METHODS[table.choice("method", _METHODS, "tustin")]
    if not system.dt and len(system.a):
        from scipy.signal import cont2discrete

        a, b, c, d, _ = cont2discrete(
            (system.a, system.b, system.c, system.d), setup.period, method
        )
        system = replace(system, a=a, b=b, c=c, d=d)
    system = replace(system, dt=system.dt or setup.period)
    if abs((periods := system.dt / setup.period) - max(1, round(periods))) > 1e-6:
        raise table.error("use", _misfit(system.dt, setup.period))
    offsets = table.table("offsets")
    offsets.only(units, "input")
    constants = {name: offsets.number(name, units[name]) for name in offsets}
    return Plugin(name, lambda setup: LinearLaw(setup, system, constants), {})


def with_linear(top: Section, robot: Robot, start: Reading) -> Robot:
    table = top.table("linear")
    if not table:
        return robot
    table.only(["use", "states", "inputs", "outputs"])
    _, found = _source(table)
    if not isinstance(found, dict):
        raise table.error(
            "use",
            'name a linear system, such as "plant.mat" or "design.py:plant", or give one from '
            "python-control or SciPy.",
        )
    period = 1 / read_rate(top.table("controller"))
    signals = start.keys()
    system = _system(table, found, [signal.name for signal in robot.inputs], signals, period, True)
    if system.dt and abs(system.dt / period - 1) > 1e-6:
        raise table.error("use", _misfit(system.dt, period))
    for name, row, direct in zip(system.outputs, system.c, system.d, strict=True):
        smooth = not system.dt and not direct.any() and np.allclose(row @ system.b, 0, atol=1e-12)
        if smooth and f"{name}_rate" in signals and f"{name}_rate" not in system.outputs:
            system = system.with_output(f"{name}_rate", row @ system.a)
    if lacking := [signal.name for signal in robot.signals if signal.name not in system.outputs]:
        table.warn("use", f"it has no {', '.join(lacking)}; these keep their steady motion.")
    if hidden := len(system.a) - np.linalg.matrix_rank(system.c):
        table.warn("use", f"its outputs leave {hidden} of its states open; those start at zero.")
    return robot.replaced(supplied_linear=partial(StateSpace.model, system))


def _source(table: Section) -> tuple[str, Any]:
    """A name for `use`, with a system's table, or a class, or None for anything else."""
    if isinstance(use := table.raw("use"), dict):
        table.table("use").only([*"ABCD", "dt", "states", "inputs", "outputs"])
        return "a linear system", use
    if table.holds_object("use"):
        return "", None
    with table.at("use"):
        if table.text("use").strip().lower().endswith(".mat"):
            return table.file("use").name, mat_table(table.file("use"))
        if not names_code(table.text("use")):
            return "", None
        name, found = read_code(table, "use")
        return name, system_table(found) if is_system(found) else found


def _system(
    table: Section,
    found: dict[str, Any],
    takes: Collection[str],
    gives: Collection[str],
    period: float,
    shows_states: bool = False,
) -> StateSpace:
    typed = Section(table.document, table.key, found | table.values)
    with table.at("use"):
        a, b, c, d = _matrices(found)
    if shows_states and not len(a):
        raise table.error("use", "a plant needs states. Give A and B.")
    states = typed.texts("states", ()) if shows_states else ()
    outputs = typed.texts("outputs", states if np.array_equal(c, np.eye(len(a))) else ())
    inputs = typed.texts(
        "inputs", tuple(takes) if b.shape[1] == len(takes) and shows_states else ()
    )
    outputs = outputs or (tuple(gives) if len(gives) == len(c) == 1 else ())
    dt = period if found.get("dt") is True else typed.number("dt", "s", 0.0, "non-negative")
    _check_names(table, "inputs", inputs, b.shape[1], takes)
    _check_names(table, "outputs", outputs, len(c), gives)
    system = StateSpace(a, b, c, d, dt, inputs, outputs)
    if "states" in table:
        _check_names(table, "states", states, len(a), gives)
    for name, row in zip(states, np.eye(len(a)), strict=False):
        if name in gives and name not in system.outputs:
            system = system.with_output(name, row)
    return system


def _matrices(found: dict[str, Any]) -> tuple[Array, Array, Array, Array]:
    """C is the identity and D zero if left out. D alone is a static gain."""
    try:
        given = {name: np.array(found[name], float, ndmin=2) for name in "ABCD" if name in found}
    except (ValueError, TypeError):
        raise InputError("A, B, C and D must be matrices of real numbers. Correct them.") from None
    given = {name: matrix for name, matrix in given.items() if matrix.size}
    a, d = given.get("A", np.zeros((0, 0))), given.get("D")
    rows, columns = (0, 0) if d is None else d.shape[:2]
    b = given.get("B", np.zeros((len(a), columns)))
    c = given.get("C", np.eye(len(a)) if len(a) else np.zeros((rows, 0)))
    if d is None or (d.shape == (1, 1) and not d.any()):
        d = np.zeros((len(c), b.shape[1]))
    n, m, p = len(a), b.shape[1], len(c)
    shapes = [matrix.shape for matrix in (a, b, c, d)]
    if shapes != [(n, n), (n, m), (p, n), (p, m)] or not p:
        sizes = ", ".join(
            f"{k} is {'×'.join(map(str, s))}" for k, s in zip("ABCD", shapes, strict=True)
        )
        raise InputError(f"the matrices do not fit together: {sizes}. Correct them.")
    if not all(np.isfinite(matrix).all() for matrix in (a, b, c, d)):
        raise InputError("a matrix holds a number that is not finite. Correct it.")
    return a, b, c, d


def _check_names(
    table: Section, key: str, names: tuple[str, ...], count: int, known: Collection[str]
) -> None:
    if len(set(names)) != count or len(names) != count:
        plain = ", ".join(name for name in known if not name.endswith(("_ref", "_error")))
        raise table.error(key, f"the system has {count} {key}. Name each once, from: {plain}.")
    for name in names:
        if name not in known:
            raise table.error(key, str(unknown("signal", name, known)))


def _misfit(dt: float, period: float) -> str:
    return (
        f"its sample time of {dt:g} s does not fit the control period of {period:g} s. "
        f"Set controller.rate = {1 / dt:.10g}."
    )
