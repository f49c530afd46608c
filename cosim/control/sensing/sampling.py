"""Turns true measurements into delayed, noisy samples."""

import hashlib
from collections import deque
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Column, Reading
from cosim.control.sensing.sensors import Instant, Sensor
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_at
from cosim.symbolic.expressions import Buffered, column, entries

_BLOCK = 256  # ticks of noise drawn at once


def spans(sensors: Sequence[Sensor]) -> list[slice]:
    """Where each sensor's channels lie among all of them."""
    ends = list(accumulate((len(sensor.channels) for sensor in sensors), initial=0))
    return [slice(*pair) for pair in pairwise(ends)]


def _instant(robot: Robot, now: Column, before: Column) -> Instant:
    y = robot.reading(entries(now))
    levels = {name: y[signal.name] for name, signal in robot.levels.items()}
    return Instant(motion_at(robot, now), motion_at(robot, before), levels)


def channels_needing(
    robot: Robot, sensors: Sequence[Sensor], measurements: Collection[str]
) -> list[str]:
    """The names of the sensors' channels that depend on any of these measurements."""
    now, before = (ca.SX.sym(name, len(robot.measurements)) for name in ("y", "before"))
    places = [i for i, signal in enumerate(robot.measurements) if signal.name in measurements]
    needed, instant = column([now[places], before[places]]), _instant(robot, now, before)
    return [
        channel.signal.name
        for sensor in sensors
        for channel, value in zip(
            sensor.channels, entries(column([sensor.read(instant)])), strict=True
        )
        if ca.depends_on(value, needed)
    ]


class Sampler:
    """`latest` holds every channel's newest sample; until its first, the reading at `start`."""

    def __init__(self, robot: Robot, sensors: Sequence[Sensor], seed: int, start: Reading) -> None:
        self._sensors, self._spans = sensors, spans(sensors)
        channels = [channel for sensor in sensors for channel in sensor.channels]
        now, draws = ca.SX.sym("y", len(start)), ca.SX.sym("draws", len(channels))
        befores = {sensor.every: ca.SX.sym("before", len(start)) for sensor in sensors}
        instants = {every: _instant(robot, now, before) for every, before in befores.items()}
        ideal = column(sensor.read(instants[sensor.every]) for sensor in sensors)
        samples = []
        for channel, true, draw in zip(channels, entries(ideal), entries(draws), strict=True):
            value, step = true + channel.bias + channel.noise * draw, channel.quantisation
            samples.append(step * ca.floor(value / step + 0.5) if step else value)
        self._read = Buffered([now, draws, *befores.values()], [column(samples), ideal])
        self._befores = list(zip(befores, self._read.inputs[2:], strict=True))
        self.reset(start, seed)

    def reset(self, start: Reading, seed: int) -> None:
        at_start, self._seed = np.asarray(start), seed
        self.latest = self._read(at_start, 0.0, *[at_start] * len(self._befores))[1]
        self._queues: list[deque[tuple[int, Array]]] = [deque() for _ in self._sensors]
        self._block, self._draws = -1, np.empty(0)

    def sample(self, tick: int, truth: Sequence[float]) -> tuple[int, ...]:
        """Take this tick's samples, and return the indices of the sensors whose samples arrive."""
        block, row = divmod(tick, _BLOCK)
        if block != self._block:
            self._block = block
            self._draws = np.hstack([self._noise(sensor, block) for sensor in self._sensors])
        now, draws = self._read.inputs[:2]
        now[:], draws[:] = truth, self._draws[row]
        self._read.run()
        for every, before in self._befores:
            if tick % every == 0:
                before[:] = now
        taken, arrived = self._read.outputs[0].copy(), []
        for index, sensor in enumerate(self._sensors):
            queue = self._queues[index]
            if tick and tick % sensor.every == 0:
                queue.append((tick + sensor.delay, taken))
            if queue and queue[0][0] == tick:
                span = self._spans[index]
                self.latest[span] = queue.popleft()[1][span]
                arrived.append(index)
        return tuple(arrived)

    def _noise(self, sensor: Sensor, block: int) -> Array:
        """Unit normal noise, which depends only on the seed, the sensor's name and the block."""
        key = hashlib.sha256(f"{self._seed} {block} {sensor.name}".encode()).digest()
        generator = np.random.default_rng(int.from_bytes(key, "big"))
        return generator.standard_normal((_BLOCK, len(sensor.channels)))
