"""The motion and the inputs with which a model follows a path."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.controllers.design import discretise
from cosim.controllers.tracking.local_model import Local, LocalModels

_SETTLED = 1e-3  # of the strides, as the largest change in a round
# How much more closely than its scale a tracked signal is kept to, and the rounds allowed for that.
# The second goes on from the first, and is dropped if it does not settle.
_STAGES = (100.0, 25), (1000.0, 4)


class Goal(NamedTuple):
    """`aim` has a row of measurements and inputs for each knot, and `scales` costs leaving it."""

    aim: Array
    scales: Array
    tracked: list[int]  # the entries that the path gives
    haste: Array  # the scales of the inputs' rates
    strides: Array  # the most that one round moves each entry
    step: float  # [s] between knots, over which the inputs are linear

    def closer(self, factor: float) -> "Goal":
        scales = self.scales.copy()
        scales[self.tracked] /= factor
        return self._replace(scales=scales)


def plan(models: LocalModels, goal: Goal, loaded: LocalModels | None) -> list[Local]:
    """Return the model at each knot of the motion that is nearest to the goal.

    The first knot is free, so that the plan is on the path wherever the robot starts. The further
    forces of `loaded` are taken as they are along that motion. Their slopes are left out, so that
    no gain counts on the damping of friction near rest.
    """
    knots, met = None, goal
    for factor, rounds in _STAGES:
        guess = goal.aim if knots is None else np.array([knot.point for knot in knots])
        if (found := _search(models, goal.closer(factor), guess, rounds)) is None:
            break
        knots, met = found, goal.closer(factor)
    if knots is None:
        raise InputError(
            "no motion of the model was found that follows this path. Make the path slower or "
            "smoother, or check that the actuators can move the robot along it."
        )
    if loaded is None:
        return knots
    added = np.array([loaded.at(knot.point).rate - knot.rate for knot in knots])
    added[:-1] = (added[:-1] + added[1:]) / 2
    pushed = [k._replace(rate=k.rate + more) for k, more in zip(knots, added, strict=True)]
    changes = _changes(pushed, met)
    return [k._replace(point=k.point + by) for k, by in zip(knots, changes, strict=True)]


def _search(models: LocalModels, goal: Goal, guess: Array, rounds: int) -> list[Local] | None:
    """Gauss-Newton multiple shooting, which an unstable robot does not upset."""
    with (
        suppress(np.linalg.LinAlgError, FloatingPointError),
        np.errstate(over="raise", invalid="raise"),
    ):
        points = np.array([models.at(z).point for z in guess])
        for _ in range(rounds):
            knots = [models.at(z) for z in points]
            changes = _changes(knots, goal)
            size = np.abs(changes / goal.strides).max()
            points = np.array([knot.point for knot in knots]) + changes / max(size, 1.0)
            if size < _SETTLED:
                return [k._replace(point=z) for k, z in zip(knots, points, strict=True)]
    return None


def _changes(knots: list[Local], goal: Goal) -> Array:
    """Solve the linearised problem by a Riccati sweep, with δz extended by a constant 1."""
    aim, q, r, step = goal.aim, goal.scales**-2, goal.haste**-2, goal.step
    size = len(q)

    def cost(index: int) -> Array:
        rows = np.column_stack([np.eye(size), knots[index].point - aim[index]])
        return rows.T * q @ rows

    value, closed = cost(-1), []
    for index in reversed(range(len(knots) - 1)):
        here, after = knots[index : index + 2]
        moves, pushes = discretise(here.a, np.column_stack([here.b, here.rate]), step)
        gap = here.point + pushes[:, -1] - after.point
        a, b = np.eye(size + 1), np.zeros((size + 1, len(r)))
        a[:size] = after.allowed @ np.column_stack([moves, gap])
        b[:size] = after.allowed @ pushes[:, :-1]
        gains = np.linalg.solve(np.diag(r) + b.T @ value @ b, b.T @ value @ a)
        closed.append(a - b @ gains)
        value = cost(index) + closed[-1].T @ value @ closed[-1] + gains.T * r @ gains
    allowed = knots[0].allowed
    curvature = allowed.T @ value[:size, :size] @ allowed
    # What nothing depends on, such as a wheel's angle, stays as it is.
    curvature += np.diag(1e-10 * np.diag(curvature) + 1e-6 * q)
    changes = [np.append(-allowed @ np.linalg.solve(curvature, allowed.T @ value[:size, -1]), 1)]
    for transition in reversed(closed):
        changes.append(transition @ changes[-1])
    return np.array(changes)[:, :size]
