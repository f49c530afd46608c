"""A user's A, B, C and D as the `linear` plant."""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Reading, Scalar
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.model import Model, Symbols
from cosim.plants.analytic.takeoff import airborne_guards
from cosim.plants.analytic.trim import is_rate
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, constant, entries


@dataclass(frozen=True, eq=False)
class StateSpace:
    """Continuous if `dt` [s] is zero."""

    a: Array
    b: Array
    c: Array
    d: Array
    dt: float
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    def with_output(self, name: str, row: Array) -> "StateSpace":
        c, d = np.vstack([self.c, row]), np.vstack([self.d, np.zeros(len(self.inputs))])
        return replace(self, c=c, d=d, outputs=(*self.outputs, name))

    def model(self, robot: Robot, about: Reading) -> Model:
        """Its signals are deviations from the steady motion through `about`."""
        point, symbols = DesignModel(exact_model(robot)).balance(about), Symbols(robot)
        commands = dict(zip((s.name for s in robot.inputs), entries(symbols.inputs), strict=True))
        push = column(commands[name] - point.inputs[name] for name in self.inputs)
        state, time = ca.SX.sym("x", len(self.a)), ca.SX.sym("t")

        def times(by_state: Array, by_input: Array) -> Scalar:
            return column(
                [constant(by_state) @ state + (constant(by_input) @ push if push.numel() else 0)]
            )

        given = dict(zip(self.outputs, entries(times(self.c, self.d)), strict=True))
        lags = {signal.name: symbols.levels[name] for name, signal in robot.levels.items()}
        measured = column(
            lags[s.name]
            if s.name in lags and s.name not in given
            else about[s.name]
            + given.get(s.name, 0)
            + (0 if is_rate(s) or s.name in lags else point.rates[s.name] * time)
            for s in robot.measurements
        )
        offsets = column(symbols.start[name] - about[name] for name in self.outputs)
        change = times(self.a, self.b)
        derivative = column(
            [0 * state if self.dt else change, 1, symbols.element_rates_at(measured)]
        )
        return Model(
            robot=robot,
            symbols=symbols,
            state=column([state, time, symbols.element_state]),
            start=column([constant(np.linalg.pinv(self.c)) @ offsets, 0, symbols.element_start]),
            derivative=derivative,
            unsaturated=derivative,
            measurements=measured,
            jump=column([change, time, symbols.element_state]) if self.dt else None,
            sampled=bool(self.dt),
            guards=airborne_guards(robot, measured),
        )
