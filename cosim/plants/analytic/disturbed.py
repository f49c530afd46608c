"""Pushes and wind for a model whose equations have no such inputs."""

from dataclasses import replace

import casadi as ca

from cosim.base.signals import Scalar
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.model import Model
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import function


def disturbed_model(model: Model, exposed: Robot) -> Model:
    """Add to each state's rate what the disturbances of `exposed` add to it in the exact model."""
    outside = ca.SX.sym("w", 3 * len(exposed.mechanism.disturbances))
    if not outside.numel():
        return model
    with_them = _rates(exact_model(exposed), model.measurements, outside)
    effect = with_them - _rates(exact_model(model.robot), model.measurements, ca.SX(0, 1))
    picks = ca.jacobian(model.start, model.symbols.measured)
    added = function([model.symbols.measured], [picks])(model.measurements) @ effect
    return replace(model, derivative=model.derivative + added, outside=outside)


def _rates(exact: Model, measured: Scalar, outside: Scalar) -> Scalar:
    """Those of the measurements. The inputs' share is the same with and without disturbances."""
    rates = ca.jtimes(exact.measurements, exact.state, exact.unsaturated)
    state = function([exact.symbols.measured], [exact.start])(measured)
    return function([exact.state, exact.symbols.inputs, exact.outside], [rates])(state, 0, outside)
