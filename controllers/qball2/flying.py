"""What the QBall's laws share: the path, the rotors' mixing and lag, and idling on the floor."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.models.qball2.parameters import ROTORS, QBallParameters

_COLUMNS = ("x", "y", "z", "vx", "vy", "vz", "ax", "ay", "az")
_NEAR_FLOOR = 0.03  # [m] from which the rotors may be cut
LEVELS = tuple(f"{name}_level" for name in ROTORS)


def mix(lift: float, roll: float, pitch: float, yaw: float) -> list[float]:
    """The front, back, left and right commands, from a common one and three differentials."""
    return [lift - pitch + yaw, lift + pitch + yaw, lift + roll - yaw, lift - roll - yaw]


def check_tilt_limit(tilt_limit: float) -> None:
    if not 0 < tilt_limit < math.pi / 2:
        raise InputError('tilt_limit must be between 0 and 90°. For degrees, write "30 deg".')


class Flying(ABC):
    """A base for the QBall's laws. It follows the path, or without one holds the start.

    `path` has a row per tick: position, velocity, acceleration and heading. `levels` is what the
    rotors should be giving after the commands so far, since the machine does not measure that.
    """

    def __init__(self, setup: Setup) -> None:
        p = setup.robot.parameters
        if not isinstance(p, QBallParameters):
            raise InputError('this controller flies the QBall 2. Set robot = "qball2".')
        if p.hover_command >= 1:
            raise InputError(
                "the QBall weighs more than its rotors can lift. Lower mass or payload_mass, or "
                "raise thrust_gain."
            )
        # A scenario's `actuators.ROTOR.lag` takes the place of the parameter.
        lag = mean(rotor.lag for rotor in setup.robot.mechanism.actuators)
        if lag != 1 / p.rotor_bandwidth:
            p = replace(p, rotor_bandwidth=1 / lag if lag else math.inf)
        self.p, self.period, self.path = p, setup.period, flight_path(setup)
        self._first_levels = [dict(setup.start).get(name, 0.0) for name in LEVELS]
        self._settling = 1 - math.exp(-p.rotor_bandwidth * setup.period)
        self._landed: list[bool] = (self.path[:, 2] <= p.standing_height + 1e-9).tolist()
        self._last = len(self.path) - 1
        self.reset()

    def reset(self) -> None:
        self.levels = self._first_levels
        self.forget()

    @abstractmethod
    def forget(self) -> None:
        """Empty the integrators."""

    @abstractmethod
    def fly(self, tick: int, y: Reading) -> Sequence[float]:
        """Return the four commands, before clipping."""

    def command(self, t: float, y: Reading) -> list[float]:
        if (tick := round(t / self.period)) > self._last:
            tick = self._last
        if self._landed[tick] and y.z < self.p.standing_height + _NEAR_FLOOR:
            self.forget()
            a = b = c = d = 0.0
        else:
            # Rotor by rotor, since a loop over four takes three times as long.
            a, b, c, d = self.fly(tick, y)
            a = 0.0 if a < 0.0 else 1.0 if a > 1.0 else a
            b = 0.0 if b < 0.0 else 1.0 if b > 1.0 else b
            c = 0.0 if c < 0.0 else 1.0 if c > 1.0 else c
            d = 0.0 if d < 0.0 else 1.0 if d > 1.0 else d
        share, (front, back, left, right) = self._settling, self.levels
        self.levels = [
            front + share * (a - front),
            back + share * (b - back),
            left + share * (c - left),
            right + share * (d - right),
        ]
        return [a, b, c, d]


def flight_path(setup: Setup) -> Array:
    """A row per tick of position, velocity, acceleration and heading; or the start, twice."""
    start, reference = setup.start, setup.reference
    facing = dict(start).get("heading", 0.0)
    if reference is None:
        return np.array([[start.x, start.y, start.z, *[0.0] * 6, facing]] * 2)
    if missing := [name for name in _COLUMNS if name not in reference]:
        raise InputError(
            f"the path gives no {', '.join(missing)}. Use a shape for flight, such as "
            '"steps" or "flight-figure8".'
        )
    held = np.full(len(reference.table), facing)
    heading = np.unwrap(reference["heading"]) if "heading" in reference else held
    return np.column_stack([*(reference[name] for name in _COLUMNS), heading])
