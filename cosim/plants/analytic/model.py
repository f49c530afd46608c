"""An analytic model in the one form that integration, trim and linearisation work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import casadi as ca

from cosim.base.signals import Reading, Scalar, Signal
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import column, entries


@dataclass(frozen=True)
class Guard:
    """The model holds while `margin` is not negative. `breach` says what happened if it is."""

    margin: Scalar
    breach: str
    # [1/s] A step longer than its reciprocal could jump the place where the margin is negative.
    haste: Scalar = 0.0


class Symbols:
    """What every model of a robot is written in terms of, with its actuators' lags."""

    def __init__(self, robot: Robot) -> None:
        actuators = robot.mechanism.actuators
        self.inputs = ca.SX.sym("u", len(actuators))
        self.measured = ca.SX.sym("y", len(robot.measurements))
        self.step = ca.SX.sym("h")  # the integrator's
        self.start: Reading = robot.reading(entries(self.measured))
        # By actuator: its command after the lag, and the rate of change of that.
        self.levels: dict[str, Scalar] = {}
        self.level_rates: dict[str, Scalar] = {}
        for actuator, command in zip(actuators, entries(self.inputs), strict=True):
            level = ca.SX.sym("level") if actuator.lag else command
            self.levels[actuator.name] = level
            self.level_rates[actuator.name] = (command - level) / (actuator.lag or 1.0)
        lagged = [actuator for actuator in actuators if actuator.lag]
        self.lag_state = column(self.levels[actuator.name] for actuator in lagged)
        self.lag_derivative = column(self.level_rates[actuator.name] for actuator in lagged)
        self.lag_start = column(robot.level_at(actuator, self.start) for actuator in lagged)


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Expressions in `state` and `symbols`. The state ends with the actuators' lags."""

    robot: Robot
    symbols: Symbols
    state: Scalar
    start: Scalar  # the state, from `symbols.measured`
    derivative: Scalar
    unsaturated: Scalar  # the derivative with unlimited servo torque, for design
    measurements: Scalar
    residuals: Scalar = field(default_factory=lambda: column([]))  # zero in every valid state
    outside: Scalar = field(default_factory=lambda: column([]))  # symbols for the disturbances
    jump: Scalar | None = None  # the state just after the inputs change, if that can differ
    sampled: bool = False  # whether `jump` is its law of motion, in discrete time
    diagnostics: Mapping[Signal, Scalar] = field(default_factory=dict)
    guards: Sequence[Guard] = ()
    # While `switching` is true, the derivative jumps where one of `switches` changes sign.
    switches: Scalar = field(default_factory=lambda: column([]))
    switching: Scalar = 0.0
    source: object = None  # kept alive, since CasADi does not keep the callbacks that it may hold

    @property
    def haste(self) -> Scalar:
        return ca.mmax(column([0.0, *(guard.haste for guard in self.guards)]))

    @property
    def inputs(self) -> Scalar:
        """The commands, then the disturbances."""
        return column([self.symbols.inputs, self.outside])
