"""The `linear` plant of a robot whose source gives none."""

import casadi as ca
import numpy as np

from cosim.base.signals import Reading
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.model import Model, Symbols
from cosim.plants.analytic.resting import resting_guards
from cosim.plants.analytic.takeoff import airborne_guards
from cosim.symbolic.expressions import column, constant


def linearised_model(design: DesignModel, about: Reading) -> Model:
    """The first-order expansion of a model. The point need not be an equilibrium."""
    linear = design.linearize(design.balance(about))
    point, symbols = linear.point, Symbols(design.robot)
    origin = np.array([point.measurements[name] for name in linear.states])
    drift = np.array([point.rates[name] for name in linear.states])
    state = ca.SX.sym("x", len(origin))
    offset, push = state - constant(origin), symbols.inputs - constant(list(point.inputs))

    def expansion(value: object, by_state: object, by_input: object) -> ca.SX:
        forced = constant(by_input) @ push if push.numel() else 0
        return column([constant(value) + constant(by_state) @ offset + forced])

    derivative = expansion(drift, linear.A, linear.B)
    measured = expansion(list(point.measurements), linear.C, linear.D)
    guards = airborne_guards(design.robot, measured, design.source)
    if not guards and not design.missing:
        guards = resting_guards(design.robot, about, measured)
    return Model(
        robot=design.robot,
        symbols=symbols,
        state=state,
        start=column(symbols.start[name] for name in linear.states),
        derivative=derivative,
        unsaturated=derivative,
        measurements=measured,
        guards=guards,
        source=design.source,
    )
