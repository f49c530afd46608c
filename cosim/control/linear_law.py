"""A linear system as a controller."""

from collections.abc import Mapping

import numpy as np

from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.plants.analytic.state_space import StateSpace


def readable(setup: Setup) -> dict[str, tuple[int, float, str | None]]:
    """By input name: the measurement's index, its sign, and the signal whose reference is added."""
    found: dict[str, tuple[int, float, str | None]] = {}
    for index, name in enumerate(setup.start.keys()):
        found[f"{name}_error"], found[f"{name}_ref"] = (index, -1.0, name), (index, 0.0, name)
    return found | {name: (index, 1.0, None) for index, name in enumerate(setup.start.keys())}


class LinearLaw:
    """Steps a discrete `system`, and holds its outputs between its own samples."""

    def __init__(self, setup: Setup, system: StateSpace, offsets: Mapping[str, float]) -> None:
        names, known = [signal.name for signal in setup.robot.inputs], readable(setup)
        picks = np.zeros((len(system.inputs), len(setup.start)))
        wanted = np.zeros((round(setup.duration / setup.period) + 1, len(system.inputs)))
        for row, (index, sign, signal) in enumerate(known[name] for name in system.inputs):
            picks[row, index] = sign
            if signal is not None:
                path = setup.reference
                wanted[:, row] = path[signal] if path and signal in path else setup.about[signal]
        places = np.eye(len(names))[:, [names.index(name) for name in system.outputs]]
        self._update = np.block([[system.a, system.b], [places @ system.c, places @ system.d]])
        self._picks, self._wanted, self._size = picks, wanted, len(system.a)
        self._offsets = np.array([offsets.get(name, 0.0) for name in names])
        self._period, self._every = setup.period, round(system.dt / setup.period)
        self.reset()

    def reset(self) -> None:
        self._both, self._held = np.zeros(self._update.shape[1]), self._offsets

    def command(self, t: float, y: Reading) -> Array:
        tick, size = round(t / self._period), self._size
        if tick % self._every == 0:
            self._both[size:] = (
                self._picks @ np.asarray(y) + self._wanted[min(tick, len(self._wanted) - 1)]
            )
            result = self._update @ self._both
            self._both[:size], self._held = result[:size], result[size:] + self._offsets
        return self._held
