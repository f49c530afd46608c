"""A model's equations in the signals that a controller reads, for controllers that predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import casadi as ca

from cosim.base.errors import InputError
from cosim.plants.analytic.model import Model
from cosim.robot.interface import is_servo
from cosim.symbolic.expressions import column, function


@dataclass(frozen=True, eq=False)
class Dynamics:
    """CasADi functions of (y, u), the measurements and the inputs in order, numbers or symbols.

    No actuator saturates in them, no joint sticks or meets a stop, and wheels roll.
    """

    rates: Any  # gives dy/dt
    efforts: Any  # gives the torque or force that each servo needs to hold its rate
    effort_limits: Mapping[str, float]  # by signal, in the order of `efforts`
    source: object = None  # kept alive, since CasADi does not keep the callbacks that it may hold


def dynamics_of(model: Model) -> Dynamics:
    y, u = model.symbols.measured, model.symbols.inputs
    if model.sampled:
        raise InputError("a model in discrete time has no rates of change. Use exact.")
    if ca.depends_on(column([model.measurements, model.residuals]), u):
        servos = [a.name for a in model.robot.mechanism.actuators if is_servo(a) and not a.lag]
        raise InputError(
            "an input changes a signal at once, so that signal has no rate of change. "
            f"Set actuators.{servos[0] if servos else 'NAME'}.lag."
        )
    rates = ca.jtimes(model.measurements, model.state, model.unsaturated)
    efforts = column(effort for effort, _ in model.efforts.values())
    rates, efforts = ca.substitute([rates, efforts], [model.state], [model.start])
    limits = {signal.name: limit for signal, (_, limit) in model.efforts.items()}
    return Dynamics(function([y, u], [rates]), function([y, u], [efforts]), limits, model.source)
