"""One robot of the team. It knows the others only from the radio and the camera.

They work side by side in upright lanes and never one above another, since a robot that loses its
drive rolls down the board. The one on the right has the right of way.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, NamedTuple

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.control.camera import Camera
from cosim.control.controller import Setup
from cosim.control.radio import Radio
from cosim.controllers.design import require_positive
from cosim.controllers.wallbot.team.board import Board
from cosim.controllers.wallbot.team.drive import Drive
from cosim.controllers.wallbot.team.planning import Indices, cover, lanes, route
from cosim.controllers.wallbot.team.steering import CLEARANCE, MARGIN, Limit, Steering
from cosim.models.wallbot.parameters import WallbotParameters

_THINKS = 0.025  # [s] between decisions, and between reports
_LOST = 0.05  # [m] a robot that lags its plan by this has failed
_SLACK = 0.05  # [m] between the gap that a robot plans for and the one that it insists on
_STUCK = 1.0  # [s] without getting nearer, after which a spot is put off
_TRIES = 3  # after which its ink is left
_IDLE = 0.5  # [s] between an idle robot's looks for work
_WIDEST_BAND = 0.3  # [m] of a lane, that is finished before the next
_AIM = 0.003  # [m] by which the eraser may miss a spot's middle


class Report(NamedTuple):
    t: float
    place: tuple[float, float]  # of its eraser
    wants: float | None  # the x that it needs to reach, for its own work or another's
    goal: float  # the x that it is going to
    works: bool
    division: int  # counts the times that the work has been divided


class TeamEraser:
    """Erases what the camera shows, with any other robots that run this controller."""

    def __init__(
        self,
        setup: Setup,
        camera: Camera | None = None,
        radio: Radio | None = None,
        speed: Annotated[float, "m/s", "top speed"] = 0.35,
        acceleration: Annotated[float, "m/s^2", "most acceleration"] = 4.0,
        patience: Annotated[float, "s", "wait for a silent robot"] = 1.0,
        kp: Annotated[float, "1/s^2", "gain on the position error"] = 400.0,
        kd: Annotated[float, "1/s", "gain on the velocity error"] = 40.0,
    ) -> None:
        require_positive(speed=speed, acceleration=acceleration, patience=patience, kp=kp, kd=kd)
        if not isinstance(p := setup.robot.parameters, WallbotParameters):
            raise InputError('this controller drives the wall robot. Set robot = "wallbot".')
        if not isinstance(camera, Camera):
            raise InputError("this controller needs to see the ink. Add [ink], with a picture.")
        if camera.resolution > (coarsest := p.eraser_width / 4):
            raise InputError(f"set ink.camera.resolution to {1000 * coarsest:g} mm or less.")
        self._camera, self._radio, self._name = camera, radio, setup.name
        self._speed, self._patience, self._pad = speed, patience, p.eraser_width / 2
        self._acceleration = acceleration
        self._drive, self._steering = Drive(setup, acceleration, kp, kd), Steering(p, speed)
        self._board = Board(camera, self._pad)
        self._apart = 2 * self._steering.reach + MARGIN
        starts = {
            name: (each.start.x, each.start.y)
            for name, each in (setup.team or {setup.name: setup}).items()
            if isinstance(each.robot.parameters, WallbotParameters)
        }
        self._check_room(starts)
        self._order = sorted(starts, key=lambda name: (starts[name], name))
        self._start = np.array(starts.pop(setup.name))
        self._heard = {n: Report(0.0, at, None, at[0], False, 0) for n, at in starts.items()}
        self._crew: list[str] = []  # those among whom the work was last divided
        self._spots: list[tuple[Array, Indices]] = []  # still to visit, each with its pixels
        self._tries = np.zeros(len(self._board.points), dtype=int)
        self._thought = self._looked = self._planned = self._backs_until = -math.inf
        self._division = 0
        self._nearest, self._nearer_at = math.inf, 0.0

    def _check_room(self, starts: dict[str, tuple[float, float]]) -> None:
        for one, other in combinations(starts, 2):
            if math.dist(starts[one], starts[other]) < self._apart:
                raise InputError(
                    f"{one} and {other} have no room to turn. Start their erasers at least "
                    f"{math.ceil(100 * self._apart) / 100:g} m apart."
                )
        most = int(2 * self._steering.bounds[0] / (self._apart + _SLACK))
        if len(starts) > max(most, 1):
            raise InputError(
                f"this board has lanes for {max(most, 1)}, not {len(starts)}. Use fewer robots, or "
                "raise parameters.board_width."
            )

    def command(self, t: float, y: Reading) -> tuple[float, float]:
        if self._drive.lag > _LOST:
            # It has failed for good, and its silence tells the others. Were it to hang on by one
            # wheel, it would cover ink and swing about.
            return 0.0, 0.0
        if t > self._thought + _THINKS - 1e-9:
            self._thought = t
            self._drive.wanted = complex(*self._think(t, np.array([y.x, y.y]), y.heading))
        return self._drive.command(t, y)

    def _think(self, t: float, place: Array, heading: float) -> Array:
        self._listen()
        others = {n: each for n, each in self._heard.items() if t - each.t <= self._patience}
        self._look(t, place, others)
        self._plan(t, place, others)
        goal, wants = self._goal(t, place, others)
        if self._radio:
            x, y = place.tolist()
            self._radio.send(Report(t, (x, y), wants, goal[0], bool(self._spots), self._division))
        way = self._steering.aim(place, goal, self._board) - place
        distance = float(np.linalg.norm(way))
        # It need not stop at a spot, but must be slow enough to turn into it.
        speed = min(self._speed, math.sqrt(self._acceleration * distance), distance / _THINKS / 2)
        wanted = way * speed / (distance or 1.0)
        if t < self._backs_until:
            wanted = -self._speed * np.array([math.cos(heading), math.sin(heading)])
        limits = self._limits(t, place, others)
        return self._steering.velocity(wanted, place, heading, self._board, limits)

    def _listen(self) -> None:
        for message in self._radio.receive() if self._radio else ():
            if isinstance(message.content, Report):
                self._heard[message.sender] = message.content
                self._board.wipe(np.array(message.content.place))

    def _look(self, t: float, place: Array, others: dict[str, Report]) -> None:
        if (frame := self._camera.look()).t > self._looked:
            self._looked, reach = frame.t, self._steering.reach + 2 * MARGIN
            known = [(place, t), *((np.array(each.place), each.t) for each in others.values())]
            circles = [(at, reach + self._speed * abs(when - frame.t)) for at, when in known]
            self._board.update(frame, circles)
        self._board.wipe(place)

    def _plan(self, t: float, place: Array, others: dict[str, Report]) -> None:
        """Divide the work again if the crew has changed, or if someone has run out of it."""
        crew = [name for name in self._order if name == self._name or name in others]
        division = max((each.division for each in others.values()), default=0)
        is_asked = crew != self._crew or division > self._division
        if is_asked or (not self._spots and t > self._planned + _IDLE):
            places = [others[name].place[0] if name in others else place[0] for name in crew]
            self._spots = self._share(place, places, crew.index(self._name))
            self._division = max(division, self._division + bool(self._spots and not is_asked))
            self._crew, self._planned, self._nearest = crew, t, math.inf
        while self._spots and not self._board.ink.ravel()[self._spots[0][1]].any():
            del self._spots[0]
            self._nearest = math.inf

    def _share(self, place: Array, places: list[float], rank: int) -> list[tuple[Array, Indices]]:
        board, bounds = self._board, self._steering.bounds
        pixels = np.flatnonzero(board.ink.ravel() & (self._tries < _TRIES))
        room = self._pad + CLEARANCE + _AIM
        spots, held = cover(board.points[pixels], board.wipes - _AIM, bounds, board.obstacles, room)
        gap = self._apart + _SLACK + MARGIN
        own = np.flatnonzero(lanes(spots, places, bounds[0], gap) == rank)
        band = _WIDEST_BAND
        if len(own) and len(places) > 1:  # in narrow lanes, neighbours must cross them in step
            band = np.clip(
                np.ptp(spots[:, 0]) / len(places) - gap + 2 * _SLACK, 2 * self._pad, band
            )
        return [(spots[i], pixels[held[i]]) for i in own[route(spots[own], place, band)]]

    def _goal(
        self, t: float, place: Array, others: dict[str, Report]
    ) -> tuple[Array, float | None]:
        """Where to go now, and the x that it would go to if those on its right were not there."""
        rank = self._crew.index(self._name)
        left = [others[name] for name in self._crew[:rank]]
        right = [others[name] for name in self._crew[rank + 1 :]]
        goal, wants, reach = place.copy(), None, self._steering.reach
        limit = math.inf
        if right:
            limit = min(right[0].goal, right[0].place[0]) - self._gap(t, right[0]) - _SLACK
        if self._spots:
            self._prefer_within(limit, place)
            goal = self._spots[0][0].copy()
            wants = float(goal[0])
        elif math.dist(place, self._start) < 2 * reach and not self._board.has_seen(
            self._start, reach
        ):
            goal[1] -= math.copysign(reach, self._start[1])  # it may stand on ink
        if not self._spots and left and left[-1].wants is not None:
            wants = left[-1].wants + self._gap(t, left[-1]) + _SLACK + MARGIN
            goal[0] = max(goal[0], wants)
        waits = goal[0] > limit and any(each.works for each in right)
        goal[0] = min(goal[0], limit)
        if self._spots:
            self._watch_progress(t, place, waits or bool(self._board.sliding))
        return np.clip(goal, -self._steering.bounds, self._steering.bounds), wants

    def _prefer_within(self, limit: float, place: Array) -> None:
        """Do not wait for the next spot while there is another that it may go to."""
        if self._spots[0][0][0] > limit + _SLACK / 2:
            free = [i for i, (spot, _) in enumerate(self._spots) if spot[0] <= limit]
            if free:
                nearest = min(free, key=lambda i: math.dist(place, self._spots[i][0]))
                self._spots.insert(0, self._spots.pop(nearest))
                self._nearest = math.inf

    def _watch_progress(self, t: float, place: Array, waits: bool) -> None:
        distance = math.dist(place, self._spots[0][0])
        if waits or distance < self._nearest - _AIM:
            self._nearest, self._nearer_at = distance, t
        elif t > self._nearer_at + _STUCK * max(1.0, 0.35 / self._speed):
            self._tries[self._spots.pop(0)[1]] += 1
            if self._board.obstacles:  # with its side against one, it can neither go on nor turn
                self._backs_until = t + self._steering.reach / self._speed
            self._nearest = math.inf

    def _gap(self, t: float, other: Report) -> float:
        """[m] to keep from where it was, since it may have moved while its report aged."""
        return self._apart + self._speed * (t - other.t)

    def _limits(self, t: float, place: Array, others: dict[str, Report]) -> Iterator[Limit]:
        rank = self._order.index(self._name)
        for name, other in others.items():
            way, gap = np.subtract(other.place, place), self._gap(t, other)
            distance = float(np.linalg.norm(way))
            side = np.array([math.copysign(1.0, self._order.index(name) - rank), 0.0])
            yield Limit(side, side @ way - gap)
            yield Limit(way / (distance or 1.0), distance - gap, 5)
        for middle, radius in self._board.sliding:
            across = middle[0] - place[0]
            room = abs(across) - radius - self._steering.reach - _SLACK
            yield Limit(np.array([math.copysign(1.0, across), 0.0]), room)
