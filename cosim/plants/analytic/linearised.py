"""The `linear` plant of a robot whose source gives none."""

from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from cosim.base.signals import Reading
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.model import Model, Symbols
from cosim.plants.analytic.resting import closed_clearances, resting_guards
from cosim.plants.analytic.takeoff import airborne_guards
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, constant

_MOST_TRACED = 2000  # entries of A; for more, tracing each costs more than deriving again


class Expansion(NamedTuple):
    """A linear model as plain numbers, which a tape can trace. Each term is (value, A, B)."""

    states: tuple[str, ...]
    origin: Any
    inputs: Any
    rates: tuple[Any, Any, Any]
    measurements: tuple[Any, Any, Any]
    resting: tuple[int, ...]  # see `closed_clearances`


def expansion_of(design: DesignModel, about: Reading) -> Expansion:
    """The first-order expansion of a model. The point need not be an equilibrium."""
    linear = design.linearize(design.balance(about))
    point = linear.point

    def plain(values: Any) -> Any:
        array = np.array(values, dtype=float)
        if not array.size or linear.A.size > _MOST_TRACED:
            return array
        return tuple(map(tuple, array.tolist()) if array.ndim == 2 else array.tolist())

    return Expansion(
        linear.states,
        plain([point.measurements[name] for name in linear.states]),
        plain(list(point.inputs)),
        (plain([point.rates[name] for name in linear.states]), plain(linear.A), plain(linear.B)),
        (plain(list(point.measurements)), plain(linear.C), plain(linear.D)),
        () if design.missing else closed_clearances(design.robot, about),
    )


def linearised_model(robot: Robot, linear: Expansion, source: object) -> Model:
    """`source` is that of the model that was expanded."""
    symbols, state = Symbols(robot), ca.SX.sym("x", len(linear.states))
    offset, push = state - constant(linear.origin), symbols.inputs - constant(linear.inputs)

    def expansion(value: object, by_state: object, by_input: object) -> ca.SX:
        forced = constant(by_input) @ push if push.numel() else 0
        return column([constant(value) + constant(by_state) @ offset + forced])

    derivative, measured = expansion(*linear.rates), expansion(*linear.measurements)
    guards = airborne_guards(robot, measured, source)
    guards = guards or resting_guards(robot, linear.resting, measured)
    return Model(
        robot=robot,
        symbols=symbols,
        state=state,
        start=column(symbols.start[name] for name in linear.states),
        derivative=derivative,
        unsaturated=derivative,
        measurements=measured,
        guards=guards,
        source=source,
    )
