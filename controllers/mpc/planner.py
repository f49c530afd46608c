"""Improves a plan by Gauss-Newton steps on its multiple-shooting problem.

A Riccati recursion solves each step's problem without the limits. Its feedback then turns the
problem with limits into finding the shortest correction that meets them, which DAQP does. That
stays well conditioned however unstable the robot is, as plain condensing would not.
"""

from dataclasses import dataclass, replace

import casadi as ca
import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from cosim.base.signals import Array
from cosim.controllers.mpc.limits import Limits
from cosim.controllers.mpc.prediction import Predictor

_STRIDE = 0.5  # [rad] the most that one iteration moves an angle on which the model depends
_SETTLED = 0.05  # [rad] an iteration that moves none by more than this is the last
_DAMPING = 1.0  # [1/rad²] Levenberg-Marquardt's, per unit of a step's cost
_GIVE = 3e-3  # of a limited signal's range: passing the limit by this costs as much as a step does


class Unsolved(Exception):
    """The solver gave no plan."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A state is the measurements, then the inputs' usual values. There is one more than inputs."""

    states: Array
    inputs: Array
    gains: Array  # for each step, from a deviation of the state to that of the inputs

    def after(self, steps: int) -> "Plan":
        """What is left after so many steps, continued at its last pace to the same length."""
        count = len(self.inputs)
        kept = np.minimum(np.arange(count) + steps, count - 1)
        states = self.states[np.minimum(np.arange(count + 1) + steps, count)]
        beyond = np.maximum(np.arange(count + 1) + steps - count, 0)
        states += np.outer(beyond, self.states[-1] - self.states[-2])
        return Plan(states, self.inputs[kept], self.gains[kept])


@dataclass(frozen=True, eq=False)
class Cost:
    """The sum of (weight × deviation)², with a row for each step's end."""

    targets: Array
    weights: Array
    input_weights: Array  # on the deviation from the usual values
    following: float  # the share of that deviation by which the usual values move in a step
    final: Array  # the quadratic form of what the last deviation costs from then on


class Planner:
    def __init__(
        self, predictor: Predictor, limits: Limits, steps: int, angles: list[int], budget: int
    ) -> None:
        self._predict, self._limits, self._angles = predictor, limits, angles
        self._ranges = np.tile(np.vstack([limits.inputs, limits.signals]), (steps, 1))
        spans = np.diff(limits.signals).ravel()
        give = np.append(np.zeros(len(limits.inputs)), _GIVE * np.where(spans < np.inf, spans, 1))
        self._rows = np.flatnonzero(np.isfinite(self._ranges).any(axis=1))
        give = np.tile(give, steps)[self._rows]
        self._slack = np.eye(len(give))[:, give > 0] * give[give > 0]
        unknowns = steps * len(limits.inputs) + self._slack.shape[1]
        self._shortest = _Shortest(len(self._rows), unknowns, budget) if len(give) else None

    def improved(self, plan: Plan, state: Array, cost: Cost, iterations: int) -> Plan:
        """The plan from `state`. Its first input is within the limits, whether settled or not."""
        for _ in range(iterations):
            try:
                with np.errstate(over="raise", invalid="raise", divide="raise"):
                    whole = self._step(plan, state, cost)
            except FloatingPointError as error:
                raise Unsolved(str(error)) from None
            moved = np.abs(whole.states - plan.states)[:, self._angles].max(initial=0)
            share = _STRIDE / max(moved, _STRIDE)
            plan = replace(
                whole,
                states=plan.states + share * (whole.states - plan.states),
                inputs=plan.inputs + share * (whole.inputs - plan.inputs),
            )
            if moved < _SETTLED:
                break
        return plan

    def _step(self, plan: Plan, state: Array, cost: Cost) -> Plan:
        """Vectors here are deviations from the plan: of the state, a constant 1, of the inputs."""
        (steps, m), one = plan.inputs.shape, len(state)
        n, x = one - m, one + 1
        plan = replace(plan, states=np.vstack([state, plan.states[1:]]))
        change, limited = self._predict(np.hstack([plan.states[:-1, :n], plan.inputs]))
        unusual = np.zeros((steps, m, x + m))
        unusual[:, :, n:one], unusual[:, :, x:] = -np.eye(m), np.eye(m)
        unusual[:, :, one] = plan.inputs - plan.states[:-1, n:]
        places = [*range(n), *range(x, x + m), one]
        moves = np.zeros((steps, x, x + m))
        moves[:, :n, places], moves[:, n:one] = change, cost.following * unusual
        moves[:, :one, one] -= np.diff(plan.states, axis=0)
        moves += np.eye(x, x + m)

        errors = np.tile(np.eye(n, x), (steps, 1, 1))
        errors[:, :, one] = plan.states[1:, :n] - cost.targets
        terms = np.concatenate(
            [(cost.weights[:, :, None] * errors) @ moves, cost.input_weights[:, None] * unusual], 1
        )
        costs, final = terms.transpose(0, 2, 1) @ terms, errors[-1].T @ cost.final @ errors[-1]
        # Gauss-Newton leaves out the model's curvature, which matters in proportion to the cost.
        step_cost = (costs[:, one, one].sum() + final[one, one]) / steps
        costs[:, self._angles, self._angles] += _DAMPING * step_cost
        gains, spreads, least = _riccati(moves, costs, final)

        # Each deviation, as a constant and its slopes by the corrections.
        paths = np.zeros((steps + 1, x + m, 1 + steps * m))
        paths[0, one, 0] = 1
        for k in range(steps):
            paths[k, x:] = gains[k] @ paths[k, :x]
            paths[k, x:, 1 + k * m : 1 + (k + 1) * m] = spreads[k]
            paths[k + 1, :x] = moves[k] @ paths[k]
        bounded = np.concatenate([paths[:-1, x:], limited @ paths[:-1, places]], axis=1)
        bounded[:, :m, 0] += plan.inputs
        correction = self._correction(bounded.reshape(-1, 1 + steps * m), least / steps)
        deviations = paths @ np.append(1.0, correction)
        if not np.isfinite(deviations).all():
            raise Unsolved("the plan is not finite")
        return Plan(
            plan.states + deviations[:, :one], plan.inputs + deviations[:-1, x:], gains[:, :, :one]
        )

    def _correction(self, bounded: Array, step_cost: float) -> Array:
        slopes = bounded[self._rows, 1:]
        low, high = (self._ranges - bounded[:, :1])[self._rows].T
        if self._shortest is None or (low.max() <= 0 <= high.min()):
            return np.zeros(slopes.shape[1])
        # In this unit a limit is as firm when the errors are large as when they are small.
        unit = np.sqrt(1 + abs(step_cost))
        found = self._shortest(np.hstack([unit * slopes, self._slack]), low, high)
        correction: Array = unit * found[: slopes.shape[1]]
        return correction


