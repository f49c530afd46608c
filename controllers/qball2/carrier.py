"""One of several QBalls that carry a load on cables, so that the load follows its path."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from scipy.interpolate import CubicSpline

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Array
from cosim.control.controller import Setup
from cosim.controllers.qball2.flying import flight_path
from cosim.controllers.qball2.geometric import Geometric
from cosim.mechanism.world import GRAVITY
from cosim.models.qball2.parameters import QBallParameters
from cosim.robot.reference import Reference


class Carrier(Geometric):
    """Flies where its cable must point to give the load its acceleration, and leans against it.

    Every other QBall of the team is taken to carry too, and each cable to run taut from a QBall's
    mass centre to the load's origin as they start. The load is not measured.
    """

    def __init__(
        self,
        setup: Setup,
        load: str = "load",
        bandwidth: Annotated[float, "rad/s", "position loop's bandwidth"] = 6.0,
        tilt_limit: Annotated[float, "rad", "most tilt to ask for"] = math.radians(40),
    ) -> None:
        others = {name: each for name, each in setup.team.items() if name != setup.name}
        if not others:
            raise InputError("this controller carries another robot. Add one as [robots.load].")
        if load not in others:
            raise unknown("load", load, others)
        if not set("xyz") <= set(others[load].start.keys()):
            raise InputError(f"{load!r} is not free to move. Name a load that has x, y and z.")
        if isinstance(setup.robot.parameters, QBallParameters):  # any other is refused below
            setup = replace(setup, reference=_plan(setup, load))
        super().__init__(setup, bandwidth, tilt_limit)


def _plan(setup: Setup, name: str) -> Reference:
    """Its own path. The acceleration there includes what it takes to hold the cable."""
    load, period = setup.team[name], setup.period
    t = np.linspace(0, setup.duration, round(setup.duration / period) + 1)
    planned = _resampled(flight_path(load), load.period, t)
    lines = {
        other: _position(each) - _position(load)
        for other, each in setup.team.items()
        if other != name and isinstance(each.robot.parameters, QBallParameters)
    }
    mass, line = load.robot.mechanism.mass, lines[setup.name]
    # The least pulls along the cables that hold the load's weight at the start.
    shares, *_ = np.linalg.lstsq(np.column_stack(list(lines.values())), [0, 0, mass * GRAVITY])
    share = shares[list(lines).index(setup.name)]
    if not (share > 0 and line[2] > 0):
        raise InputError(f"{name!r} must start hanging below and between its carriers. Move it.")
    pull = share * line + mass * planned[:, 6:9] / len(lines)
    lead = np.linalg.norm(line) * pull / np.linalg.norm(pull, axis=1)[:, None]
    rate = np.gradient(lead, period, axis=0)
    own = np.gradient(rate, period, axis=0) + pull / setup.robot.mechanism.mass
    table = planned[:, :9] + np.hstack([lead, rate, own])
    names = (kind + axis for kind in ("", "v", "a") for axis in "xyz")
    return Reference(dict(zip(names, table.T, strict=True)), period)


def _position(setup: Setup) -> Array:
    return np.array([setup.start[axis] for axis in "xyz"])


def _resampled(table: Array, period: float, t: Array) -> Array:
    """By a spline, since it is differentiated again."""
    given = np.arange(len(table)) * period
    return np.asarray(CubicSpline(given, table)(np.minimum(t, given[-1])))
