"""Whether a run has settled to a steady motion: at rest, on a line or on a circle."""

from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array, Signal
from cosim.plants.analytic.trim import is_rate
from cosim.robot.interface import Robot
from cosim.workflows.margins.trials import Trial

# A steady signal varies by less than this share of its mean, plus this much of its scale.
_SHARE, _FLOOR = 0.02, 2e-3
# Vectors that may be in the world's axes, and so turn with a robot on a circle.
_VECTORS = (("vx", "vy", "vz"), ("wx", "wy", "wz"))


class Rates:
    """The rates that are constant in a steady motion. A moving vector counts by its length."""

    def __init__(self, robot: Robot, steady: Trial) -> None:
        places = {s.name: i for i, s in enumerate(robot.measurements) if is_rate(s)}
        self._groups: list[list[int]] = []
        self.signals: list[Signal] = []
        for vector in _VECTORS:
            group = [places[name] for name in vector if name in places]
            if np.linalg.norm(steady.measurements[:, group], axis=1).min() > 10 * _FLOOR:
                self._groups.append(group)
                name = f"the length of ({', '.join(n for n in vector if places.pop(n, -1) >= 0)})"
                self.signals.append(Signal(name, robot.measurements[group[0]].unit))
        self._single = list(places.values())
        self.signals += [robot.measurements[place] for place in self._single]

    def of(self, trial: Trial) -> Array:
        y = trial.measurements
        lengths = (np.linalg.norm(y[:, group], axis=1) for group in self._groups)
        return np.column_stack([*lengths, y[:, self._single]])


@dataclass(frozen=True)
class Unrest:
    """The signal that is furthest from steady. It is steady if `excess` is at most 1."""

    signal: Signal
    spread: float
    excess: float

    def __str__(self) -> str:
        unit = "" if self.signal.unit == "1" else f" {self.signal.unit}"
        return f"{self.signal.name} varies by {self.spread:.3g}{unit}"


def unrest(robot: Robot, run: Trial, start: int) -> Unrest:
    late = run.since(start)
    rates = Rates(robot, late)
    values = np.hstack([rates.of(late), late.commands])
    scales = np.concatenate([np.ones(len(rates.signals)), input_scales(robot, run)])
    spreads = np.ptp(values, axis=0)
    excess = spreads / (_SHARE * np.abs(values.mean(axis=0)) + _FLOOR * scales)
    worst = int(excess.argmax())
    return Unrest([*rates.signals, *robot.inputs][worst], spreads[worst], excess[worst])


def input_scales(robot: Robot, run: Trial) -> Array:
    """A large value of each input: half its range, or else the most that the run used, or 1."""
    low, high = np.array([actuator.bounds for actuator in robot.mechanism.actuators]).T
    used = np.maximum(np.abs(run.commands).max(axis=0), 1.0)
    return np.asarray(np.where(np.isfinite(high - low), (high - low) / 2, used))


def headroom(robot: Robot, steady: Trial) -> Array:
    """How far each input stays from its limits."""
    low, high = np.array([actuator.bounds for actuator in robot.mechanism.actuators]).T
    room: Array = np.minimum(steady.commands - low, high - steady.commands).min(axis=0)
    return room
