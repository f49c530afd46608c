"""The state that a log shows at an instant, from which a plant can start."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import Polynomial

from cosim.base.signals import Array
from cosim.logs.log import Channel, Log
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations

_BLOCK = 24  # rows that give one estimate of the noise
_ROWS = (4, 6, 9, 14, 21, 32, 48, 72, 108, 162)  # that a local cubic may span
_ATTITUDE = ("roll", "pitch", "heading")
_INSTANT = 1e-6  # [s]


def held(channel: Channel, t: Array) -> Array:
    """An input at the times `t`: it holds from each of its rows to the next."""
    return channel.values[np.maximum(channel.t.searchsorted(t + 1e-9) - 1, 0)]


class Smoothed:
    """A channel's value and slope, from the widest local cubic that misses only by its noise."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._variance = channel, _noise_variance(channel)

    def __call__(self, at: float) -> tuple[float, float]:
        t, values = self._channel.t, self._channel.values
        if len(t) < 2:
            return float(values[0]), 0.0
        at, best = float(np.clip(at, t[0], t[-1])), None
        for count in _ROWS:
            first = max(0, min(int(t.searchsorted(at)) - count // 2, len(t) - count))
            near, seen = t[first : first + count], values[first : first + count]
            cubic = Polynomial.fit(near, seen, min(3, len(near) - 1))
            spare = max(len(near) - 4, 1)
            allowed = self._variance * (spare + 2 * math.sqrt(2 * spare))
            if best is None or np.sum((cubic(near) - seen) ** 2) <= allowed:
                best = cubic
        assert best is not None
        return float(best(at)), float(best.deriv()(at))


def _noise_variance(channel: Channel) -> float:
    """From fourth divided differences, which leave almost none of the motion at any spacing."""
    if len(channel.t) < 5:
        return 0.0
    t, values = (sliding_window_view(each, 5) for each in (channel.t, channel.values))
    others = ~np.eye(5, dtype=bool)
    weights = np.column_stack(
        [1 / np.prod(t[:, [row]] - t[:, others[row]], axis=1) for row in range(5)]
    )
    squares = np.sum(weights * values, axis=1) ** 2 / np.sum(weights**2, axis=1)
    # Means see an encoder's rare steps, and their median passes over impacts.
    blocks = np.array_split(squares, max(1, len(squares) // _BLOCK))
    return float(np.median([block.mean() for block in blocks]))


class LoggedState:
    """`estimated` are the rates that the log lacks, and that follow from what it has."""

    def __init__(self, robot: Robot, log: Log) -> None:
        self._robot, self._names = robot, [signal.name for signal in robot.measurements]
        self._curves = {n: Smoothed(log.measured[n]) for n in self._names if n in log.measured}
        lacking = [name for name in self._names if name not in self._curves]
        floating = robot.mechanism.world.floating
        rates = {
            f"v{n}" if floating and n in tuple("xyz") else f"{n}_rate": n for n in self._curves
        }
        self._rates = {rate: name for rate, name in rates.items() if rate in lacking}
        turns = floating and self._curves.keys() >= set(_ATTITUDE)
        self._spins = [f"w{axis}" for axis in "xyz" if turns and f"w{axis}" in lacking]
        self.estimated = (*self._rates, *self._spins)

    def __call__(self, at: float) -> dict[str, float]:
        found = {name: curve(at) for name, curve in self._curves.items()}
        state = {name: value for name, (value, _) in found.items()}
        state |= {rate: found[name][1] for rate, name in self._rates.items()}
        if self._spins:
            now, slope = np.array([found.get(name, (0.0, 0.0)) for name in self._names]).T
            poses = configurations(self._robot, np.array([now, now + _INSTANT * slope]))
            q, change = poses[0, 3:7], (poses[1, 3:7] - poses[0, 3:7]) / _INSTANT
            spin = 2 * (q[0] * change[1:] - change[0] * q[1:] + np.cross(q[1:], change[1:]))
            state |= {name: float(spin["xyz".index(name[1])]) for name in self._spins}
        # Noise may put a joint that rests on its stop beyond it.
        for joint in self._robot.mechanism.joints:
            if joint.limits and joint.name in state:
                state[joint.name] = float(np.clip(state[joint.name], *joint.limits))
        return state
