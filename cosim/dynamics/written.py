"""A model from equations that someone wrote down."""

import casadi as ca

from cosim.dynamics.model import Model, Symbols
from cosim.dynamics.standing import airborne_guards
from cosim.equations import Equations
from cosim.measuring import measurement_column
from cosim.plant import ENERGY
from cosim.robot import Robot
from cosim.signals import reading_type
from cosim.symbolic import column, entries


def written_model(robot: Robot, equations: Equations) -> Model:
    symbols = Symbols(robot)
    state = ca.SX.sym("x", len(equations.states))
    x = reading_type(equations.states)(entries(state))
    u = reading_type(signal.name for signal in robot.inputs)(list(symbols.levels.values()))
    derivative = column([*equations.derivative(x, u), symbols.lag_derivative])
    energy = equations.energy(x)
    measured = measurement_column(robot, {**equations.outputs(x, u), **dict(x)}, symbols.levels)
    return Model(
        robot=robot,
        symbols=symbols,
        state=column([state, symbols.lag_state]),
        start=column([*(symbols.start[name] for name in equations.states), symbols.lag_start]),
        derivative=derivative,
        unsaturated=derivative,
        measurements=measured,
        diagnostics={} if energy is None else {ENERGY: energy},
        guards=airborne_guards(robot, measured),
    )
