"""From whatever a controller returns to one finite input per actuator, within its bounds."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.plants.protocol import Halt
from cosim.robot.interface import Robot


def bad_command(refusal: Halt) -> InputError:
    """A refusal by `Inputs`, worded for a user who passed the command in from their own loop."""
    return InputError(f"bad command: {refusal.detail.replace('it returned', 'got')}")


class Inputs:
    def __init__(self, robot: Robot) -> None:
        actuators = robot.mechanism.actuators
        self._names = [signal.name for signal in robot.inputs]
        self._index = {actuator.name: i for i, actuator in enumerate(actuators)}
        self._index |= {name: i for i, name in enumerate(self._names)}
        self._bounds = [(i, *actuator.bounds) for i, actuator in enumerate(actuators)]

    def __call__(self, command: Any) -> list[float]:
        if type(command) is not list and type(command) is not tuple:
            command = self._listed(command)
        try:
            if len(command) == len(self._bounds) and isfinite(sum(command)):
                inputs = []
                for index, low, high in self._bounds:
                    value = command[index]
                    inputs.append(low if value < low else high if value > high else float(value))
                return inputs
        except (TypeError, ValueError, OverflowError):
            pass
        raise self._refusal(command)

    def _listed(self, command: Any) -> Any:
        if isinstance(command, Mapping):
            values = [0.0] * len(self._names)
            for name, value in command.items():
                if name not in self._index:
                    hint = suggest(str(name), self._names)
                    raise Halt("controller_error", f"it named an unknown input {name!r}. {hint}")
                values[self._index[name]] = value
            return values
        if command is None:
            return [None] if self._names else []
        try:
            array = np.asarray(command)
        except (TypeError, ValueError):
            return [command]
        return array.ravel().tolist() if array.squeeze().ndim <= 1 else array.tolist()

    def _refusal(self, command: Any) -> Halt:
        if len(command) == len(self._names):
            for name, value in zip(self._names, command, strict=True):
                if isinstance(value, float) and not isfinite(value):
                    return Halt("controller_error", f"it returned {value} for {name}")
        wanted = f"{len(self._names)} numbers ({', '.join(self._names)})"
        return Halt("controller_error", f"it returned {repr(command)[:80]} in place of {wanted}")
