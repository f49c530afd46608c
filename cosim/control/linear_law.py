"""A linear system as a controller."""

from collections.abc import Mapping

import numpy as np

from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.plants.analytic.state_space import StateSpace
from cosim.robot.body_rates import body_rate_signals


def readable(setup: Setup) -> dict[str, tuple[str, float, bool]]:
    """By input name: the signal, its sign, and whether its reference is added."""
    found: dict[str, tuple[str, float, bool]] = {}
    measured = setup.start.keys()
    for name in measured:
        found[f"{name}_error"], found[f"{name}_ref"] = (name, -1.0, True), (name, 0.0, True)
    rates = (signal.name for signal in body_rate_signals(setup.robot))
    return found | {name: (name, 1.0, False) for name in (*measured, *rates)}


class LinearLaw:
    """Steps a discrete `system`, and holds its outputs between its own samples."""

    def __init__(self, setup: Setup, system: StateSpace, offsets: Mapping[str, float]) -> None:
        names, known = [signal.name for signal in setup.robot.inputs], readable(setup)
        picks = [known[name] for name in system.inputs]
        wanted = np.zeros((round(setup.duration / setup.period) + 1, len(system.inputs)))
        for row, (signal, _, referenced) in enumerate(picks):
            if referenced:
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
            self._both[size:] = [sign and sign * y[signal] for signal, sign, _ in self._picks]
            self._both[size:] += self._wanted[min(tick, len(self._wanted) - 1)]
            result = self._update @ self._both
            self._both[:size], self._held = result[:size], result[size:] + self._offsets
        return self._held
