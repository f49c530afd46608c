"""Parameters that an FMU can change without being generated again.

A mechanism holds numbers, but its bodies' spatial inertias and its forces are affine in masses,
frictions and the like. The slopes come from mechanisms built at other values, and a parameter is
offered only if the result then agrees with models built afresh.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import Parameter, describe
from cosim.base.signals import Array, Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.dynamics import Coordinates, applied_forces
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.rigid_body import spatial_inertia
from cosim.plants.analytic.takeoff import Standing, can_stand
from cosim.robot.interface import Robot
from cosim.robot.measurements import starting_point
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import with_robot
from cosim.simulation.plants import plant_model
from cosim.symbolic.expressions import Buffered, column, constant, evaluate, function

_AGREEMENT = 1e-9  # of each result, as a share of its size plus one
_FELT = 1e-6  # likewise, the least effect of a parameter that is worth offering
_DRAWS = 20  # of each state, since a robot refuses some, such as those under the floor
_SLOPE_AT, _CHECKED_AT = 0.5, (-0.4, 2.0)  # changes, as shares of the value
# Of the states and inputs at which models are compared.
_SPREADS = (1e-3, 0.03, 0.1, 0.3, 0.3, 0.3, 1.0, 1.0)


def tunable_model(scenario: BuiltScenario, plant: str) -> tuple[Model, list[Parameter]]:
    """The model, with the change of each tunable parameter appended to its `outside`."""
    model = replace(plant_model(scenario, plant), diagnostics={})
    if plant != "exact" or scenario.model_robot:
        return model, []
    points = _points(scenario, model)
    if len(points) < len(_SPREADS) / 2:
        return model, []
    trial = _Trial(scenario, model, points)
    alone = [
        p
        for p in describe(scenario.robot.parameters)
        if trial.has_slope(p) and trial.agrees([p], [{p: share} for share in _CHECKED_AT])
    ]
    chosen = alone
    if not trial.agrees_jointly(alone):
        chosen = []
        for parameter in alone:
            if trial.agrees_jointly([*chosen, parameter]):
                chosen.append(parameter)
    return (trial.tuned(chosen) if chosen else model), chosen


class _Trial:
    def __init__(
        self, scenario: BuiltScenario, model: Model, points: list[tuple[Array, Array]]
    ) -> None:
        self._scenario, self._robot = scenario, model.robot
        self._at = Coordinates(model.robot.mechanism)
        self._inertias = _inertias(model.robot.mechanism)
        self._inertia_slopes: dict[Parameter, Array] = {}
        self._other_forces: dict[Parameter, Mechanism] = {}
        self._fixed = self._fixtures(model)
        self._points = points
        self._nominal = _behaviour(model)

    def has_slope(self, parameter: Parameter) -> bool:
        """Note how it changes the inertias and the forces, and say whether it does."""
        changed = self._rebuilt({parameter: _SLOPE_AT})
        if (
            changed is None
            or changed.levels != self._robot.levels  # A lag or an inductance adds a state.
            or (inertias := _inertias(changed.mechanism)).shape != self._inertias.shape
        ):
            return False
        difference = inertias - self._inertias
        difference[np.abs(difference) <= 1e-14 * np.abs(self._inertias)] = 0.0
        self._inertia_slopes[parameter] = difference / _change(parameter, _SLOPE_AT)
        at, mechanism = self._at, self._robot.mechanism
        inputs = ca.SX.sym("u", len(self._points[0][1]))
        levels = {actuator.name: inputs[i] for i, actuator in enumerate(mechanism.actuators)}
        outside = inputs[len(levels) :]
        levels |= dict.fromkeys(self._robot.effects.rates, ca.SX(0.3))
        both = [_forces(m, at, levels, outside) for m in (mechanism, changed.mechanism)]
        state = column([at.positions, at.velocities])
        before, after = (function([state, inputs], [forces]).serialize() for forces in both)
        if before != after:
            gap = Buffered([state, inputs], [both[1] - both[0]])
            if not any(gap(x[: state.numel()], u)[0].any() for x, u in self._points):
                return False  # It acts only where no check would see it.
            self._other_forces[parameter] = changed.mechanism
        return parameter in self._other_forces or bool(difference.any())

    def tuned(self, parameters: Sequence[Parameter]) -> Model:
        changes = ca.SX.sym("dp", len(parameters))
        bodies = [constant(inertia) for inertia in self._inertias]
        for index, parameter in enumerate(parameters):
            for body, slope in enumerate(self._inertia_slopes[parameter]):
                bodies[body] = bodies[body] + changes[index] * constant(slope)

        def forces(mechanism: Mechanism, *rest: Any) -> Scalar:
            total = nominal = applied_forces(mechanism, *rest)
            for index, parameter in enumerate(parameters):
                if other := self._other_forces.get(parameter):
                    share = changes[index] / _change(parameter, _SLOPE_AT)
                    total = total + share * (_forces(other, *rest) - nominal)
            return total

        at = Coordinates(self._robot.mechanism)
        at.inertias = bodies
        model = exact_model(self._robot, at, forces)
        return replace(model, outside=column([model.outside, changes]), diagnostics={})

    def agrees_jointly(self, parameters: Sequence[Parameter]) -> bool:
        shares = np.random.default_rng(1).uniform(0.1, 0.5, len(parameters))
        cases = [dict(zip(parameters, sign * shares, strict=True)) for sign in (1, -1)]
        return len(parameters) < 2 or self.agrees(parameters, cases)

    def agrees(
        self, parameters: Sequence[Parameter], cases: Sequence[Mapping[Parameter, float]]
    ) -> bool:
        tuned = _behaviour(self.tuned(parameters))
        for shares in cases:
            robot = self._rebuilt(shares)
            if robot is None:
                return False
            model = replace(exact_model(robot), diagnostics={})
            fresh, changes = _behaviour(model), [_change(p, shares[p]) for p in parameters]
            if fresh.inputs[0].size != tuned.inputs[0].size:
                return False
            period = self._scenario.setup.period
            felt = False
            for state, inputs in self._points:
                wanted = fresh(state, inputs, period)[0]
                if not _same(tuned(state, [*inputs, *changes], period)[0], wanted):
                    return False
                felt |= not _same(self._nominal(state, inputs, period)[0], wanted, _FELT)
            # Agreement says nothing of a force that the constraints take up whole.
            if not felt:
                return False
            if not _same(self._fixtures(model), self._fixed):
                return False
        return True

    def _fixtures(self, model: Model) -> Array:
        """What the FMU holds as numbers: its start, whether it stands there, and its limits."""
        robot, scenario = model.robot, self._scenario
        start = starting_point(robot, scenario.initial)
        state = Buffered([model.symbols.measured], [model.start])(list(start))[0]
        stands = can_stand(robot.mechanism) and Standing(model).holds(state)
        limits = [bound for actuator in robot.mechanism.actuators for bound in actuator.bounds]
        limits += [actuator.lag for actuator in robot.mechanism.actuators]
        limits += [bound for rule in robot.upright for bound in (rule.low, rule.high)]
        return np.array([*start, *state, stands, *limits])

    def _rebuilt(self, shares: Mapping[Parameter, float]) -> Robot | None:
        values = {f"parameters.{p.name}": float(p.value + _change(p, s)) for p, s in shares.items()}
        try:
            robot = with_robot(self._scenario, values).robot
        except InputError:
            return None
        disturbances = self._robot.mechanism.disturbances
        return robot.replaced(mechanism=replace(robot.mechanism, disturbances=disturbances))


def _points(scenario: BuiltScenario, model: Model) -> list[tuple[Array, Array]]:
    """States that meet the constraints, with inputs. Off them, redundant ones magnify rounding."""
    robot, random = model.robot, np.random.default_rng(0)
    state_of = Buffered([model.symbols.measured], [model.start])
    names = [*robot.settable, *(level.name for level in robot.levels.values())]
    width = model.inputs.numel()
    points = []
    for spread in _SPREADS:
        for _ in range(_DRAWS):
            moved = {n: scenario.initial.get(n, 0.0) + spread * random.normal() for n in names}
            with suppress(InputError):
                state = state_of(list(starting_point(robot, moved)))[0]
                points.append((state, spread * random.normal(size=width)))
                break
    return points


def _change(parameter: Parameter, share: float) -> float:
    """A value of zero has no size to take a share of, and may not go below zero."""
    return parameter.value * share if parameter.value else 0.05 * abs(share)


def _inertias(mechanism: Mechanism) -> Array:
    bodies = rigid_tree(mechanism).bodies
    return np.array([evaluate(spatial_inertia(body.inertia)) for body in bodies])


def _forces(mechanism: Mechanism, at: Coordinates, *rest: Any) -> Scalar:
    """Another mechanism's force laws and joint damping, on the same kinematics."""
    other = copy(at)
    other.tree = rigid_tree(mechanism)
    return applied_forces(mechanism, other, *rest)


def _behaviour(model: Model) -> Buffered:
    results = [model.derivative, model.measurements, *(guard.margin for guard in model.guards)]
    results += [] if model.jump is None else [model.jump]
    return Buffered([model.state, model.inputs, model.symbols.step], [column(results)])


def _same(a: Array, b: Array, within: float = _AGREEMENT) -> bool:
    return a.shape == b.shape and np.allclose(a, b, rtol=within, atol=within)
