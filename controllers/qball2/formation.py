"""Flying in formation: one QBall follows the path, and the others keep station on it by radio."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Reading
from cosim.control.controller import Setup
from cosim.control.radio import Radio
from cosim.controllers.design import require_positive
from cosim.controllers.qball2.geometric import Geometric

# [s] After this long without news, a follower stops where it last expected its station to be.
_PATIENCE = 0.5
_LANDED = 1e-3  # [m] a station this near the floor is on it


class Formation(Geometric):
    """`leader`, by default the first robot, reports its motion every `interval`.

    The others never read a path. Each keeps the offset from the leader that it started with, and
    extrapolates the latest report over its age.
    """

    def __init__(
        self,
        setup: Setup,
        radio: Radio | None = None,
        leader: str = "",
        interval: Annotated[float, "s", "time between the leader's reports"] = 0.05,
        bandwidth: Annotated[float, "rad/s", "position loop's bandwidth"] = 6.0,
        tilt_limit: Annotated[float, "rad", "most tilt to ask for"] = math.radians(40),
    ) -> None:
        require_positive(interval=interval)
        if radio is None or not setup.team:
            raise InputError("a formation needs several robots. Add each as [robots.NAME].")
        self._leader = leader or next(iter(setup.team))
        if self._leader not in setup.team:
            raise unknown("leader", self._leader, setup.team)
        self._radio, self._leads = radio, self._leader == setup.name
        self._every = max(1, round(interval / setup.period))
        first = setup.team[self._leader].start
        if not set("xyz") <= set(first.keys()):
            raise InputError(f"{self._leader!r} has no x, y and z to follow. Name another leader.")
        self._first = np.array([first[axis] for axis in "xyz"])
        self._offset = np.array([setup.start[axis] for axis in "xyz"]) - self._first
        own = setup if self._leads else replace(setup, reference=None)
        super().__init__(own, bandwidth, tilt_limit)
        self._jerks = np.gradient(self.path[:, 6:9], setup.period, axis=0)
        # [s] By how much its acceleration lags the one that it asks for: sideways it must tilt.
        self._lags = np.array([0.75, 0.75, 1 / 6]) / bandwidth

    def reset(self) -> None:
        super().reset()
        # The leader's position, velocity, acceleration and jerk, and when that was.
        self._report, self._sent = np.vstack([self._first, np.zeros((3, 3))]), 0.0

    def command(self, t: float, y: Reading) -> list[float]:
        tick = round(t / self.period)
        row = min(tick, self._last)
        if not self._leads:
            self._keep_station(t, row)
        elif tick % self._every == 0:
            planned = self.path[row, 6:9].tolist(), self._jerks[row].tolist()
            self._radio.send([[y.x, y.y, y.z], [y.vx, y.vy, y.vz], *planned])
        return super().command(t, y)

    def _keep_station(self, t: float, row: int) -> None:
        for message in self._radio.receive():
            if message.sender == self._leader:
                self._report, self._sent = np.array(message.content), message.sent
        age, moving = min(t - self._sent, _PATIENCE), float(t - self._sent <= _PATIENCE)
        ahead = [[1, age, age**2 / 2, 0], [0, 1, age, age**2 / 2], [0, 0, 1, age]]
        station = ahead @ self._report
        station[2] += self._lags * self._report[3]
        station[1:] *= moving
        station[0] += self._offset
        self._table[row, :9] = station.ravel()
        self._landed[row] = bool(station[0, 2] <= self.p.standing_height + _LANDED)
