"""An analytic model in the one form that integration, trim and linearisation work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import casadi as ca

from cosim.base.signals import Reading, Scalar, Signal
from cosim.mechanism.effects import Effects, lag_rates, state_names
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous, levels_at, motion_at, states_at
from cosim.symbolic.expressions import column, entries


@dataclass(frozen=True)
class Guard:
    """The model holds while `margin` is not negative. `breach` says what happened if it is."""

    margin: Scalar
    breach: str
    # [1/s] A step longer than its reciprocal could jump the place where the margin is negative.
    haste: Scalar = 0.0


class Symbols:
    """What every model of a robot is written in terms of, with its elements' states."""

    def __init__(self, robot: Robot) -> None:
        actuators = robot.mechanism.actuators
        self.inputs = ca.SX.sym("u", len(actuators))
        self.measured = ca.SX.sym("y", len(robot.measurements))
        self.step = ca.SX.sym("h")  # the integrator's
        self.start: Reading = robot.reading(entries(self.measured))
        names, self._robot = state_names(robot.mechanism), robot
        self.element_state = ca.SX.sym("z", len(names))
        self.element_start = states_at(robot, self.start)
        # Each actuator's command after its lag, and the elements' other states.
        self.levels = dict(zip((a.name for a in actuators), entries(self.inputs), strict=True))
        self.levels |= zip(names, entries(self.element_state), strict=True)

    def element_rates(self, effects: Effects) -> Scalar:
        lags = lag_rates(self._robot.mechanism, self.levels, self.inputs)
        rates = lags | effects.rates
        return column(rates[name] for name in state_names(self._robot.mechanism))

    def element_rates_at(self, measured: Scalar) -> Scalar:
        """For a model with no kinematics of its own, from a column of its measurements."""
        mechanism = replace(self._robot.mechanism, disturbances=())
        if any(element.states for element in mechanism.acting):
            return self.element_rates(
                Effects(mechanism, motion_at(self._robot, measured), self.levels)
            )
        return column(lag_rates(mechanism, self.levels, self.inputs).values())


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Expressions in `state` and `symbols`. The state ends with the elements' states."""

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
    jolt: Scalar = 0.0  # [m/s] by how much that changes the speed of a wheel over the surface
    sampled: bool = False  # whether `jump` is its law of motion, in discrete time
    diagnostics: Mapping[Signal, Scalar] = field(default_factory=dict)
    # What each servo gives in `unsaturated`, and its limit.
    efforts: Mapping[Signal, tuple[Scalar, float]] = field(default_factory=dict)
    guards: Sequence[Guard] = ()
    footing: Sequence[Guard] = ()  # where one is breached it runs on, but real wheels would not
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

    @property
    def first_inputs(self) -> Scalar:
        """Those before any command, from `symbols.measured`."""
        return column([levels_at(self.robot, self.symbols.start), 0 * self.outside])

    @property
    def unwrapped(self) -> Scalar:
        """The measurements, with each angle nearest to its value in `symbols.measured`."""
        return continuous(self.robot, self.measurements, self.symbols.measured)
