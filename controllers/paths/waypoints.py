"""A smooth path through the points of a CSV file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline, make_interp_spline

from cosim.base.csv_table import Table, read_table
from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.controllers.design import require_positive
from cosim.controllers.paths.common import Speed, Time, eased

_UNITS = {"t": "s", "x": "m", "y": "m", "z": "m", "heading": "rad"}
_STILL = 1e-6  # [m/s] below which a path has no direction


class Waypoints:
    """Passes through x, y and perhaps z: at the times of a column t, or else at `speed`.

    A robot that starts at rest begins and ends at rest. One that starts moving carries straight on.
    """

    def __init__(
        self,
        start: Reading,
        file: Path,
        speed: Speed | None = None,
        ramp: Time = 2.0,
    ) -> None:
        table = read_table(file, _UNITS, required=("x", "y"))
        if len(table.rows) < 2:
            raise InputError(f"{file} has one waypoint. A path needs two or more.")
        if ("t" in table.columns) == (speed is not None):
            raise InputError(f"give either a column t in {file.name} or the path's speed.")
        self._start = dict(start)
        self._axes = [name for name in ("x", "y", "z", "heading") if name in table.columns]
        points = np.column_stack([table.columns[axis] for axis in self._axes])
        if "heading" in self._axes:
            points[:, -1] = np.unwrap(points[:, -1])
        at_rest = all(abs(self._start.get(name, 0.0)) < _STILL for name in ("speed", "vx", "vy"))
        if speed is None:
            table.check_increasing("t")
            times = table.columns["t"]
            if not at_rest and times[0] > 0:
                raise InputError(f"{file} starts after the moving robot does. Begin at t = 0.")
        else:
            require_positive(speed=speed, ramp=ramp)
            spatial = len({"x", "y", "z"} & set(self._axes))
            times, points = _paced(table, points, spatial, speed, ramp if at_rest else 0.0)
        still = [(order, np.zeros(len(self._axes))) for order in (1, 2)]
        self._spline: Any = (
            make_interp_spline(times, points, 5, bc_type=(still, still))
            if at_rest
            else CubicSpline(times, points, bc_type="natural")
        )
        self._span = times[0], times[-1]

    def sample(self, t: Array) -> Mapping[str, Array]:
        within = np.clip(t, *self._span)
        position, velocity, acceleration = (self._spline(within, order).T for order in range(3))
        position = position + velocity * (t - within)
        columns: dict[str, Array] = {}
        for index, axis in enumerate(self._axes):
            if axis != "heading":
                columns[axis] = position[index]
                columns |= {f"v{axis}": velocity[index], f"a{axis}": acceleration[index]}
        flies = "turn_rate" not in self._start and "vz" in self._start
        if flies and "z" not in columns:
            columns |= {"z": np.full_like(t, self._start["z"]), "vz": 0 * t, "az": 0 * t}
        if "heading" in self._axes:
            columns |= {"heading": position[-1], "turn_rate": velocity[-1]}
        elif not flies:
            columns |= steering(velocity, acceleration, self._start.get("heading", 0.0))
        return columns | {"speed": np.hypot(velocity[0], velocity[1])}


def _paced(
    table: Table, points: Array, spatial: int, speed: float, ramp: float
) -> tuple[Array, Array]:
    """Closely spaced points on a spline through these, and their times at constant `speed`."""
    chords = np.linalg.norm(np.diff(points[:, :spatial], axis=0), axis=1)
    if chords.min() < 1e-9:
        row = table.rows[int(chords.argmin()) + 1]
        raise InputError(f"{table.path}, row {row}: the point repeats. Remove it, or add times.")
    knots = np.append(0.0, np.cumsum(chords))
    curve = CubicSpline(knots, points, bc_type="natural")
    fine = np.linspace(0, knots[-1], 20_000 + 20 * len(knots))
    arc = cumulative_trapezoid(np.linalg.norm(curve(fine, 1)[:, :spatial], axis=1), fine, initial=0)
    cruise = arc[-1] / speed
    ramp = min(ramp, cruise)
    times = np.linspace(0, cruise + ramp, 400 + 8 * len(knots))
    travelled = speed * (eased(times, ramp)[0] - eased(times - cruise, ramp)[0])
    return times, curve(CubicSpline(arc, fine)(travelled))


def steering(velocity: Array, acceleration: Array, first_heading: float) -> dict[str, Array]:
    """The heading and turn rate of a robot that faces the way it goes."""
    (vx, vy), (ax, ay) = velocity[:2], acceleration[:2]
    moving = np.flatnonzero(np.hypot(vx, vy) > _STILL)
    heading, turn_rate = np.full_like(vx, first_heading), np.zeros_like(vx)
    if len(moving):
        bearings = np.unwrap(np.append(first_heading, np.arctan2(vy, vx)[moving]))[1:]
        heading = np.interp(np.arange(len(vx)), moving, bearings)
        turn_rate[moving] = (vx * ay - vy * ax)[moving] / (vx**2 + vy**2)[moving]
    return {"heading": heading, "turn_rate": turn_rate}
