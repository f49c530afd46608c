"""A free robot's angular and linear velocity in the axes of its root link.

They are computed from the measurements, and are not among them: no plant has to report them, and
a controller that indexes or unpacks its reading finds every measurement in its place.
"""

from collections.abc import Collection

import casadi as ca

from cosim.base.signals import Array, Scalar, Signal
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, entries
from cosim.symbolic.reuse import per_structure

_SIGNALS = (
    *(Signal(f"w{axis}_body", "rad/s", "diagnostic") for axis in "xyz"),
    *(Signal(f"v{axis}_body", "m/s", "diagnostic") for axis in "xyz"),
)


def body_rate_signals(robot: Robot) -> tuple[Signal, ...]:
    """None on a fixed base. A measurement that has one of these names keeps it."""
    if not robot.mechanism.world.floating:
        return ()
    taken = {signal.name for signal in robot.measurements}
    return tuple(signal for signal in _SIGNALS if signal.name not in taken)


def body_rate_column(robot: Robot, measured: Scalar) -> Scalar:
    """Each of `body_rate_signals`, as an expression of a column of measurements."""
    root = robot.configure(robot.reading(entries(measured))).root
    rates = column([root.rotation.T @ root.angular_velocity, root.rotation.T @ root.velocity])
    return column(rates[_SIGNALS.index(signal)] for signal in body_rate_signals(robot))


def body_rates(robot: Robot, measurements: Array) -> dict[Signal, Array]:
    """Each of `body_rate_signals` over time, from rows of measurements."""
    if not (signals := body_rate_signals(robot)):
        return {}
    return dict(zip(signals, _body_rates(robot).each_row(measurements).T, strict=True))


@per_structure
def _body_rates(robot: Robot) -> Buffered:
    y = ca.SX.sym("y", len(robot.measurements))
    return Buffered([y], [body_rate_column(robot, y)])


def body_rates_needing(robot: Robot, measurements: Collection[str]) -> tuple[str, ...]:
    """The names of the body rates that depend on any of these measurements."""
    if not measurements or not (signals := body_rate_signals(robot)):
        return ()
    y = ca.SX.sym("y", len(robot.measurements))
    needed = column(robot.reading(entries(y))[name] for name in measurements)
    rates = zip(signals, entries(body_rate_column(robot, y)), strict=True)
    return tuple(signal.name for signal, rate in rates if ca.depends_on(rate, needed))
