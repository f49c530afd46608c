"""The motion and the inputs with which a model follows a path."""

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.controllers.design import discretise
from cosim.controllers.tracking.local_model import Local, LocalModels

_ROUNDS = 25
_SETTLED = 1e-3  # of the strides, as the largest change in a round


def plan(
    models: LocalModels, aim: Array, scales: Array, haste: Array, strides: Array, step: float
) -> list[Local]:
    """Return the model at each knot of the motion that is nearest to `aim`.

    `aim` has a row of measurements and inputs for each knot, `step` [s] apart. Inputs are linear
    in between. Deviations are costed by `scales`, and the inputs' rates by `haste`. The first
    knot is free, so that the plan is on the path wherever the robot starts. This is Gauss-Newton
    multiple shooting, in which no round moves an entry by more than its stride.
    """
    try:
        with np.errstate(over="raise", invalid="raise"):
            points = np.array([models.at(z).point for z in aim])
            for _ in range(_ROUNDS):
                knots = [models.at(z) for z in points]
                points = np.array([knot.point for knot in knots])
                changes = _changes(knots, aim, scales**-2, haste**-2, step)
                size = np.abs(changes / strides).max()
                points = points + changes / max(size, 1.0)
                if size < _SETTLED:
                    return [k._replace(point=z) for k, z in zip(knots, points, strict=True)]
    except (np.linalg.LinAlgError, FloatingPointError, ValueError):
        pass
    raise InputError(
        "no motion of the model was found that follows this path. Make the path slower or "
        "smoother, and begin it where the robot starts and the way that it faces."
    )


def loaded(
    knots: list[Local], models: LocalModels, aim: Array, scales: Array, haste: Array, step: float
) -> list[Local]:
    """A plan corrected for the further forces of `models`, taken as they are along it.

    Their slopes are left out, so that no gain counts on the damping of friction near rest.
    """
    added = np.array([models.at(knot.point).rate - knot.rate for knot in knots])
    added[:-1] = (added[:-1] + added[1:]) / 2
    pushed = [k._replace(rate=k.rate + more) for k, more in zip(knots, added, strict=True)]
    changes = _changes(pushed, aim, scales**-2, haste**-2, step)
    return [k._replace(point=k.point + by) for k, by in zip(knots, changes, strict=True)]


def _changes(knots: list[Local], aim: Array, q: Array, r: Array, step: float) -> Array:
    """Solve the linearised problem by a Riccati sweep, with δz extended by a constant 1."""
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
