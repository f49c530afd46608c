"""Chooses the eraser's velocity: towards a goal, but never into a robot or over an edge."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cosim.base.signals import Array
from cosim.controllers.wallbot.team.board import Board
from cosim.models.wallbot.parameters import WallbotParameters

MARGIN = 0.012  # [m] for the errors of tracking and of the camera
# [m] kept from an obstacle's outline. A wheel collides as a ball, which is wider than it looks.
CLEARANCE = 0.028
_CLOSING = 4.0  # [1/s] the speed towards anything is at most this times the room that is left
_FACING = 0.25  # [rad] round an obstacle, within which a goal is approached nose first
_ARC = 0.6  # [rad] round an obstacle, to the point that is aimed at
_TURNS = np.exp(1j * np.linspace(0, math.tau, 48, endpoint=False))
_TRIED = np.append(0, np.outer([0.08, 0.2, 0.4, 0.7, 1.0], _TURNS))


class Limit(NamedTuple):
    """There is `room` [m] to move along `direction`. Where it is negative, the robot backs away."""

    direction: Array
    room: float
    weight: float = 1.0  # where not every limit can be kept


class Steering:
    def __init__(self, p: WallbotParameters, speed: float) -> None:
        self._lever, self._speed = p.eraser_offset, speed
        wheel = 1.1 * p.wheel_radius
        # Circles that hold the robot: how far behind the eraser, how far left, and the radius.
        self._circles = np.array(
            [
                (0.0, 0.0, p.eraser_width / 2),
                (0.7 * p.eraser_offset, 0.0, 0.5 * p.track),
                *((p.eraser_offset, side * p.track / 2, wheel) for side in (1, -1)),
            ]
        )
        behind, left, radii = self._circles.T
        # [m] whichever way it points, the robot is within this of its eraser.
        self.reach = float((np.hypot(behind, left) + radii).max())
        # [m] the eraser stays within ± these, so that neither wheel can swing off the board.
        swing = math.hypot(p.eraser_offset, p.track / 2) + MARGIN
        self.bounds = np.array([p.board_width, p.board_height]) / 2 - swing

    def aim(self, place: Array, goal: Array, board: Board) -> Array:
        """The goal, or a point on the way round an obstacle that lies before it."""
        way = goal - place
        for middle, radius in board.circles:
            wide = radius + 0.9 * self.reach
            along = np.clip((middle - place) @ way / (way @ way or 1.0), 0, 1)
            here, there = complex(*(place - middle)), complex(*(goal - middle))
            turn = float(np.angle(there * here.conjugate()))
            if np.linalg.norm(place + along * way - middle) < wide and abs(turn) > _FACING:
                arc = wide * here / abs(here) * np.exp(1j * np.linspace(0, turn, 9)[1:-1])
                if (np.abs(middle + np.column_stack([arc.real, arc.imag])) > self.bounds).any():
                    turn = -turn
                angle = np.angle(here) + np.clip(turn, -_ARC, _ARC)
                return np.asarray(middle + 1.1 * wide * np.array([np.cos(angle), np.sin(angle)]))
        return goal

    def velocity(
        self, wanted: Array, place: Array, heading: float, board: Board, others: Iterable[Limit]
    ) -> Array:
        """The nearest to `wanted` that keeps the limits."""
        limits = [*others, *self._from_obstacles(place, heading, board)]
        for direction in (*np.eye(2), *-np.eye(2)):
            limits.append(Limit(direction, np.abs(direction) @ self.bounds - direction @ place, 30))
        directions, rooms, weights = (np.array(each) for each in zip(*limits, strict=True))
        tried = np.vstack([wanted, self._speed * np.column_stack([_TRIED.real, _TRIED.imag])])
        excess = (tried @ directions.T - _CLOSING * rooms).clip(min=0) @ weights
        return np.asarray(tried[np.argmin(np.linalg.norm(tried - wanted, axis=1) + 10 * excess)])

    def _from_obstacles(self, place: Array, heading: float, board: Board) -> list[Limit]:
        if not board.obstacles:
            return []
        ahead = np.array([math.cos(heading), math.sin(heading)])
        leftward, limits = np.array([-ahead[1], ahead[0]]), []
        for behind, left, radius in self._circles:
            middle = place - behind * ahead + left * leftward
            distance, nearest = board.obstacles.query(middle)
            towards = (board.obstacles.data[nearest] - middle) / (distance or 1.0)
            # The eraser's motion to the left turns the body, which moves this circle too.
            turning = -(behind * leftward + left * ahead) @ towards / self._lever
            limits.append(Limit(towards + turning * leftward, distance - radius - CLEARANCE, 10))
        return limits
