"""Chooses how a fit integrates its model: the longest step that is accurate enough."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from cosim.mechanism.elements.backlash import Backlash
from cosim.workflows.fit.candidate import Candidate, Structure
from cosim.workflows.fit.loss import finest, motion
from cosim.workflows.fit.multiple_shooting import Shot
from cosim.workflows.fit.prediction import DIVERGES

_LONGEST_STEP, _REFINEMENTS = 0.01, 6  # [s], and halvings of it
_WITH_BACKLASH = 5e-4  # [s] At longer steps the teeth chatter, and halving may not show it.
_TRIED = 16  # windows
_OF_FINEST, _OF_MISFIT = 0.1, 0.03


def stepped(structure: Structure, shots: Sequence[Shot]) -> tuple[Candidate, bool]:
    """The model at a step whose halving changes nothing, and whether there is such a step.

    It is implicit if the model is too stiff for explicit steps.
    """
    shots = shots[:: -(-len(shots) // _TRIED)]
    spans = np.concatenate([np.diff(shot.window.instants) for shot in shots])
    step = min(_LONGEST_STEP, 1.5 * float(np.quantile(spans, 0.75)))
    if any(isinstance(each, Backlash) for each in structure.scenario.robot.mechanism.acting):
        step = min(step, _WITH_BACKLASH)
    explicit, is_accurate = _refined(Candidate(structure, step), shots)
    if is_accurate or not any(shot.breach(explicit) == DIVERGES for shot in shots):
        return explicit, is_accurate
    implicit = copy(structure)
    implicit.implicit = True
    return _refined(Candidate(implicit, step), shots)


def _refined(model: Candidate, shots: Sequence[Shot]) -> tuple[Candidate, bool]:
    """Halve the step while that matters. A few wild windows do not count.

    The search looks again once the model's errors have shrunk.
    """
    windows = [shot.window for shot in shots]
    floor, moving = finest(windows), motion(windows)
    coarse = [shot.errors(model) for shot in shots]
    for _ in range(_REFINEMENTS):
        finer = model.at_step(model.step / 2)
        fine, changes, misfits = [shot.errors(finer) for shot in shots], [], []
        for shot, old, new in zip(shots, coarse, fine, strict=True):
            counts = np.maximum(np.bincount(shot.signals, minlength=len(floor)), 1)
            changes.append(np.bincount(shot.signals, (new - old) ** 2, len(floor)) / counts)
            misfits.append(np.bincount(shot.signals, new**2, len(floor)) / counts)
        misfit = np.fmin(np.sqrt(np.median(misfits, axis=0)), moving)
        change = np.sqrt(np.quantile(changes, 0.75, axis=0))
        if (change < _OF_FINEST * floor + _OF_MISFIT * misfit).all():
            return model, True
        model, coarse = finer, fine
    return model, False
