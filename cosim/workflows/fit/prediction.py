"""A model's prediction of a window, smooth in its start and parameters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Scalar
from cosim.mechanism.effects import clock_names
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.rosenbrock import rosenbrock_step
from cosim.robot.measurements import continuous
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.plants import from_model
from cosim.symbolic.expressions import Buffered, column, function, subroutine
from cosim.symbolic.reuse import per_structure
from cosim.workflows.fit.windows import Window
from cosim.workflows.restart import Projection

NUDGE = 1e-6
DIVERGES = "the model diverges"
_DEPENDENT = 1e-4  # of the largest singular value


def _runge_kutta(model: Model, begin: Scalar) -> Scalar:
    inputs, h = model.inputs, model.symbols.step
    slope = subroutine([model.state, inputs, h], [model.derivative])
    slopes = [slope(begin, inputs, h)]
    for share in (0.5, 0.5, 1.0):
        slopes.append(slope(begin + share * h * slopes[-1], inputs, h))
    return begin + h / 6 * (slopes[0] + 2 * slopes[1] + 2 * slopes[2] + slopes[3])


class _FixedStep:
    """A model's step, with its start and the margins of its guards."""

    def __init__(self, model: Model, implicit: bool) -> None:
        state, h, previous = model.state, model.symbols.step, model.symbols.measured
        inputs = model.inputs
        measured = continuous(model.robot, model.measurements, previous)
        observe = function([state, inputs, h, previous], [measured])
        begin = state if model.jump is None else model.jump
        end = rosenbrock_step(model, begin).end if implicit else _runge_kutta(model, begin)
        carried, held = column([state, previous]), column([inputs, h])
        self.size = state.numel()
        self.stepper = Buffered(
            [carried, held], [column([end, observe(end, inputs, h, previous)])]
        ).compile()
        first = observe(model.start, inputs, h, previous)
        self.begin = Buffered([previous, held], [column([model.start, first])])
        self.margins = Buffered([carried, held], [column(g.margin for g in model.guards)])
        self.breaches = [guard.breach for guard in model.guards]


class Predictor:
    """Takes fixed steps of at most `step`: error control would roughen derivatives."""

    def __init__(
        self, scenario: BuiltScenario, name: str, step: float, implicit: bool = False
    ) -> None:
        self._model = from_model(_FixedStep, scenario, name, implicit)
        self.step, self.implicit = step, implicit
        self._project: Any = (
            per_structure(Projection)(scenario.robot) if name == "exact" else np.asarray
        )
        clocks = clock_names(scenario.robot.mechanism)
        self._clocks = [signal.name in clocks for signal in scenario.robot.measurements]
        self._plans: dict[tuple[Window, float], tuple[Array, NDArray[np.intp]]] = {}

    def __call__(self, window: Window, start: Array) -> Array:
        """Every measurement at the window's times, from the valid state nearest to `start`."""
        return self._path(window, start)[self._plan(window)[1], self._model.size :]

    def freedoms(self, window: Window, start: Array) -> Array:
        """One row for each independent way in which `start` can change the model's state."""
        nudges = NUDGE * np.eye(len(start))
        changes = [self._first(window, start + n) - self._first(window, start - n) for n in nudges]
        directions, sizes, _ = np.linalg.svd(np.array(changes)[:, : self._model.size], False)
        return np.asarray(directions.T[sizes > _DEPENDENT * sizes[0]])

    def breach(self, window: Window, start: Array) -> str | None:
        """Why the model does not hold throughout this window, if it does not."""
        path = self._path(window, start)
        if not np.abs(path).max() < 1e9:
            return DIVERGES
        for carried, held in zip(path[1:], self._plan(window)[0], strict=True):
            for index in np.flatnonzero(self._model.margins(carried, held)[0] < 0):
                return f"in the model {self._model.breaches[index]}"
        return None

    def _first(self, window: Window, start: Array) -> Array:
        start = np.where(self._clocks, window.t[0], start)
        return self._model.begin(self._project(start), self._plan(window)[0][0])[0]

    def _path(self, window: Window, start: Array) -> Array:
        stepper = self._model.stepper
        (now, held), (after,), run = stepper.inputs, stepper.outputs, stepper.run
        steps = self._plan(window)[0]
        path = np.empty((len(steps) + 1, len(now)))
        path[0] = now[:] = self._first(window, start)
        for index, row in enumerate(steps, 1):
            held[:] = row
            run()
            path[index] = now[:] = after
        return path

    def _plan(self, window: Window) -> tuple[Array, NDArray[np.intp]]:
        """The inputs and length of each step, and how many steps precede each measurement."""
        if (key := (window, self.step)) not in self._plans:
            spans = np.diff(window.instants)
            counts = np.maximum(np.ceil(spans / self.step - 1e-6), 1).astype(int)
            steps = np.repeat(np.column_stack([window.inputs, spans / counts]), counts, axis=0)
            taken = np.append(0, np.cumsum(counts))
            self._plans[key] = steps, taken[window.instants.searchsorted(window.t)]
        return self._plans[key]
