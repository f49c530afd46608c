"""A model's prediction of a window, smooth in its start and parameters."""

from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Scalar
from cosim.mechanism.effects import clock_names
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.rosenbrock import rosenbrock_step
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import from_model
from cosim.symbolic.expressions import Buffered, column, function, subroutine
from cosim.symbolic.reuse import per_structure
from cosim.workflows.fit.readings import Gauge, expressions
from cosim.workflows.fit.windows import Plan, Window
from cosim.workflows.restart import Projection

NUDGE = 1e-6
DIVERGES = "the model diverges"
# Dry friction and a saturated servo reach their rate within this share of a step. The error at
# each reversal shrinks with it, and under 0.36 the steps would be unstable.
_CATCH_UP = 0.5
_DEPENDENT = 1e-4  # of the largest singular value


def _runge_kutta(model: Model, begin: Scalar) -> Scalar:
    inputs, h = model.inputs, model.symbols.step
    slope = subroutine([model.state, inputs, h], [model.derivative])
    slopes = [slope(begin, inputs, _CATCH_UP * h)]
    for share in (0.5, 0.5, 1.0):
        slopes.append(slope(begin + share * h * slopes[-1], inputs, _CATCH_UP * h))
    return begin + h / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])


class _FixedStep:
    """A model's step, with its start and the margins of its guards.

    It carries the state, the measurements, and what else the gauges read.
    """

    def __init__(self, model: Model, implicit: bool, gauges: tuple[Gauge, ...]) -> None:
        state, h, previous = model.state, model.symbols.step, model.symbols.measured
        inputs, names = model.inputs, [signal.name for signal in model.robot.measurements]
        self.size, self.columns = state.numel(), []
        extras: list[Scalar] = []
        for gauge in gauges:
            own = gauge.kind == "measurement"
            place = names.index(gauge.name) if own else len(names) + len(extras)
            self.columns.append(self.size + place)
            extras += expressions(model, gauge)
        measured = column([continuous(model.robot, model.measurements, previous), *extras])
        observe = function([state, inputs, h, previous], [measured])
        begin = state if model.jump is None else model.jump
        end = rosenbrock_step(model, begin).end if implicit else _runge_kutta(model, begin)
        carried = column([state, previous, ca.SX.sym("read", len(extras))])
        held = column([inputs, h])
        self.stepper = Buffered(
            [carried, held], [column([end, observe(end, inputs, h, previous)])]
        ).compile()
        first = observe(model.start, inputs, h, previous)
        self.begin = Buffered([previous, held], [column([model.start, first])])
        margins = column(guard.margin for guard in model.guards)
        self.margins = Buffered([column([carried, held])], [margins])
        self.breaches = [guard.breach for guard in model.guards]


def lags_of(robot: Robot) -> dict[str, tuple[int, float]]:
    """By the name of each lagged command's level: its input's place, and the time constant."""
    lagged = ((i, a) for i, a in enumerate(robot.mechanism.actuators) if a.name in robot.levels)
    return {robot.levels[actuator.name].name: (index, actuator.lag) for index, actuator in lagged}


class Predictor:
    """Takes the fixed steps of a plan: error control would roughen derivatives."""

    def __init__(
        self,
        scenario: BuiltScenario,
        name: str,
        implicit: bool,
        gauges: tuple[Gauge, ...],
        is_constrained: bool,
    ) -> None:
        self._model = from_model(_FixedStep, scenario, name, implicit, gauges)
        self._project: Any = (
            per_structure(Projection)(scenario.robot) if is_constrained else np.asarray
        )
        clocks = clock_names(scenario.robot.mechanism)
        self.names = tuple(signal.name for signal in scenario.robot.measurements)
        self.lags = lags_of(scenario.robot)
        self._clocks = np.array([name in clocks for name in self.names])
        self._accelerometers = [i for i, gauge in enumerate(gauges) if gauge.kind == "a"]

    def __call__(self, window: Window, plan: Plan, start: Array) -> tuple[Array, Array]:
        """The measurements and the gauges at each row, from the valid state nearest to `start`."""
        model, rows = self._model, self._path(window, plan, start)
        if len(rows) > len(plan.rows):
            rows = rows[plan.rows]
        read = rows[:, model.columns]
        for index in self._accelerometers:
            sampled, first = (
                np.flatnonzero(~np.isnan(window.measured[:, index])),
                model.columns[index],
            )
            velocity, axis, gravity = np.split(rows[sampled, first : first + 7], [3, 6], axis=1)
            change = np.sum(np.diff(velocity, axis=0) * axis[1:], axis=1)
            read[:, index] = np.nan
            read[sampled[1:], index] = change / np.diff(window.t[sampled]) - gravity[1:, 0]
        return rows[:, model.size : model.size + len(self.names)], read

    def freedoms(self, window: Window, plan: Plan, start: Array, free: NDArray[np.bool_]) -> Array:
        """One row for each independent way in which the `free` entries can change the state."""
        if not len(ways := np.eye(len(start))[free]):
            return ways
        nudged = [self._first(window, plan, start + n) for n in (*NUDGE * ways, *-NUDGE * ways)]
        changes = np.subtract(*np.split(np.array(nudged)[:, : self._model.size], 2))
        directions, sizes, _ = np.linalg.svd(changes, full_matrices=False)
        return np.asarray(directions.T[sizes > _DEPENDENT * max(sizes[0], NUDGE)] @ ways)

    def breach(self, window: Window, plan: Plan, start: Array) -> str | None:
        """Why the model does not hold throughout this window, if it does not."""
        path = self._path(window, plan, start)
        if not np.abs(path).max() < 1e9:
            return DIVERGES
        margins = self._model.margins.each_row(np.hstack([path[1:], plan.steps]))
        for index in np.nonzero(margins < 0)[1]:
            return f"in the model {self._model.breaches[index]}"
        return None

    def _first(self, window: Window, plan: Plan, start: Array) -> Array:
        start = np.where(self._clocks, window.t[0], start)
        return self._model.begin(self._project(start), plan.steps[0])[0]

    def _path(self, window: Window, plan: Plan, start: Array) -> Array:
        return self._model.stepper.recurrence(self._first(window, plan, start), plan.steps)