def _riccati(moves: Array, costs: Array, final: Array) -> tuple[Array, Array, float]:
    """Each step's best feedback, the input changes that add a cost of one, and the least cost."""
    steps, x, width = moves.shape
    gains, spreads = np.empty((steps, width - x, x)), np.empty((steps, width - x, width - x))
    to_go = final
    for k in reversed(range(steps)):
        total = costs[k] + moves[k].T @ to_go @ moves[k]
        root, failed = dpotrf(total[x:, x:])
        if failed:
            raise Unsolved("the cost has no least value")
        spreads[k] = dtrtri(root)[0]
        coupling = spreads[k].T @ total[x:, :x]
        gains[k] = -spreads[k] @ coupling
        to_go = total[:x, :x] - coupling.T @ coupling
        to_go = (to_go + to_go.T) / 2
    return gains, spreads, float(to_go[-1, -1])


class _Shortest:
    """The shortest v with low ≤ A v ≤ high. Its arrays are bound once, as `Buffered`'s are."""

    def __init__(self, rows: int, unknowns: int, budget: int) -> None:
        shapes = {"h": ca.Sparsity.diag(unknowns), "a": ca.Sparsity.dense(rows, unknowns)}
        options = {"error_on_fail": False, "daqp": {"iter_limit": budget}}
        self._solver = solver = ca.conic("plan", "daqp", shapes, options)
        self._buffer, self._run = solver.buffer()
        self._given = {name: np.zeros(solver.nnz_in(name)) for name in solver.name_in()}
        self._given["h"][:], self._given["lbx"][:], self._given["ubx"][:] = 1, -np.inf, np.inf
        self._found = {name: np.zeros(solver.nnz_out(name)) for name in solver.name_out()}
        for index, array in enumerate(self._given.values()):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._found.values()):
            self._buffer.set_res(index, array.data)

    def __call__(self, a: Array, low: Array, high: Array) -> Array:
        given = self._given
        given["a"][:], given["lba"][:], given["uba"][:] = a.ravel("F"), low, high
        self._run()
        if not self._buffer.stats()["success"]:
            raise Unsolved("DAQP found no solution")
        return self._found["x"]
