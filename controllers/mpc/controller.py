"""The predictive controller: when it plans, and what it does if it cannot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from cosim.base.errors import InputError
from cosim.base.recording import Event
from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.control.readings import needed_values
from cosim.controllers.design import require_positive
from cosim.controllers.lqr import checked_scales, tunable_scales
from cosim.controllers.mpc.limits import Limits, limits_of
from cosim.controllers.mpc.planner import Plan, Planner, Unsolved
from cosim.controllers.mpc.prediction import Predictor
from cosim.controllers.mpc.task import Holding, Task
from cosim.plants.analytic.linearisation import OperatingPoint

_FIRST_ITERATIONS = 100  # for a plan made from nothing
_MOST_STEPS, _MOST_UNKNOWNS = 500, 2000  # the solver's matrices are dense


class MPC:
    """Follows the path or reaches [trim] on any robot, by planning ahead within its limits.

    It plans `steps` steps over the `horizon`, applies the first, and plans again.
    """

    def __init__(
        self,
        setup: Setup,
        horizon: Annotated[float, "s", "time planned ahead"] = 1.0,
        steps: int = 40,
        scales: Mapping[str, object] | None = None,
        limits: Mapping[str, object] | None = None,
        margin: Annotated[float, "1", "share of each limit kept in hand"] = 0.05,
        model: Literal["exact", "published", "linear"] = "exact",
        iterations: int = 3,
        solver_iterations: int = 2000,
    ) -> None:
        robot = setup.robot
        if not robot.inputs:
            raise InputError("mpc has no input to use. Add one, such as [actuators.JOINT].")
        require_positive(
            horizon=horizon, steps=steps, iterations=iterations, solver_iterations=solver_iterations
        )
        if not 0 <= margin < 1:
            raise InputError(f"margin is a share from 0 to less than 1, not {margin:g}.")
        if horizon > 1e3:
            raise InputError(f"horizon can be 1000 s at most, not {horizon:g} s.")
        self._period = setup.period
        self._ticks = max(1, round(horizon / steps / setup.period))  # for which a command is held
        step = self._ticks * setup.period
        self._steps = steps = max(1, round(horizon / step))
        dynamics = setup.dynamics(model)
        self._limits = bounds = limits_of(robot, dynamics, limits or {}, margin)
        most = min(_MOST_STEPS, _MOST_UNKNOWNS // (len(bounds.inputs) + len(bounds.signals)))
        if steps > most:
            raise InputError(f"steps can be {most} at most with this robot's inputs and limits.")
        self._task = Task(setup, model, scales or {}, step, steps)
        self.tunable = tunable_scales(robot, checked_scales(scales or {}, robot))
        if not setup.reference:
            _require_within(bounds, self._task.point)
        predictor = Predictor(dynamics, bounds.values, step)
        self._needed = sorted({*predictor.read, *self._task.read})
        angles = [i for i in predictor.read if robot.measurements[i].unit == "rad"]
        self._planner = Planner(predictor, bounds, steps, angles, min(solver_iterations, 10**9))
        self._iterations = iterations
        self.reset()

    def reset(self) -> None:
        self.fallbacks: list[Event] = []
        self._plan: Plan | None = None  # the last good one, from now on
        self._failures = 0  # in a row
        self._holding: Holding | None = None
        self._due = 0  # the tick of the next plan
        self._usual = self._command = np.array(self._task.point.inputs)

    def command(self, t: float, y: Reading) -> Array:
        if (tick := round(t / self._period)) >= self._due:
            self._due = tick + self._ticks
            cost = self._task.cost(t)
            state = np.append(needed_values(y, self._needed), self._usual)
            plan = self._plan and self._plan.after(1)
            try:
                self._plan = self._planner.improved(
                    plan or self._guess(t, state),
                    state,
                    cost,
                    self._iterations if plan else _FIRST_ITERATIONS,
                )
                wanted, self._failures, self._holding = self._plan.inputs[0], 0, None
            except Unsolved:
                wanted = self._fall_back(t, state, plan)
            self._command = np.clip(wanted, *self._limits.inputs.T)
            self._usual = self._usual + cost.following * (self._command - self._usual)
        if self._failures:
            self.fallbacks[-1] = replace(self.fallbacks[-1], end=t)
        return self._command

    def _guess(self, t: float, state: Array) -> Plan:
        """It moves as its targets do, from where it is."""
        targets = self._task.targets(t)
        states = state + np.pad(targets - targets[0], ((0, 0), (0, len(self._usual))))
        inputs = np.tile(self._usual, (self._steps, 1))
        return Plan(states, inputs, np.zeros((*inputs.shape, len(state))))

    def _fall_back(self, t: float, state: Array, plan: Plan | None) -> Array:
        """The last good plan with its feedback for half its length, and then a linear law."""
        if not self._failures:
            self.fallbacks.append(Event("fallback", "mpc", t, t))
        self._failures += 1
        self._plan = plan if self._failures <= self._steps / 2 else None
        if self._plan:
            deviation = state - self._plan.states[0]
            return np.asarray(self._plan.inputs[0] + self._plan.gains[0] @ deviation)
        y = state[: -len(self._usual)]
        self._holding = self._holding or self._task.last_resort(t, y)
        return self._holding(t, y)


def _require_within(limits: Limits, point: OperatingPoint) -> None:
    signals = limits.values(list(point.measurements), list(point.inputs)).full().ravel()
    for name, value, (low, high) in zip(
        (*point.inputs.keys(), *limits.names),
        (*point.inputs, *signals),
        (*limits.inputs, *limits.signals),
        strict=True,
    ):
        if not low - 1e-9 <= value <= high + 1e-9:
            raise InputError(
                f"the point to hold has {name} = {value:.4g}, outside its limits of {low:.4g} to "
                f"{high:.4g}. Change [trim], the limits or the margin."
            )
