"""Finds where rigid bodies leave the motion open, so that two right answers may differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cosim.analysis.motions import point_motions, surface_points
from cosim.base.recording import Recording
from cosim.mechanism.parts import Wheel
from cosim.robot.interface import Robot

_TOUCHING = 1e-5  # [m]
_MOVING = 1e-3  # [m/s]
_PARALLEL = 0.999  # the cosine between two slips, above which the share of the load is of no matter
_MOST_ROWS = 200


class Opening(NamedTuple):
    time: float
    why: str


def first_opening(robot: Robot, exact: Recording, step: float) -> Opening | None:
    """Of the contacts with the surface. `step` [s] is the least that the engine can tell apart."""
    points = surface_points(robot.mechanism)
    if len(points) < 2 or len(exact.t) < 2:
        return None
    found = [*_simultaneous(robot, exact, points, step), *_redundant(robot, exact, points)]
    return min(found, default=None)


def _simultaneous(
    robot: Robot, run: Recording, points: Sequence[Wheel], step: float
) -> Iterator[Opening]:
    """Points that do not rebound come to rest in any order, so only those that do are counted."""
    points = [point for point in points if robot.mechanism.link(point.link).restitution]
    times = [e.start for e in run.events if e.kind == "impact" and e.start > 0][:_MOST_ROWS]
    if not times or len(points) < 2:
        return
    before = point_motions(robot, run, points, run.t.searchsorted(times) - 1)
    for time, (heights, _, _, rising) in zip(times, before.transpose(0, 2, 1), strict=True):
        falling = rising < -_MOVING
        arrivals = heights[falling] / -rising[falling]
        first = arrivals.min(initial=np.inf)
        if first < 2 * run.t[1] and (count := np.sum(arrivals <= first + step)) > 1:
            yield Opening(
                time, f"{count} points strike at once, and their order decides the rebound"
            )


def _redundant(robot: Robot, run: Recording, points: Sequence[Wheel]) -> Iterator[Opening]:
    """Three points fix their loads. With more, the share matters if they slide different ways."""
    slipping = np.zeros(len(run.t), dtype=bool)
    for event in run.events:
        if event.kind == "slip":
            slipping[run.t.searchsorted(event.start) : run.t.searchsorted(event.end) + 1] = True
    rows = np.flatnonzero(slipping)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    if len(points) < 4 or not len(rows):
        return
    for row, course in zip(rows, point_motions(robot, run, points, rows), strict=True):
        slips = course[np.abs(course[:, 0]) < _TOUCHING, 1:3]
        speeds = np.linalg.norm(slips, axis=1)
        ways = slips[speeds > _MOVING] / speeds[speeds > _MOVING, None]
        if len(slips) > 3 and len(ways) > 1 and (ways @ ways.T).min() < _PARALLEL:
            why = f"{len(slips)} points share the load, and slide in different directions"
            yield Opening(float(run.t[row]), why)
