"""A model from equations that someone wrote down."""

import math
from collections.abc import Mapping

import casadi as ca

from cosim.base.signals import ENERGY, Scalar, reading_type
from cosim.plants.analytic.model import Guard, Model, Symbols
from cosim.plants.analytic.takeoff import airborne_guards
from cosim.robot.equations import Equations
from cosim.robot.interface import Robot
from cosim.robot.measurements import measurement_column
from cosim.symbolic.expressions import column, entries, traced_whole


def written_model(robot: Robot, equations: Equations) -> Model:
    symbols = Symbols(robot)
    state = ca.SX.sym("x", len(equations.states))
    x = reading_type(equations.states)(entries(state))
    u = reading_type(signal.name for signal in robot.inputs)(
        [symbols.levels[actuator.name] for actuator in robot.mechanism.actuators]
    )
    with traced_whole(equations):
        derivative = column(equations.derivative(x, u))
        energy, outputs = equations.energy(x), equations.outputs(x, u)
    measured = measurement_column(robot, {**outputs, **dict(x)}, symbols.levels)
    derivative = column([derivative, symbols.element_rates_at(measured)])
    return Model(
        robot=robot,
        symbols=symbols,
        state=column([state, symbols.element_state]),
        start=column([*(symbols.start[name] for name in equations.states), symbols.element_start]),
        derivative=derivative,
        unsaturated=derivative,
        measurements=measured,
        diagnostics={} if energy is None else {ENERGY: energy},
        guards=airborne_guards(robot, measured, equations) + _finite(outputs),
        source=equations,
    )


def _finite(outputs: Mapping[str, Scalar]) -> list[Guard]:
    """The error control sees only the states."""
    size = ca.norm_1(column(outputs.values()))
    margin = ca.if_else(size < math.inf, 1, -1)
    return [Guard(margin, "an output of the equations is not finite")] if outputs else []
