"""The engine's own linear model, from short runs that start slightly off an operating point."""

from dataclasses import replace

import numpy as np
import scipy

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.plants.analytic.linearisation import LinearModel
from cosim.plants.engine_settings import Solver
from cosim.plants.protocol import Halt
from cosim.robot.interface import Robot

_NUDGE = 1e-3  # in SI units; central differences leave an error near its square
_LONGEST = 0.05  # [s] of one window


def perturbed(robot: Robot, guide: LinearModel, solver: Solver) -> LinearModel:
    """Measure A, B, C and D on the engine.

    `guide` gives only the point, the choice of states, the directions that keep the contacts,
    and the time scale. Each run lasts two windows. The first lets the contacts settle, and the
    map from its end to the end of the second is exp(A × window).
    """
    # Imported late, so that models run without loading PyBullet.
    from cosim.plants.pybullet.plant import EnginePlant

    n, m = guide.B.shape
    fastest = np.abs(np.linalg.eigvals(guide.A)).max(initial=1e-9)
    window = solver.step * max(1, round(min(_LONGEST, 0.5 / fastest) / solver.step))
    y0, u0 = np.asarray(guide.point.measurements), np.asarray(guide.point.inputs)
    lift = np.hstack([guide.C, guide.D])
    reach = np.abs(np.vstack([guide.C @ guide.B * window, guide.D])).max(axis=0, initial=1e-3)
    nudges = np.diag(_NUDGE / np.concatenate([np.ones(n), reach]))
    plant = EnginePlant(robot, window, solver)

    def run(nudge: Array) -> Array:
        plant.reset(robot.reading((y0 + lift @ nudge).tolist()))
        samples = []
        for _ in range(2):
            plant.advance((u0 + nudge[n:]).tolist())
            samples.append(plant.observe()[: len(y0)])
        return np.array(samples)

    try:
        first, second = np.stack([(run(nudge) - run(-nudge)) / 2 for nudge in nudges], axis=-1)
    except Halt as halt:
        raise InputError(f"the engine cannot run from this point: {halt.detail}.") from None
    finally:
        plant.close()
    states = [guide.outputs.index(name) for name in guide.states]
    before, after = (np.vstack([sample[states], nudges[n:]]) for sample in (first, second))
    if np.linalg.cond(before / np.diag(nudges)[:, None] * _NUDGE) < 1e6:
        inverse = np.linalg.inv(before)
        slopes, outputs = scipy.linalg.logm(after @ inverse) / window, first @ inverse
        if np.isfinite(slopes).all() and np.abs(slopes.imag).max() < 1e-6:
            a, b = np.hsplit(slopes.real[:n], [n])
            return replace(guide, A=a, B=b, C=outputs[:, :n], D=outputs[:, n : n + m])
    raise InputError(
        "the engine is not linear here: a contact or a joint stop holds what the model lets move. "
        "Move [trim] clear of it, or shorten engine.step."
    )
