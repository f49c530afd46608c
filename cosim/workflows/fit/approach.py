"""Brings a model that is far off within reach of the search, by fitting short windows first.

Over a long window such a model tumbles, and its errors say nothing of which way to go.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.workflows.fit.candidate import Candidate
from cosim.workflows.fit.loss import Loss, finest, levels, motion
from cosim.workflows.fit.multiple_shooting import Shot
from cosim.workflows.fit.search import search
from cosim.workflows.fit.windows import FEWEST_ROWS

_SHORTER, _ROUNDS = 3, 6
_FAR = 0.5  # of a signal's motion
_ABOVE_NOISE = 5.0


def approached(model: Candidate, shots: list[Shot], loss: Loss) -> tuple[Candidate, list[Shot]]:
    """A better start for the search, or else the same."""
    misfit, noise = _levels(model, shots)
    moving = motion([shot.window for shot in shots])
    is_near = misfit <= np.maximum(_FAR * moving, _ABOVE_NOISE * noise)
    lengths = [max(len(shot.window.t) // _SHORTER, FEWEST_ROWS) for shot in shots]
    if is_near.all() or np.median(lengths) <= FEWEST_ROWS or not model.unknowns:
        return model, shots
    short = []
    for shot, rows in zip(shots, lengths, strict=True):
        short.append(Shot(shot.window.part(0, rows, shot.window.start), model.structure, {}))
        short[-1].settle(model, loss)
    with suppress(InputError):
        found = search(*approached(model, short, loss), lambda done: None, _ROUNDS)
        better = found.model.at_step(model.step)
        starts = zip(shots, found.starts.values(), strict=True)
        longer = [Shot(shot.window, model.structure, start) for shot, start in starts]
        for shot in longer:
            shot.settle(better, Loss(found.scales))
        if np.sum(np.log(_levels(better, longer)[0] / misfit)) < 0:
            return better, longer
    return model, shots


def _levels(model: Candidate, shots: Sequence[Shot]) -> tuple[Array, Array]:
    errors = [np.nan_to_num(shot.errors(model), nan=1e100).clip(-1e100, 1e100) for shot in shots]
    floor = finest([shot.window for shot in shots])
    misfit, noise = levels(errors, [shot.signals for shot in shots], floor)
    return misfit + floor, np.where(misfit < 1e9, noise + floor, 0.0)
