"""Trials on spare instances, since few FMUs declare truly how their outputs follow their inputs."""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np

from cosim.plants.fmu.description import Fmu
from cosim.plants.fmu.instance import FmuError, Instance
from cosim.plants.fmu.stepping import is_from_fmi_kit
from cosim.plants.fmu.variables import Port

_SMALL = 1e-3  # in SI units: unlikely to saturate a controller
_ALIKE = 1e-3  # of the change in an output; one step too many per period makes about 1


def feeds_through(
    fmu: Fmu, inputs: Sequence[Port], start: Sequence[float], outputs: Sequence[Port]
) -> bool:
    """Whether an output answers with no step. Only initialisation mode allows the question."""
    answers = set()
    with closing(Instance(fmu, fmu.settings)) as instance, suppress(FmuError):
        for values in _trials(start):
            instance.write(inputs, values)
            answers.add(tuple(np.nan_to_num(instance.read(outputs))))
    return len(answers) > 1


def can_be_nudged(
    fmu: Fmu, inputs: Sequence[Port], start: Sequence[float], outputs: Sequence[Port]
) -> bool:
    """Whether a period may be split in two steps, and then ends as it would have whole."""
    is_variable = fmu.description.coSimulation.canHandleVariableCommunicationStepSize
    if not is_variable or is_from_fmi_kit(fmu.description):
        return False

    def answers(nudged: bool) -> list[list[float]]:
        rows = []
        with closing(Instance(fmu, fmu.settings)) as instance:
            instance.write(inputs, start)
            instance.begin()
            # Each is held for three periods, over which only the states move the outputs.
            for values in np.repeat(_trials(start), 3, axis=0).tolist():
                instance.write(inputs, values)
                if nudged:
                    instance.nudge()
                instance.advance()
                rows.append(instance.read(outputs))
        return rows

    try:
        whole, split = np.array(answers(False)), np.array(answers(True))
    except FmuError:
        return False
    drift = np.ptp(whole.reshape(-1, 3, len(outputs)), axis=1).max(axis=0)
    return bool(np.all(abs(split - whole) <= _ALIKE * drift + 1e-6 * abs(whole).max(axis=0)))


def steps_as_it_starts(
    fmu: Fmu, inputs: Sequence[Port], start: Sequence[float], outputs: Sequence[Port]
) -> bool:
    """Whether it is from a version of FMI Kit that takes a step on leaving initialisation mode.

    Such code is initialised before its inputs are set, so only that step can remember them.
    """
    if not is_from_fmi_kit(fmu.description):
        return False
    answers = set()
    with suppress(FmuError):
        for values in _trials(start)[1::2]:
            with closing(Instance(fmu, fmu.settings)) as instance:
                instance.write(inputs, values)
                instance.begin()
                seen = instance.read(outputs)
                for _ in range(3):
                    instance.write(inputs, start)
                    instance.advance()
                    seen += instance.read(outputs)
            answers.add(tuple(np.nan_to_num(seen)))
    return len(answers) > 1


def _trials(start: Sequence[float]) -> list[list[float]]:
    """Inputs near the start and near zero, moved unequally so that no difference cancels."""
    moved = _SMALL * np.sqrt(np.arange(len(start)) + 2)
    return [list(start), (start + moved).tolist(), moved.tolist(), (-moved).tolist()]
